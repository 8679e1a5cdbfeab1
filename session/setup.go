package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/worktree"
)

// installers are the usual setup for each lockfile.
var installers = []struct{ lockfile, command string }{
	{"package-lock.json", "npm ci"},
	{"pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
	{"yarn.lock", "yarn install --frozen-lockfile"},
	{"bun.lock", "bun install --frozen-lockfile"},
	{"uv.lock", "uv sync --frozen"},
	{"poetry.lock", "poetry install"},
	{"Pipfile.lock", "pipenv sync --dev"},
	{"Gemfile.lock", "bundle install"},
	{"composer.lock", "composer install"},
	{"Cargo.lock", "cargo fetch --locked"},
	{"go.sum", "go mod download"},
}

// runSetup runs the session's setup, unless this sandbox has had it.
func (t *turn) runSetup(ctx context.Context) error {
	lines := t.record.Setup.Lines
	done := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", lines)))
	if len(lines) == 0 || t.box.Marked(ctx, markSetup) == done {
		return nil
	}
	// After a crash, what the setup has written so far must not be taken for work.
	err := t.box.Mark(ctx, markLive, "")
	for i := 0; i < len(lines) && err == nil; i++ {
		err = t.runSetupLine(ctx, lines[i])
	}
	if err = errors.Join(err, t.checkpoint(worktree.Setup)); err != nil {
		return err
	}
	return errors.Join(t.box.Mark(ctx, markLive, strconv.Itoa(len(t.checkpoints))), t.box.Mark(ctx, markSetup, done))
}

// setupError is a line of the setup that has run and failed.
type setupError struct{ line, output, hint string }

func (e *setupError) Error() string {
	return fmt.Sprintf("setup failed: %s\n%s\nhint: %s", title(e.line), e.output, e.hint)
}

func (t *turn) runSetupLine(ctx context.Context, line string) error {
	t.busy("setup: " + title(line))
	timeout := t.client.config.Terminal.SetupTimeout
	result, err := t.runLine(ctx, t.record.Setup, line, timeout, nil, nil)
	hint := "mend it in .berth.yaml or --setup; `berth exec --setup true -- COMMAND` tries one in the same kind of sandbox"
	switch _, denied := errors.AsType[deniedError](err); {
	case denied:
		return fmt.Errorf("the setup command %q in .berth.yaml was %w\nhint: if you trust it, give it yourself with --setup", line, err)
	case err != nil:
		return fmt.Errorf("setup failed: %q: %w", line, err)
	case result.TimedOut:
		hint = fmt.Sprintf("it timed out after %s; raise terminal.setup_timeout", timeout)
	case result.Code == 0 && !result.Stopped:
		return nil
	}
	lines := strings.Split(toProcess(result).Result().Text, "\n")
	if refused := t.gate.takeNews(); refused != "" {
		lines = append(lines, refused)
	}
	return &setupError{line, strings.Join(lines[max(0, len(lines)-20):], "\n"), hint}
}

// advise tells the user what a new session lacks. Since it looks at every file
// of the checkout, it lets the sandbox get its own first, unless that is slow.
func (t *turn) advise() {
	r, start := t.snapshot(), t.start
	if r.InPlace || r.Private {
		return
	}
	select {
	case <-t.filled:
	case <-t.started:
	case <-time.After(2 * time.Second):
	}
	if !start.Dirty && start.From == "" && t.repo.Dirty(t.ctx) {
		t.notify("your checkout has uncommitted changes, and the session starts without them; --dirty includes them")
	}
	var commands []string
	for _, i := range installers {
		if t.repo.Has(r.Base, i.lockfile) {
			commands = append(commands, i.command)
		}
	}
	if len(r.Setup.Lines) == 0 && len(commands) > 0 {
		t.notify("the repository has a lockfile and no setup. To install its dependencies in each new sandbox, add this line to .berth.yaml:\n" +
			"  setup: " + strings.Join(commands, " && "))
	}
}
