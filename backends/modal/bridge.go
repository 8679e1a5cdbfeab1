package modal

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/backends/modal/internal/order"
	"github.com/berth/berth/internal/program"
)

//go:embed internal/bridge/*.go internal/order/*.go
var bridgeSource embed.FS

// exitLimit is how long a bridge that is told to stop gets to take back what it has begun.
const exitLimit = 10 * time.Second

// bridgePath returns that of the program which has Modal's SDK.
func (s *service) bridgePath(ctx context.Context) (string, error) {
	path := filepath.Join(s.guests.Dir, fmt.Sprintf("modal-%s-%s-%s", runtime.GOOS, runtime.GOARCH, program.Version(bridgeSource, berth.Module, berth.Shared)))
	return path, program.Program{
		What: "Berth's bridge to Modal", GOOS: runtime.GOOS, GOARCH: runtime.GOARCH, Main: "./backends/modal/internal/bridge",
		Tags:    "grpcnotrace", // without the templates of its debug page, the linker drops what is unused
		Carried: program.CarriedForHost("modal"),
		Source: func(dir string) error {
			return errors.Join(os.CopyFS(dir, berth.Module), os.CopyFS(dir, berth.Shared), os.CopyFS(filepath.Join(dir, "backends", "modal"), bridgeSource))
		},
		Compiling: func() { s.options.Progress.Report("compiling the bridge to Modal, once", 0, 0) },
	}.Put(ctx, path)
}

// environ keeps the SDK from reading any settings but these. The token goes through a pipe.
func (l Login) environ() []string {
	env := []string{"MODAL_CONFIG_PATH=" + os.DevNull, "MODAL_SERVER_URL=" + l.Server, "MODAL_IMAGE_BUILDER_VERSION=" + l.BuilderVersion}
	for name := range strings.FieldsSeq("HTTPS_PROXY https_proxy NO_PROXY no_proxy SSL_CERT_FILE SSL_CERT_DIR") {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// send has a bridge carry out an order. The streams may be nil.
func (s *service) send(ctx context.Context, o order.Order, stdin io.Reader, stdout, stderr io.Writer) ([]order.Sandbox, error) {
	path, err := s.bridgePath(ctx)
	if err != nil {
		return nil, err
	}
	theirOrders, orders, ordersErr := os.Pipe()
	reports, theirReports, reportsErr := os.Pipe()
	defer orders.Close()
	defer reports.Close()

	cmd := exec.CommandContext(ctx, path)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = s.options.Login.environ(), "/", stdout, stderr
	cmd.ExtraFiles, cmd.Cancel, cmd.WaitDelay = []*os.File{theirOrders, theirReports}, orders.Close, exitLimit
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for Berth, which still has files to fetch
	input, err := cmd.StdinPipe()
	if err = errors.Join(ordersErr, reportsErr, err); err == nil {
		err = cmd.Start()
	}
	_, _ = theirOrders.Close(), theirReports.Close() // the bridge has its own
	if err != nil {
		return nil, fmt.Errorf("cannot start Berth's bridge to Modal: %w", err)
	}
	if stdin != nil {
		go func() {
			_, _ = io.Copy(input, stdin) // the report says more
			_ = input.Close()
		}()
	}
	l := s.options.Login
	o.TokenID, o.TokenSecret, o.Environment = l.TokenID, l.TokenSecret, l.Environment
	_ = json.NewEncoder(orders).Encode(o) // the lack of a report says more
	report := s.await(reports)
	return report.Sandboxes, errorOf(ctx, report, cmd.Wait())
}

// await returns the last report.
func (s *service) await(reports io.Reader) order.Report {
	for decoder := json.NewDecoder(reports); ; {
		var report order.Report
		if decoder.Decode(&report) != nil || report.Done {
			return report
		}
		s.options.Progress.Report(report.Progress, 0, 0)
	}
}

func errorOf(ctx context.Context, report order.Report, exit error) error {
	switch f := report.Failure; {
	case report.Done && f == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !report.Done:
		return fmt.Errorf("Berth's bridge to Modal has ended: %w", cmp.Or(exit, io.ErrUnexpectedEOF)) //nolint:staticcheck // a name
	case f.Gone:
		return fmt.Errorf("%w: %w", remote.ErrGone, f)
	case f.Unavailable:
		return &backends.UnavailableError{Err: f}
	default:
		return f
	}
}
