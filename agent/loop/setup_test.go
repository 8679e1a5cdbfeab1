package loop_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

type script func(context.Context, model.Request) (model.Reply, error)

// fake is a model that follows a script.
type fake struct {
	script   script
	requests []model.Request
}

func (f *fake) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	if ctx.Err() != nil {
		return model.Reply{}, ctx.Err()
	}
	f.requests = append(f.requests, req)
	return f.script(ctx, req)
}

func inTurn(replies ...model.Message) script {
	return func(context.Context, model.Request) (model.Reply, error) {
		if len(replies) == 0 {
			return model.Reply{}, errors.New("no reply")
		}
		reply := model.Reply{Message: replies[0]}
		replies = replies[1:]
		return reply, nil
	}
}

// forEver runs the commands round and round, at 1,000 tokens each, and gives a summary when it is asked to.
func forEver(commands ...string) script {
	n := -1
	return func(_ context.Context, req model.Request) (model.Reply, error) {
		n++
		reply := model.Reply{Message: calls(commands[n%len(commands)]), Usage: model.Usage{Input: 900, Output: 100}}
		if req.TextOnly {
			reply.Message = model.Message{Role: model.Assistant, Text: "the summary"}
		}
		return reply, nil
	}
}

// failing fails so many times, and then follows a script.
func failing(times int, failure model.Error, then script) script {
	return func(ctx context.Context, req model.Request) (model.Reply, error) {
		if times--; times >= 0 {
			return model.Reply{}, &failure
		}
		return then(ctx, req)
	}
}

// rig is a loop and all that it calls. It notes the order in which that happens.
type rig struct {
	*loop.Agent
	tools.Sandbox
	main, summariser *fake
	broken           error
	order            []string
	events           []agent.Event
	// version counts the changes to the files, of which the journal has stored so many.
	version, stored int
	active          atomic.Pointer[time.Time]
}

func newRig(replies ...model.Message) *rig {
	r := &rig{summariser: &fake{script: forEver("")}}
	r.Agent = &loop.Agent{
		Conversation: compress.New(compress.Options{Enabled: true, First: 1, Last: 2}, "", nil),
		Gate:         r, Journal: r, Workspace: r, Tools: tools.New(tools.Options{Sandbox: r, Toolsets: tools.Toolsets()}),
		Budget: guard.NewBudget(guard.Amount{}, guard.Amount{}, guard.Price{}), Retries: 2, MaxTurns: 200,
	}
	r.Watchdog.Idle = func(context.Context) time.Duration { return time.Since(*r.active.Load()) }
	r.main = r.route("main", inTurn(replies...))
	return r
}

func (r *rig) route(name string, s script) *fake {
	f := &fake{script: s}
	r.Routes = append(r.Routes, loop.Route{
		Name: name, Model: f, Window: &compress.Window{}, Summariser: &compress.Summariser{Model: r.summariser, Window: &compress.Window{}},
	})
	return f
}

// Run knows a few commands: edit, fail, both in one, print, and sleep with a duration.
func (r *rig) Run(ctx context.Context, line, _ string, _ time.Duration, _ bool) (p tools.Process, _ error) {
	r.order = append(r.order, "run "+line)
	if strings.Contains(line, "edit") {
		r.version++
	}
	if strings.Contains(line, "fail") {
		p.Code = 1
	}
	if line == "print" {
		p.Head = []byte(strings.Repeat("some words\n", 700))
	}
	if pause, err := time.ParseDuration(strings.TrimPrefix(line, "sleep ")); err == nil {
		return p, sleep(ctx, pause)
	}
	return p, nil
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (r *rig) Admit(_ context.Context, request policy.Request) policy.Decision {
	r.order = append(r.order, "decide "+request.Command)
	if request.Command == "forbidden" {
		return policy.Decision{Verdict: policy.Deny, Reason: "a rule"}
	}
	return policy.Decision{Verdict: policy.Allow}
}

func (r *rig) Emit(event agent.Event) {
	r.events = append(r.events, event)
	r.active.Store(new(time.Now()))
	if result, ok := event.(agent.ToolResult); ok {
		r.stored = r.version
		r.order = append(r.order, result.ID+": "+strings.SplitN(result.Output, ".", 2)[0])
	}
}

func (r *rig) Settle() error {
	r.order = append(r.order, "settle")
	return r.broken
}

func (r *rig) Version(fresh bool) string {
	if fresh {
		return fmt.Sprint(r.version)
	}
	return fmt.Sprint(r.stored)
}

func (r *rig) Changed() []string { return []string{"M a.go"} }

func (r *rig) want(t *testing.T, order ...string) {
	t.Helper()
	if diff := cmp.Diff(order, r.order); diff != "" {
		t.Errorf("the order differs (-want +got):\n%s", diff)
	}
}

func eventsOf[E agent.Event](r *rig) (found []E) {
	for _, event := range r.events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// calls returns a message that runs commands, each with itself as its id.
func calls(commands ...string) model.Message {
	message := model.Message{Role: model.Assistant}
	for _, command := range commands {
		message.Calls = append(message.Calls, model.Call{ID: command, Name: "terminal", Arguments: `{"command": "` + command + `"}`})
	}
	return message
}

var done = model.Message{Role: model.Assistant, Text: "done"}

// Job knows of no background commands.
func (*rig) Job(context.Context, string, int, string, time.Duration) ([]tools.Process, error) {
	return nil, nil
}
