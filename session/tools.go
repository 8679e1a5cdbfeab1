package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
)

// toolSandbox is the [tools.Sandbox] of a turn.
type toolSandbox struct {
	turn *turn
	// news waits for a command's result to go to the model with.
	news string
}

// ready returns the sandbox once it is up.
func (s *toolSandbox) ready(ctx context.Context) (*backends.Sandbox, error) {
	box, news, err := s.turn.sandbox(ctx)
	if news != "" {
		s.news = news
		s.turn.gate.moved("")
	}
	return box, err
}

func use[R any](ctx context.Context, s *toolSandbox, call func(*backends.Sandbox) (R, error)) (result R, err error) {
	box, err := s.ready(ctx)
	if err != nil {
		return result, err
	}
	defer s.turn.activity.waitOn(box)()
	if s.turn.hasCheckpoints {
		box.ExpectChanges()
	}
	if result, err = call(box); errors.Is(err, backends.ErrLost) && !errors.Is(err, errStepLost) {
		err = fmt.Errorf("%w. The outcome of this call is unknown, and it was not repeated. The next call gets a new sandbox", err)
	}
	return result, err
}

// useToChange is use for a call that may change files.
func useToChange[R any](ctx context.Context, s *toolSandbox, call func(*backends.Sandbox) (R, error)) (R, error) {
	return use(ctx, s, func(box *backends.Sandbox) (R, error) {
		defer s.turn.stopIfDiskIsLow(box)
		return runStep(ctx, s.turn, box, call)
	})
}

func toProcess(r backends.Result) tools.Process {
	return tools.Process{
		Job: r.Job, Line: r.Line, Running: r.Running, TimedOut: r.TimedOut, Stopped: r.Stopped, Code: r.Code,
		Dir: r.Dir, Note: r.Note, Head: r.Head, Tail: r.Tail, Omitted: r.Omitted,
	}
}

func (s *toolSandbox) Run(ctx context.Context, line, dir string, timeout time.Duration, background bool) (tools.Process, error) {
	result, err := useToChange(ctx, s, func(box *backends.Sandbox) (backends.Result, error) {
		result, err := box.Run(ctx, backends.Command{Line: []byte(line), Dir: dir, Timeout: timeout, Background: background}, nil, nil)
		if err == nil {
			s.afterCommand(ctx, box, line)
		}
		return result, err
	})
	if err == nil {
		result.Note, s.news = strings.TrimSpace(strings.TrimSpace(s.news+" "+result.Note)+" "+s.turn.gate.takeNews()), ""
	}
	if result.Dir != "" {
		s.turn.gate.moved(result.Dir)
	}
	return toProcess(result), err
}

func (s *toolSandbox) Job(ctx context.Context, action string, job int, data string, timeout time.Duration) (jobs []tools.Process, err error) {
	call := useToChange[[]backends.Result]
	if action == "list" {
		call = use
	}
	results, err := call(ctx, s, func(box *backends.Sandbox) ([]backends.Result, error) {
		results, err := box.Job(ctx, backends.JobCall{Action: action, Job: job, Data: data, Timeout: timeout})
		if err == nil {
			s.afterCommand(ctx, box, data)
		}
		return results, err
	})
	if len(results) > 0 && action != "list" {
		results[0].Note = strings.TrimSpace(results[0].Note + " " + s.turn.gate.takeNews())
	}
	for _, result := range results {
		jobs = append(jobs, toProcess(result))
	}
	return jobs, err
}

func (s *toolSandbox) Read(ctx context.Context, path string, line, lines, bytes int) (tools.Excerpt, error) {
	e, err := use(ctx, s, func(box *backends.Sandbox) (backends.Excerpt, error) {
		return box.Read(ctx, backends.Read{Path: path, Line: line, Lines: lines, Bytes: bytes})
	})
	return tools.Excerpt(e), err
}

func (s *toolSandbox) Write(ctx context.Context, path string, content []byte) error {
	_, err := useToChange(ctx, s, func(box *backends.Sandbox) (any, error) {
		err := box.Write(ctx, path, content)
		if err == nil {
			s.afterWrite(ctx, box, path, content)
		}
		return nil, err
	})
	return err
}

func (s *toolSandbox) Search(ctx context.Context, pattern string, names bool, path, glob string, limit int) ([]string, bool, error) {
	matches, err := use(ctx, s, func(box *backends.Sandbox) (backends.Matches, error) {
		return box.Search(ctx, backends.Search{Pattern: pattern, Names: names, Path: path, Glob: glob, Limit: limit})
	})
	return matches.Lines, matches.More, err
}
