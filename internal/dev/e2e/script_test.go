package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth/berth/internal/dev/testenv"
)

// TestScripts runs the sessions in testdata, which read like a manual.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(env.Vars, "HOME="+home, "GIT_CONFIG_NOSYSTEM=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0", noEngine,
				"PATH="+filepath.Dir(program)+":"+env.Getenv("PATH"))
			if testenv.Bubblewrap() != nil {
				env.Setenv("BERTH_TERMINAL_CONFINE", "off")
			}
			return copyGuests(filepath.Join(home, ".berth"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is `exits CODE PROGRAM ARGS...`: exec, for a program that must end with that code.
func exits(script *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit := (*exec.ExitError)(nil); errors.As(script.Exec(args[1], args[2:]...), &exit) {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("exit code %d, want %s", code, args[0])
	}
}
