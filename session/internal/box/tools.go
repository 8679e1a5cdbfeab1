package box

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
)

// Tools is a box as the model's tools and the loop use it. It is a [tools.Sandbox] and an [loop.Workspace].
type Tools struct {
	box *Box
	// listed is a digest of the files of a project on an SSH host, at the last look.
	listed string
	// readying keeps calls that run side by side from each replacing a lost sandbox.
	readying sync.Mutex
}

// Tools returns the box for a model's loop.
func (b *Box) Tools() *Tools { return &Tools{box: b} }

// Use makes a call that changes no file of the workspace, once the sandbox is up.
func (t *Tools) Use(ctx context.Context, call func(*backends.Sandbox) error) error {
	b := t.box
	t.readying.Lock()
	sandbox, err := b.Ready(ctx)
	t.readying.Unlock()
	if err != nil {
		return err
	}
	done := b.options.Activity.WaitOn(sandbox)
	defer done()
	if b.hasCheckpoints() {
		sandbox.ExpectChanges()
	}
	err = call(sandbox)
	lost := errors.Is(err, backends.ErrLost)
	b.step.edit(func() { b.step.failedByLoss = lost })
	if errors.Is(err, backends.ErrAway) {
		b.StopWaiting()
		if ctx.Err() == nil {
			b.fail(err)
		}
		return fmt.Errorf("%w. The outcome of this call is unknown, and it was not repeated", err)
	}
	if lost && !errors.Is(err, ErrStepLost) {
		return fmt.Errorf("%w. The outcome of this call is unknown, and it was not repeated. The next call gets a new sandbox", err)
	}
	return err
}

// useToChange is Use for a call that may change files.
func (t *Tools) useToChange(ctx context.Context, call func(*backends.Sandbox) error) error {
	return t.Use(ctx, func(sandbox *backends.Sandbox) error {
		defer t.box.stopIfDiskIsLow(sandbox)
		return t.box.Step(ctx, sandbox, func() error { return call(sandbox) })
	})
}

// ToProcess returns a command's result as the tools describe it.
func ToProcess(r backends.Result) tools.Process {
	return tools.Process{
		Job: r.Job, Line: r.Line, Running: r.Running, TimedOut: r.TimedOut, Stopped: r.Stopped, Code: r.Code,
		Dir: r.Dir, Note: r.Note, Head: r.Head, Tail: r.Tail, Omitted: r.Omitted, Kept: r.Kept, KeptInPart: r.KeptInPart,
	}
}

// JoinNotes joins the sentences that are not empty.
func JoinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), " ")
}

// Run runs a command in the model's shell.
func (t *Tools) Run(ctx context.Context, line, dir string, timeout time.Duration, background bool) (tools.Process, error) {
	var result backends.Result
	err := t.useToChange(ctx, func(sandbox *backends.Sandbox) (err error) {
		command := backends.Command{Line: []byte(line), Dir: dir, Timeout: timeout, Background: background, KeepAbove: tools.MaxOutput}
		stop := t.box.followTail(ctx, sandbox)
		result, err = sandbox.Run(ctx, command, nil, nil)
		stop()
		if err == nil {
			t.afterCommand(ctx, sandbox, line)
		}
		return err
	})
	gate := t.box.options.Gate
	if err == nil {
		result.Note = JoinNotes(t.takeNews(), result.Note, gate.TakeRefusals())
	}
	if result.Dir != "" {
		gate.SetDir(result.Dir)
	}
	return ToProcess(result), err
}

func (t *Tools) takeNews() (news string) {
	t.box.change(func(s *state) {
		news = s.news
		s.news = ""
	})
	return news
}

// Job acts on a background command, or lists them all.
func (t *Tools) Job(ctx context.Context, action string, job int, data string, timeout time.Duration) (jobs []tools.Process, err error) {
	use := t.useToChange
	if action == "list" {
		use = t.Use
	}
	var results []backends.Result
	err = use(ctx, func(sandbox *backends.Sandbox) (err error) {
		stop := t.box.followTail(ctx, sandbox)
		results, err = sandbox.Job(ctx, backends.JobCall{Action: action, Job: job, Data: data, Timeout: timeout})
		stop()
		if err == nil {
			t.afterCommand(ctx, sandbox, data)
		}
		return err
	})
	if len(results) > 0 && action != "list" {
		results[0].Note = JoinNotes(results[0].Note, t.box.options.Gate.TakeRefusals())
	}
	for _, result := range results {
		jobs = append(jobs, ToProcess(result))
	}
	return jobs, err
}

// Read returns a part of a file.
func (t *Tools) Read(ctx context.Context, name string, line, lines, size int) (tools.Excerpt, error) {
	var excerpt backends.Excerpt
	err := t.Use(ctx, func(sandbox *backends.Sandbox) (err error) {
		excerpt, err = sandbox.Read(ctx, backends.Read{Path: name, Line: line, Lines: lines, Bytes: size})
		return err
	})
	return tools.Excerpt(excerpt), err
}

// Write replaces a file.
func (t *Tools) Write(ctx context.Context, name string, content []byte) error {
	return t.useToChange(ctx, func(sandbox *backends.Sandbox) error {
		err := sandbox.Write(ctx, name, content)
		if err == nil {
			t.afterWrite(ctx, sandbox, name, content)
		}
		return err
	})
}

// Search finds lines, or files, and reports whether there are more than the limit.
func (t *Tools) Search(ctx context.Context, search tools.Search) ([]string, bool, error) {
	var matches backends.Matches
	err := t.Use(ctx, func(sandbox *backends.Sandbox) (err error) {
		matches, err = sandbox.Search(ctx, backends.Search(search))
		return err
	})
	return matches.Lines, matches.More, err
}
