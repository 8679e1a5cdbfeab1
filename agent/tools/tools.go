// Package tools holds what the model can call. Each tool is one file, with its
// description beside it. Those for commands and files act through a [Sandbox].
package tools

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/memory"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

// Options choose and set up the tools.
type Options struct {
	Sandbox Sandbox
	// Toolsets names those to offer. See [Toolsets].
	Toolsets []string
	// Timeout is for a command that the model gives none. Zero means no limit.
	Timeout time.Duration
	// Secrets masks what the model is told. Without it, only well-known formats are masked.
	Secrets *secret.Masker
	// Delegate has subagents do tasks. Without it, there is no such tool.
	Delegate func(context.Context, []delegate.Task) ([]delegate.Report, error)
	// MaxSummary bounds the characters of a subagent's answer, unless it is zero.
	MaxSummary int
	// Each of these is unset where its tools are not set up.
	Memory map[string]memory.File
	Skills Skills
	Web    Web
	// Saved, if set, hears of each write to memory or to a skill.
	Saved func(Saved)
	// Warning, if set, is asked after each call for something that the model must hear with the result.
	Warning func() string
	// External are those of MCP servers.
	External []External

	plan    *plan
	jobs    jobOutputs
	sources *sources
}

// Saved is a write that outlives the sandbox. Kind is memory, user or skill.
type Saved struct{ Kind, Name, Action, Text, Scope, Path string }

// Set is the tools that a model is offered. Only [New] makes a usable one.
type Set struct {
	tools        []tool
	descriptions []model.Tool
	plan         *plan
	sources      *sources
	secrets      *secret.Masker
	warning      func() string
}

type tool struct {
	toolset string
	model.Tool
	prepare func(arguments []byte) (Action, error)
	// absent says that what it needs is not set up.
	absent bool
}

// given returns a tool that is offered only if what it needs is there.
func (t tool) given(there bool) tool {
	t.absent = !there
	return t
}

// Action is a call whose arguments are in order.
type Action struct {
	// Request is what the policy must allow first.
	Request policy.Request
	Run     func(context.Context) Result
}

// Result is what the model is told.
type Result struct {
	Text   string
	Failed bool
	// Waiting says that the call has waited for, or looked at, a background command that is still running.
	Waiting bool
	// Wrote says that it has written a file.
	Wrote bool
}

// Failure returns the result for an error.
func Failure(err error) Result {
	return Result{Text: shorten("Error: "+strings.ToValidUTF8(err.Error(), "\ufffd"), maxResult), Failed: true}
}

func all(o Options) []tool {
	core := []tool{terminal(o), process(o), readFile(o), writeFile(o), patch(o), searchFiles(o), todo(o), delegateTask(o).given(o.Delegate != nil)}
	lasting := []tool{
		remember(o).given(len(o.Memory) > 0),
		skillsList(o).given(o.Skills.Readable), skillView(o).given(o.Skills.Readable), skillManage(o).given(o.Skills.Writable),
	}
	return slices.Concat(core, lasting, webTools(o), externalTools(o))
}

// Toolsets returns the names of Berth's own toolsets.
func Toolsets() (names []string) {
	for _, t := range all(Options{}) {
		names = append(names, t.toolset)
	}
	return slices.Compact(names)
}

// Names returns those of Berth's own tools.
func Names() (names []string) {
	for _, t := range all(Options{}) {
		names = append(names, t.Name)
	}
	return names
}

// New returns the tools of the chosen toolsets.
func New(o Options) Set {
	if o.Secrets == nil {
		o.Secrets = secret.New(nil, func() []byte { return []byte(rand.Text()) })
	}
	if o.Saved == nil {
		o.Saved = func(Saved) {}
	}
	if o.Warning == nil {
		o.Warning = func() string { return "" }
	}
	o.plan, o.jobs, o.sources = new(plan), jobOutputs{}, new(sources)
	s := Set{plan: o.plan, sources: o.sources, secrets: o.Secrets, warning: o.Warning}
	for _, t := range all(o) {
		if slices.Contains(o.Toolsets, t.toolset) && !t.absent {
			s.tools, s.descriptions = append(s.tools, t), append(s.descriptions, t.Tool)
		}
	}
	return s
}

// Describe returns the tools as a request lists them.
func (s Set) Describe() []model.Tool { return s.descriptions }

// Prepare checks a call, and runs nothing. Its error is meant for the model.
func (s Set) Prepare(call model.Call) (Action, error) {
	var names []string
	for _, t := range s.tools {
		if t.Name == call.Name {
			action, err := t.prepare([]byte(call.Arguments))
			if err != nil {
				return Action{}, err
			}
			return s.guarded(action), nil
		}
		names = append(names, t.Name)
	}
	if len(names) == 0 {
		return Action{}, errors.New("there are no tools in this session; answer in words")
	}
	return Action{}, fmt.Errorf("unknown tool %q; the tools are %s", call.Name, strings.Join(names, ", "))
}

// guarded masks and bounds the result of every tool, errors included. A tool that cuts a text must mask it first.
func (s Set) guarded(action Action) Action {
	return Action{action.Request, func(ctx context.Context) Result {
		result := action.Run(ctx)
		result.Text = shorten(s.secrets.Mask(result.Text), maxResult)
		if warning := s.warning(); warning != "" {
			result.Text += "\n\n[Berth] Warning: " + s.secrets.Mask(warning)
		}
		return result
	}}
}

// arguments is the struct that a tool's JSON is read into.
type arguments interface {
	// check returns the request for the policy, or what is wrong with the values.
	check() (policy.Request, error)
}

// define makes a tool from its description and a function.
func define[A arguments](toolset, name, description string, parameters []parameter, run func(context.Context, A) (Result, error)) tool {
	prepare := func(text []byte) (Action, error) {
		var args A
		if err := decode(text, parameters, &args); err != nil {
			return Action{}, fmt.Errorf("%s was not run: %w", name, err)
		}
		request, err := args.check()
		if err != nil {
			return Action{}, fmt.Errorf("%s was not run: %w", name, err)
		}
		request.Tool = name
		return Action{request, func(ctx context.Context) Result {
			result, err := run(ctx, args)
			if err != nil {
				return Failure(err)
			}
			return result
		}}, nil
	}
	return tool{toolset: toolset, Tool: model.Tool{Name: name, Description: description, Schema: schema(parameters)}, prepare: prepare}
}

func mustJSON(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // only maps and strings of this package's own get here
	}
	return data
}
