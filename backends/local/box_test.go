package local_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/internal/expect"
	"github.com/berth/berth/internal/testenv"
)

// patience ends a test that would otherwise hang. No test depends on its length.
const patience = 2 * time.Minute

// guests holds the guest, which is compiled once for all tests.
var guests string

func TestMain(m *testing.M) {
	var err error
	if guests, err = os.MkdirTemp("", "berth-guests-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(guests)
	if _, err := (backends.Guests{Dir: guests}).Program(context.Background(), runtime.GOOS, runtime.GOARCH); err != nil {
		panic(err)
	}
	m.Run()
}

// kind is one of the ways in which a guest can run.
type kind struct {
	name                        string
	confined, portable, plainSh bool
}

var (
	confined   = kind{name: "confined", confined: true}
	unconfined = kind{name: "unconfined"}
	kinds      = []kind{confined, unconfined, {name: "portable", portable: true}, {name: "sh", confined: true, plainSh: true}}
)

// box is a sandbox of a user with an empty home.
type box struct {
	testing.TB
	*backends.Sandbox
	kind
	options local.Options
	layout  backends.Layout
}

func inEachKind(t *testing.T, test func(*box)) {
	t.Helper()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			test(newBox(t, k).open())
		})
	}
}

// newBox returns a box whose options may still be changed.
func newBox(t testing.TB, k kind) *box {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	b := &box{TB: t, kind: k, options: local.Options{
		Dir: root + "/sandbox", Profile: root + "/profile", Checkout: root + "/checkout",
		Confine: "off", Network: "open", HomeMode: "auto",
		Environ: []string{"HOME=" + root + "/home", "PATH=/usr/local/bin:/usr/bin:/bin"},
	}}
	expect.NoError(t, os.Mkdir(root+"/home", 0o700))
	if k.confined {
		testenv.NeedBubblewrap(t)
		b.options.Confine = "require"
	}
	if k.plainSh {
		b.options.Hidden = []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"}
	}
	return b
}

func (b *box) open() *box {
	b.Helper()
	backend := local.New(b.options, backends.Guests{Dir: guests})
	var err error
	b.layout, err = backend.Plan(b.Context())
	expect.NoError(b, err)
	sandbox, err := backends.Open(b.Context(), backend, b.layout, backends.Options{Portable: b.portable})
	expect.NoError(b, err)
	b.Cleanup(func() { _ = sandbox.Close() })
	b.Sandbox = sandbox
	return b
}

// host returns the path on the host of a file in the workspace.
func (b *box) host(name string) string { return filepath.Join(b.options.Dir, "workspace", name) }

func (b *box) do(cmd backends.Command) backends.Result {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	defer cancel()
	result, err := b.Run(ctx, cmd, nil, nil)
	expect.NoError(b, err)
	expect.NoError(b, ctx.Err())
	return result
}

func (b *box) try(line string) backends.Result {
	b.Helper()
	return b.do(backends.Command{Line: []byte(line)})
}

// sh runs a line that must succeed, and returns its output without the final newline.
func (b *box) sh(line string) string {
	b.Helper()
	result := b.try(line)
	if result.Code != 0 {
		b.Fatalf("%.200s\nexit code %d: %s", line, result.Code, output(result))
	}
	return output(result)
}

func (b *box) job(call backends.JobCall) backends.Result {
	b.Helper()
	results, err := b.Job(b.Context(), call)
	expect.NoError(b, err)
	return results[0]
}

func output(r backends.Result) string {
	return strings.TrimSuffix(string(r.Head)+string(r.Tail), "\n")
}

func fails(t testing.TB, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got the error %v, want one that says %q", err, cause)
	}
}
