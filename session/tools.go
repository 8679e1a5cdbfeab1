package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
)

// presets are Hermes Agent's names for several toolsets at once. Nil is all of them.
var presets = map[string][]string{
	"all": nil, "*": nil, "hermes-cli": nil,
	"debugging": {"terminal", "file", "web"},
	"safe":      {"web"},
	"search":    {"web"},
}

func expand(names []string) (toolsets []string) {
	for _, name := range names {
		switch members, isPreset := presets[name]; {
		case !isPreset:
			toolsets = append(toolsets, name)
		case members == nil:
			toolsets = append(toolsets, tools.Toolsets()...)
		default:
			toolsets = append(toolsets, members...)
		}
	}
	return toolsets
}

// lacking are toolsets of Hermes Agent's, which are skipped rather than taken for mistakes.
var lacking = strings.Fields(`browser clarify code_execution cronjob homeassistant image_gen
	memory messaging moa session_search skills tts vision web`)

func checkToolsets(names []string) error {
	for _, name := range names {
		if _, isPreset := presets[name]; !isPreset && !slices.Contains(tools.Toolsets(), name) && !slices.Contains(lacking, name) {
			return usage("there is no toolset %q\nhint: choose from %s", name, strings.Join(tools.Toolsets(), ", "))
		}
	}
	return nil
}

// toolsets returns those to offer: the ones asked for, else those of the settings.
func (c *Client) toolsets(asked []string) []string {
	if len(asked) == 0 {
		asked = c.config.PlatformToolsets["cli"]
	}
	disabled := expand(c.config.Agent.DisabledToolsets)
	return slices.DeleteFunc(expand(asked), func(name string) bool { return slices.Contains(disabled, name) })
}

// backgroundToolsets returns none unless they are set, so that going to the background adds no tool.
func (c *Client) backgroundToolsets() []string {
	if value, _ := c.config.Get("platform_toolsets.background"); value.Default {
		return nil
	}
	return orNone(c.config.PlatformToolsets["background"])
}

// noToolsets stands for none, since an empty list means those of the settings.
var noToolsets = []string{"none"}

func orNone(toolsets []string) []string {
	if len(toolsets) == 0 {
		return noToolsets
	}
	return toolsets
}

// toolsetsFor returns those of the turn's that a child asks for, or all if it names none.
func (t *turn) toolsetsFor(asked []string) []string {
	own := t.client.toolsets(t.snapshot().Toolsets)
	return orNone(slices.DeleteFunc(own, func(name string) bool { return len(asked) > 0 && !slices.Contains(expand(asked), name) }))
}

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
	if result, err = call(box); errors.Is(err, backends.ErrLost) {
		err = fmt.Errorf("%w. The outcome of this call is unknown, and it was not repeated. The next call gets a new sandbox", err)
	}
	return result, err
}

func toProcess(r backends.Result) tools.Process {
	return tools.Process{
		Job: r.Job, Line: r.Line, Running: r.Running, TimedOut: r.TimedOut, Stopped: r.Stopped, Code: r.Code,
		Dir: r.Dir, Note: r.Note, Head: r.Head, Tail: r.Tail, Omitted: r.Omitted,
	}
}

func (s *toolSandbox) Run(ctx context.Context, line, dir string, timeout time.Duration, background bool) (tools.Process, error) {
	result, err := use(ctx, s, func(box *backends.Sandbox) (backends.Result, error) {
		return box.Run(ctx, backends.Command{Line: []byte(line), Dir: dir, Timeout: timeout, Background: background}, nil, nil)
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
	results, err := use(ctx, s, func(box *backends.Sandbox) ([]backends.Result, error) {
		return box.Job(ctx, backends.JobCall{Action: action, Job: job, Data: data, Timeout: timeout})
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
	_, err := use(ctx, s, func(box *backends.Sandbox) (any, error) { return nil, box.Write(ctx, path, content) })
	return err
}

func (s *toolSandbox) Search(ctx context.Context, pattern string, names bool, path, glob string, limit int) ([]string, bool, error) {
	matches, err := use(ctx, s, func(box *backends.Sandbox) (backends.Matches, error) {
		return box.Search(ctx, backends.Search{Pattern: pattern, Names: names, Path: path, Glob: glob, Limit: limit})
	})
	return matches.Lines, matches.More, err
}
