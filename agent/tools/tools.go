// Package tools holds the tools that a model can call. Each tool is one file, which declares the tool's
// description, its effect and its one-line summary, and one line in the list builtIn.
// The tools for commands and files act through a [Sandbox].
package tools

import (
	"cmp"
	"context"
	"crypto/rand"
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

// builtIn lists Berth's own tools, in the order in which a model sees them.
var builtIn = []func(Options) tool{
	terminal,
	process,
	readFile,
	writeFile,
	patch,
	searchFiles,
	todo,
	delegateTask,
	remember,
	skillsList,
	skillView,
	skillManage,
	webSearch,
	webExtract,
}

// Options choose the tools, and give them what they work with.
type Options struct {
	Sandbox Sandbox
	// Toolsets names the groups of tools to offer. See [Toolsets].
	Toolsets []string
	// Timeout limits a command for which the model gives no timeout. Zero means no limit.
	Timeout time.Duration
	// Secrets masks every result. If it is nil, only secrets in well-known formats are masked.
	Secrets *secret.Masker
	// Delegate has subagents do tasks. If it is nil, the model cannot delegate.
	Delegate func(context.Context, []delegate.Task) ([]delegate.Report, error)
	// MaxSummary limits the characters of a subagent's answer. Zero means no limit.
	MaxSummary int
	// Memory has the memory files, by the names that the model uses for them.
	Memory map[string]memory.File
	Skills Skills
	Web    Web
	// Saved, if set, is called after each write to memory or to a skill.
	Saved func(Saved)
	// Warning, if set, returns the text for [Set.Warning].
	Warning func() string
	// InstructionsFor, if set, returns the instructions of a file's folders that the system prompt lacks.
	InstructionsFor func(file string) []Instructions
	// External are the tools of MCP servers.
	External []External

	// The tools of one set share this state, which [New] creates.
	plan    *plan
	jobs    jobOutputs
	sources *sources
	given   *given
}

// Saved describes a write that outlives the sandbox. It has the fields of the event of the same name.
type Saved struct{ Kind, Name, Action, Text, Scope, Path string }

// A Set is the tools that a model is offered. Use [New] to make a set.
type Set struct {
	options      Options
	tools        []tool
	descriptions []model.Tool
}

// An Action is a call with valid arguments that has not run yet.
type Action struct {
	// Request is what the policy must allow before Run is called.
	Request policy.Request
	Run     func(context.Context) Result
}

// A Result is the outcome of a call.
type Result struct {
	// Text is what the model is told.
	Text string
	// Images are shown with the text, which names them.
	Images []model.Image
	Failed bool
	// Cause tells a person in one line why the call failed. It defaults to the first line of Text.
	Cause string
	// Waiting says that the call waited for, or looked at, a background command that is still running.
	Waiting bool
	// Wrote says that the call wrote a file. It follows from the tool's effect.
	Wrote bool
}

// Failure returns the result that reports an error to the model.
func Failure(err error) Result {
	text := shorten("Error: "+strings.ToValidUTF8(err.Error(), "\ufffd"), maxResult)
	return Result{Text: text, Failed: true, Cause: firstLine(text)}
}

// New returns the tools of the chosen toolsets.
func New(o Options) Set {
	if o.Secrets == nil {
		o.Secrets = secret.New(nil, func() []byte { return []byte(rand.Text()) })
	}
	if o.Saved == nil {
		o.Saved = func(Saved) {}
	}
	o.plan = new(plan)
	o.jobs = jobOutputs{}
	o.sources = new(sources)
	o.given = new(given)
	s := Set{options: o}
	for _, t := range allTools(o) {
		if slices.Contains(o.Toolsets, t.toolset) && !t.missing {
			s.tools = append(s.tools, t)
			s.descriptions = append(s.descriptions, model.Tool{Name: t.name, Description: t.description, Schema: t.schema})
		}
	}
	return s
}

// allTools returns the built-in tools and then the external ones, whether or not they are offered.
func allTools(o Options) (all []tool) {
	for _, build := range builtIn {
		all = append(all, build(o))
	}
	for _, external := range o.External {
		all = append(all, external.tool(o.Secrets))
	}
	return all
}

// Describe returns the tools as a request to a model lists them.
func (s Set) Describe() []model.Tool { return s.descriptions }

// Offers reports whether the set has a tool with the given effect.
func (s Set) Offers(effect policy.Effect) bool {
	return slices.ContainsFunc(s.tools, func(t tool) bool { return t.effect == effect })
}

// OnlyReads reports whether the named tool changes nothing, so that its calls may run side by side with others of the kind.
func (s Set) OnlyReads(name string) bool {
	return slices.ContainsFunc(s.tools, func(t tool) bool { return t.name == name && (t.onlyReads || t.effect == policy.ReadsPath) })
}

// Prepare checks a call's arguments, and runs nothing. The text of its error is written for the model.
func (s Set) Prepare(call model.Call) (Action, error) {
	i := slices.IndexFunc(s.tools, func(t tool) bool { return t.name == call.Name })
	if i < 0 {
		return Action{}, s.unknownTool(call.Name)
	}
	action, err := s.tools[i].prepare([]byte(call.Arguments))
	if err != nil {
		return Action{}, fmt.Errorf("%s was not run: %w", call.Name, err)
	}
	return Action{action.Request, func(ctx context.Context) Result { return s.finish(action.Run(ctx)) }}, nil
}

func (s Set) unknownTool(name string) error {
	if len(s.tools) == 0 {
		return errors.New("there are no tools in this session; answer in words")
	}
	var names []string
	for _, description := range s.descriptions {
		names = append(names, description.Name)
	}
	return fmt.Errorf("unknown tool %q; the tools are %s", name, strings.Join(names, ", "))
}

// finish masks the secrets in any tool's result and limits its length. A tool that cuts a text itself must
// mask the text first, since half a secret is no longer recognised.
func (s Set) finish(result Result) Result {
	const maxCause = 400
	mask := s.options.Secrets.Mask
	result.Text = shorten(mask(result.Text), maxResult)
	for i, image := range result.Images {
		result.Images[i].Name = mask(image.Name)
	}
	if result.Failed {
		result.Cause = beginning(mask(cmp.Or(result.Cause, firstLine(result.Text))), maxCause)
	} else {
		result.Cause = ""
	}
	return result
}

// Warning returns the text to add to the result of a call that has just run, which is mostly empty.
func (s Set) Warning() string {
	if s.options.Warning != nil {
		if warning := s.options.Warning(); warning != "" {
			return "\n\n[Berth] Warning: " + s.options.Secrets.Mask(warning)
		}
	}
	return ""
}

// Recall restores what a stored message's calls have left in the tools: the todo list, and the skills that were read.
func (s Set) Recall(message model.Message) {
	for _, call := range message.Calls {
		var list todoArgs
		if call.Name == "todo" && decode([]byte(call.Arguments), todoParameters, &list) == nil && list.Todos != nil {
			*s.options.plan = list.Todos
		}
		var view skillViewArgs
		if call.Name == "skill_view" && decode([]byte(call.Arguments), skillViewParameters, &view) == nil {
			s.options.given.noteSkill(view.Name)
		}
	}
}

// Forget drops all that the tools have kept of a conversation.
func (s Set) Forget() {
	*s.options.plan = nil
	*s.options.given = given{}
}
