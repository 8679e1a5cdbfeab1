// Package git runs the git program, and reads and writes git's objects.
//
// Git is started in one place, with hooks turned off. A session's checkpoints go
// to an object store of Berth's own, and only commits for a branch go to the
// user's repository: see [Repo.UseStore].
package git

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

// Runner is a way to run the git program. Its methods return changed copies.
type Runner struct {
	Dir   string
	env   []string
	flags []string
	Stdin io.Reader
	// terminal lets git ask for the passphrase of a signing key.
	terminal bool
	Drivers  Drivers
	// stallLimit is set by [Runner.WithStallLimit].
	stallLimit time.Duration
}

// WithEnv adds variables, each given as name=value.
func (g Runner) WithEnv(env ...string) Runner {
	g.env = slices.Concat(g.env, env)
	return g
}

// WithConfig overrides settings, each given as key=value.
func (g Runner) WithConfig(settings ...string) Runner {
	for _, setting := range settings {
		g.flags = append(slices.Clip(g.flags), "-c", setting)
	}
	return g
}

// Streaming is for a git that reads each object once. By default git maps whole packs,
// caches 96 MiB of objects, and holds any file of up to 512 MiB in memory.
func (g Runner) Streaming() Runner {
	return g.WithConfig("core.packedGitWindowSize=1m", "core.packedGitLimit=4m", "core.deltaBaseCacheLimit=4m", "core.bigFileThreshold=1m")
}

// WithInput sets the standard input.
func (g Runner) WithInput(text string) Runner {
	g.Stdin = strings.NewReader(text)
	return g
}

// command is the one place where git is started.
func (g Runner) command(ctx context.Context, args ...string) *exec.Cmd {
	program, err := gitProgram()
	if err == nil && !slices.Contains(harmlessVerbs, args[0]) {
		g, err = g.disarmed(ctx)
	}
	cmd := exec.CommandContext(ctx, program, slices.Concat(always, g.flags, args)...)
	cmd.Err = err // with which it does not start
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = g.Dir, g.Stdin, time.Second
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

// Stream runs git, and writes its output to stdout.
func (g Runner) Stream(ctx context.Context, stdout io.Writer, args ...string) error {
	var said bytes.Buffer
	var stderr io.Writer = &said
	if g.stallLimit > 0 {
		watched, watch, stop := watchForStall(ctx, g.stallLimit)
		defer stop()
		ctx = watched
		stdout = watch.tee(stdout)
		stderr = watch.tee(stderr)
	}
	cmd := g.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err := cmd.Run()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return hint.Errorf("git is not installed").Hint("install git 2.39 or later")
	}
	message := said.String()
	if slices.Contains(args, "--progress") {
		message = WithoutProgress(message)
	}
	return &gitError{verb: args[0], message: strings.TrimSpace(message), cause: err}
}

// Output returns git's output without its final newline, also when git fails.
func (g Runner) Output(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.Stream(ctx, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// Run runs git, and drops its output.
func (g Runner) Run(ctx context.Context, args ...string) error { return g.Stream(ctx, nil, args...) }

// List returns output whose items end in NUL.
func (g Runner) List(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.Output(ctx, args...)
	return SplitNUL(output), err
}

// Version returns the version of the git program, or an error if Berth cannot use it.
func Version(ctx context.Context) (string, error) {
	version, err := Runner{}.Output(ctx, "version")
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

// SplitNUL returns the items of a list in which each item ends in NUL.
func SplitNUL(text string) []string {
	items := strings.Split(text, "\x00")
	return items[:len(items)-1]
}

// JoinNUL returns a list in which each item ends in NUL.
func JoinNUL(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

// Query is Output for a command that changes nothing, and whose failure its caller
// takes for an answer. A git that was killed has given no answer, and is asked again.
func (g Runner) Query(ctx context.Context, args ...string) (string, error) {
	output, err := g.Output(ctx, args...)
	if WasKilled(err) {
		return g.Output(ctx, args...)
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

// ExitedWithOne reports whether git exited with 1, which many of its commands use for an answer.
func ExitedWithOne(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == 1
}

// WasKilled reports whether a git was ended by a signal, and so could not clean up.
func WasKilled(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && !exit.Exited()
}
