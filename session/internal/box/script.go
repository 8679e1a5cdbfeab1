package box

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/worktree"
)

// A DeniedError is the policy's reason for not letting a script's line run.
type DeniedError string

func (e DeniedError) Error() string { return "denied: " + string(e) }

// A Line is one line of a script, to be run in a shell of its own.
type Line struct {
	Script store.Script
	Text   string
	// Gist, if set, is Text without Berth's own additions. The gate judges the gist.
	Gist    string
	Timeout time.Duration
	// Stdout and Stderr get the output as it comes. If they are nil, the result has the output.
	Stdout, Stderr io.Writer
}

// RunLine runs a script's line in a sandbox that is up. Unless the user has typed the line, it passes the gate first.
func (b *Box) RunLine(ctx context.Context, line Line) (backends.Result, error) {
	text, dir := b.options.Mask.Original(line.Text), ""
	if line.Script.AtTop {
		dir = "."
	}
	if !line.Script.Typed {
		if d := b.options.Gate.AdmitScript(ctx, b.options.Mask.Original(cmp.Or(line.Gist, line.Text)), cmp.Or(dir, b.ledger.Record().Dir, ".")); d.Verdict != policy.Allow {
			return backends.Result{}, DeniedError(d.Reason)
		}
	}
	sandbox := b.current().sandbox
	done := b.options.Activity.WaitOn(sandbox)
	defer done()
	stop := b.followTail(ctx, sandbox)
	defer stop()
	result, err := sandbox.Run(ctx, backends.Command{Line: []byte(failingEarly(text)), Dir: dir, Isolated: true, Timeout: line.Timeout}, line.Stdout, line.Stderr)
	if err != nil {
		return result, err
	}
	return result, b.CheckDisks(sandbox)
}

// failingEarly has a command of several lines stop at the first that fails. Otherwise only its last line could fail.
func failingEarly(text string) string {
	if strings.Contains(strings.TrimSpace(text), "\n") {
		return "set -e; " + text
	}
	return text
}

// runSetup runs the session's setup, unless this sandbox has had it.
func (b *Box) runSetup(ctx context.Context) error {
	script, sandbox := b.ledger.Record().Setup, b.current().sandbox
	digest := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", script.Lines)))
	if len(script.Lines) == 0 || sandbox.Marked(ctx, markSetup) == digest {
		return nil
	}
	err := b.asSetup(ctx, func() (err error) {
		for i := 0; i < len(script.Lines) && err == nil; i++ {
			err = b.runSetupLine(ctx, Line{Script: script, Text: script.Lines[i], Timeout: b.options.Settings.Terminal.SetupTimeout})
		}
		return err
	})
	if err != nil {
		return err
	}
	return sandbox.Mark(ctx, markSetup, digest)
}

// asSetup calls run, and has the files that it changes count as no work. The last checkpoint must have all earlier work.
func (b *Box) asSetup(ctx context.Context, run func() error) error {
	sandbox := b.current().sandbox
	// After a crash, what has been written so far must not be taken for work either.
	err := sandbox.Mark(ctx, markLive, "")
	if err == nil {
		err = run()
	}
	if err = errors.Join(err, b.Checkpoint(worktree.Setup)); err != nil {
		return err
	}
	return b.markLive(ctx, sandbox)
}

// A SetupError is a line of the preparation, of the setup or of a service, that has run and failed.
type SetupError struct {
	// Subject names what has failed.
	Subject      string
	Line, Output string
	// Missing is the program for lack of which the line has failed, if any.
	Missing string
}

func (e *SetupError) Error() string {
	return fmt.Sprintf("%s failed: %s\n%s", e.Subject, summary.Title(e.Line), e.Output)
}

func (b *Box) runSetupLine(ctx context.Context, line Line) error {
	b.Busy("setup: " + summary.Title(line.Text))
	result, err := b.RunLine(ctx, line)
	switch {
	case errors.As(err, new(DeniedError)):
		return hint.Errorf("the setup command %q in .berth.yaml was %w", line.Text, err).Hint("if you trust it, give it yourself with --setup")
	case err != nil:
		return fmt.Errorf("setup failed: %q: %w", line.Text, err)
	case result.Code == 0 && !result.Stopped && !result.TimedOut:
		return nil
	}
	failed := &SetupError{Subject: "setup", Line: line.Text, Output: b.lastLines(result), Missing: MissingProgram(result)}
	return hint.For(failed).Hint("%s", cmp.Or(b.Preparation.cureFor(line.Text, result),
		"mend it in .berth.yaml or --setup; `berth exec --setup true -- COMMAND` tries one in the same kind of sandbox"))
}

// lastLines returns the end of a failed command's result, with the connections that were refused.
func (b *Box) lastLines(result backends.Result) string {
	const shown = 20
	output := strings.Split(ToProcess(result).Result().Text, "\n")
	if refusals := b.options.Gate.TakeRefusals(); refusals != "" {
		output = append(output, refusals)
	}
	return strings.Join(output[max(0, len(output)-shown):], "\n")
}
