package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
)

// The program under test, and the folder with its compiled guest.
var program, guests string

func TestMain(m *testing.M) {
	if signal.Ignored(syscall.SIGHUP) { // as under nohup. Once it is caught here, the program no longer inherits that.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	dir, err := os.MkdirTemp("", "berth-e2e-")
	if err == nil {
		err = build(dir)
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	for len(sharedServers) > 0 {
		_ = (<-sharedServers).Close() // each also ends with this process
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// build makes the program as `go install` would, so its first session compiles the guest.
func build(dir string) error {
	program, guests = filepath.Join(dir, "berth"), filepath.Join(dir, "home", "guests")
	compile := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "../../../cmd/berth")
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		compile.Args = slices.Insert(compile.Args, 2, "-race")
	}
	first := exec.Command(program, "-C", dir, "--backend", "local", "--set", "terminal.confine=off", "exec", "true")
	first.Env = append(os.Environ(), "BERTH_HOME="+filepath.Dir(guests), "HERMES_HOME="+dir)
	for _, cmd := range []*exec.Cmd{compile, first} {
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	return os.Chmod(dir, 0o755) // some tests run the program as another user
}

// copyGuests saves a new home the compiling. No other test may fork meanwhile,
// or its child could keep the guest open for writing, and so from being run.
func copyGuests(berthHome string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.CopyFS(filepath.Join(berthHome, "guests"), os.DirFS(guests))
}
