package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/internal/hint"
)

// always is put before every call's arguments. Hooks and fsmonitor run
// programs; the rest keeps git from leaving anything of its own behind.
var always = []string{
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false",
	"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "submodule.recurse=false",
}

// redirecting variables would point git at another repository, as when Berth is run from a hook.
// GIT_CONFIG would have `git config` list other settings than the other commands obey.
var redirecting = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_DIFF_OPTS", "GIT_CONFIG",
}

// gitProgram is looked up once, since a merge may add files to a folder on PATH.
var gitProgram = sync.OnceValues(func() (string, error) { return exec.LookPath("git") })

// git is a way to run the git program. Its methods return changed copies.
type git struct {
	dir   string
	env   []string
	flags []string
	stdin io.Reader
	// terminal lets git ask for the passphrase of a signing key.
	terminal bool
	drivers  drivers
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

// set overrides settings, each given as key=value.
func (g git) set(settings ...string) git {
	for _, setting := range settings {
		g.flags = append(slices.Clip(g.flags), "-c", setting)
	}
	return g
}

func (g git) index(file string) git { return g.with("GIT_INDEX_FILE=" + file) }

func (g git) input(text string) git {
	g.stdin = strings.NewReader(text)
	return g
}

// command is the one place where git is started.
func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	program, err := gitProgram()
	if err == nil && !slices.Contains(harmlessVerbs, args[0]) {
		g, err = g.disarmed(ctx)
	}
	cmd := exec.CommandContext(ctx, program, slices.Concat(always, g.flags, args)...)
	cmd.Err = err // with which it does not start
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = g.dir, g.stdin, time.Second
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(redirecting, name)
	})
	cmd.Env = slices.Concat(inherited, []string{
		"LANGUAGE=en", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=false", "GCM_INTERACTIVE=never",
	}, g.env)
	if !g.terminal {
		// In a session of its own, git can neither prompt nor be hit by Ctrl-C.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	}
	return cmd
}

func (g git) stream(ctx context.Context, stdout io.Writer, args ...string) error {
	cmd := g.command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	err := cmd.Run()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return hint.Errorf("git is not installed").Hint("install git 2.39 or later")
	}
	return &gitError{verb: args[0], message: strings.TrimSpace(stderr.String()), cause: err}
}

// run returns git's output without its final newline, also when git fails.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.stream(ctx, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

func (g git) do(ctx context.Context, args ...string) error { return g.stream(ctx, nil, args...) }

// list returns output whose items end in NUL.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.run(ctx, args...)
	return splitNUL(output), err
}

// GitVersion returns the version of the git program, or an error if Berth cannot use it.
func GitVersion(ctx context.Context) (string, error) {
	version, err := git{}.run(ctx, "version")
	if err != nil {
		return "", err
	}
	if olderThan(version, 2, 39) {
		return version, hint.Errorf("%s is too old", version).Hint("install git 2.39 or later")
	}
	return version, nil
}

// olderThan reports whether the output of `git version` names a release before the given one.
func olderThan(version string, major, minor int) bool {
	var hasMajor, hasMinor int
	n, _ := fmt.Sscanf(version, "git version %d.%d", &hasMajor, &hasMinor)
	return n == 2 && (hasMajor < major || hasMajor == major && hasMinor < minor)
}

func splitNUL(text string) []string {
	items := strings.Split(text, "\x00")
	return items[:len(items)-1]
}

func joinNUL(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

// query is run for a command that changes nothing, and whose failure its caller
// takes for an answer. A git that was killed has given none, and is asked again.
func (g git) query(ctx context.Context, args ...string) (string, error) {
	output, err := g.run(ctx, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
		return g.run(ctx, args...)
	}
	return output, err
}

type gitError struct {
	verb, message string
	cause         error
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s: %s", e.verb, cmp.Or(strings.TrimPrefix(e.message, "fatal: "), e.cause.Error()))
}

func (e *gitError) Unwrap() error { return e.cause }

// saidNo reports whether git exited with 1, which many of its commands use for an answer.
func saidNo(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == 1
}
