package detach

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/usage"
)

// startScript runs Berth on the host. It takes the patterns for this machine's system, the key of this
// program's bundle, the file that marks that as whole, the name of the home, and the version of the guest.
const startScript = `case "$(uname -s) $(uname -m)" in
%s) bundle=$root/bundles/%s program= lack=unsent
	if [ -f "$bundle/%s" ]; then program=$bundle/bin/berth; fi;;
*) program=$(PATH=$PATH:$HOME/.local/bin:$HOME/go/bin:/usr/local/bin; command -v berth) lack=absent;;
esac
if [ -x "$program" ]; then answer ready; exec "$program" host "$root" %s "$guest" %s; else answer $lack; fi`

// sameSystem returns the shell's patterns for what uname prints on a system like this machine's.
func sameSystem() string {
	system := map[string]string{"linux": "Linux", "darwin": "Darwin"}[runtime.GOOS]
	cpu := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	return fmt.Sprintf(`"%s %s"|"%[1]s %[3]s"`, system, cpu, runtime.GOARCH)
}

// installLine returns the command that installs this version of Berth.
func installLine() string {
	version := "latest"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Sum != "" {
		version = info.Main.Version
	}
	return "go install github.com/berth/berth/cmd/berth@" + version
}

// errUnsent says that the host lacks this program, and that there is no time to send it.
var errUnsent = errors.New("it lacks this version of Berth")

// connect starts Berth on a host. Where the host is like this machine, that is this very program, which is sent first if need be.
func (h *Hosts) connect(ctx context.Context, host backends.Host, maySend bool) (*link, error) {
	patterns, key := "none", "none"
	if info, err := os.Stat(h.Program); err == nil {
		patterns = sameSystem()
		// Reading the whole program would slow each `berth ls` down.
		key = fmt.Sprintf("berth-%.10x", sha256.Sum256(fmt.Append(nil, h.Program, info.Size(), info.ModTime().UnixNano())))
	}
	answer, stream, err := host.Start(ctx, fmt.Sprintf(startScript, patterns, key, backends.BundleMarker, h.homeName(), backends.Guests{}.Version()))
	if err != nil {
		return nil, err
	}
	if answer == "ready" {
		return greet(ctx, host.Name(), stream)
	}
	_ = stream.Close() // the answer says it all
	switch {
	case answer != "unsent":
		return nil, usage.Errorf("%s lacks Berth, and cannot run this machine's program", host.Name()).Hint("install it there: %s", installLine())
	case !maySend:
		return nil, errUnsent
	}
	if err := h.sendProgram(ctx, host, key); err != nil {
		return nil, fmt.Errorf("cannot send Berth to %s: %w", host.Name(), err)
	}
	return h.connect(ctx, host, false)
}

func (h *Hosts) sendProgram(ctx context.Context, host backends.Host, key string) error {
	dir, err := os.MkdirTemp("", "berth-program-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program, err := os.ReadFile(h.Program)
	if err != nil {
		return err
	}
	if err := userfile.Replace(filepath.Join(dir, "bin", "berth"), program, 0o755); err != nil {
		return err
	}
	return host.Deliver(ctx, backends.Bundle{Key: key, Dir: dir})
}

// homeName returns the name of the home that hosts keep for this one. It is made of the salt, of which it gives nothing away.
func (h *Hosts) homeName() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(append([]byte("home "), h.book().Mask.Salt()...)))
}
