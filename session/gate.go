package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/berth/berth/policy"
)

// gate is the one place that a turn's tool calls, its repository's commands and
// its connections pass. It has the policy decide, and a person where that asks.
type gate struct {
	turn *turn
	// asking lets one question wait at a time, and connecting one connection.
	asking, connecting turnstile
	// busy counts the decisions that are being settled.
	busy sync.WaitGroup

	mu sync.Mutex
	// dir is the shell's directory, once a command has changed it.
	dir string
	// input is the unfinished line that background commands have been sent.
	input string
	// hosts has what was decided on each connection since the last call began.
	hosts map[string]policy.Decision
	// news tells the model of those that were refused.
	news []string
	// closed ends the questions that still wait when the turn does.
	closed context.Context
	stop   context.CancelFunc
}

func newGate(t *turn) *gate {
	g := &gate{turn: t, asking: make(turnstile, 1), connecting: make(turnstile, 1)}
	g.closed, g.stop = context.WithCancel(context.Background())
	return g
}

// loopGate is the [agent.Gate] of a turn.
type loopGate struct {
	*gate
	journal *journal
	sandbox *toolSandbox
}

func (g loopGate) Admit(ctx context.Context, request policy.Request) policy.Decision {
	// The decision depends on the sandbox's links and its shell's directory.
	if request.Command != "" || request.Path != "" {
		_, _ = g.sandbox.ready(ctx) // the call reports a failure
	}
	q := g.judge(request)
	// The call is stored and shown before what is decided about it.
	if q.decision.By != "" {
		if err := g.journal.Settle(); err != nil {
			return policy.Decision{Verdict: policy.Deny, Reason: err.Error()}
		}
	}
	d := g.settle(ctx, q)
	if request.Tool == "process" && d.Verdict == policy.Allow {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.input += request.Command
		g.input = g.input[strings.LastIndexByte(g.input, '\n')+1:]
	}
	return d
}

// admitOwn is for a command that Berth runs for a repository, a pipeline or a model.
func (g *gate) admitOwn(ctx context.Context, line, dir string) policy.Decision {
	return g.settle(ctx, g.judge(policy.Request{Tool: "terminal", Command: line, Path: dir}))
}

// judge returns the policy's decision, with what a person would be asked.
func (g *gate) judge(request policy.Request) question {
	t := g.turn
	rules, place := t.client.rules(), t.client.placeOf(t.snapshot(), t.layout)
	g.mu.Lock()
	place.Dir, g.hosts = cmp.Or(g.dir, place.Dir), nil
	begun := g.input
	g.mu.Unlock()

	decision := rules.Decide(request, place)
	// A line that arrives in pieces is still that line.
	if request.Tool == "process" && begun != "" && request.Command != "" && decision.Verdict != policy.Deny {
		whole := policy.Request{Tool: request.Tool, Command: begun + request.Command}
		if d := rules.Decide(whole, place); d.Verdict != policy.Allow {
			request, decision = whole, d
		}
	}
	q := question{Request: Request{Command: request.String()}, decision: decision}
	if decision.Verdict != policy.Ask {
		return q
	}
	q.Where, q.Setting, q.Always = t.where(request, place), "command_allowlist", rules.Narrow(request, place)
	if q.grants = digests(q.Always...); q.Always == nil {
		q.grants = digests(q.Where + "\x00" + q.Command)
	}
	return q
}

// where says in words where a request would run.
func (t *turn) where(request policy.Request, place policy.Place) string {
	if request.External != nil {
		return "outside the sandbox, with the rights of its MCP server"
	}
	wall := "not confined"
	if t.layout.Confined {
		wall = "confined"
	} else if t.layout.Wall == "landlock" {
		wall = "under Landlock"
	}
	machine := t.snapshot().Backend
	if machine == "ssh" {
		machine += " " + t.settings.Terminal.SSHHost
	}
	sandbox := fmt.Sprintf("%s, %s, network %s", machine, wall, t.layout.Network)
	switch dir := request.Path; {
	case request.Tool == "":
		return sandbox
	case request.Tool == "process":
		return sandbox + ", as input to a background command"
	case request.Tool != "terminal":
		return sandbox + ", in " + place.Workspace
	case dir == "":
		return sandbox + ", in " + place.Dir
	case path.IsAbs(dir) || strings.HasPrefix(dir+"/", "~/"):
		return sandbox + ", in " + dir
	default:
		return sandbox + ", in " + path.Join(place.Workspace, dir)
	}
}

// digests stand for what a session has been granted, without storing its words.
func digests(texts ...string) (sums []string) {
	for _, text := range texts {
		sums = append(sums, fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))))
	}
	return sums
}

// moved notes the shell's directory. The empty one is where it starts.
func (g *gate) moved(dir string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dir = dir
}

// enter begins a decision, unless the turn is over. The context ends with the turn at the latest.
func (g *gate) enter(ctx context.Context) (_ context.Context, leave func(), ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed.Err() != nil {
		return nil, nil, false
	}
	g.busy.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(g.closed, cancel)
	return ctx, func() {
		release()
		cancel()
		g.busy.Done()
	}, true
}

// shut withdraws the questions that wait, and has the gate deny until it is opened again.
func (g *gate) shut() (open func()) {
	g.close()
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.closed, g.stop = context.WithCancel(context.Background())
	}
}

// close withdraws the questions that wait. Afterwards the gate denies, and stores nothing.
func (g *gate) close() {
	g.mu.Lock()
	g.stop()
	g.mu.Unlock()
	g.busy.Wait()
}

// turnstile lets one through at a time. Unlike a mutex, it can be given up on.
type turnstile chan struct{}

func (t turnstile) enter(ctx context.Context) (leave func(), err error) {
	select {
	case t <- struct{}{}:
		return func() { <-t }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
