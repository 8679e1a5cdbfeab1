// Package gate is the one place that a turn's tool calls, its repository's commands and its
// connections pass. It has the policy decide, and asks a person where the policy says so.
package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/policy"
)

// A Gate decides for one sandbox. Its methods may be called at the same time.
type Gate struct {
	approver *Approver
	rules    policy.Rules
	sandbox  Sandbox
	// connecting lets one connection be decided at a time.
	connecting turnstile
	// deciding counts the decisions that are under way.
	deciding sync.WaitGroup

	mu sync.Mutex
	// dir is the shell's directory, once a command has changed it.
	dir string
	// input is the unfinished line that background commands have been sent.
	input string
	// hosts has what was decided on each connection since the last call began.
	hosts map[string]policy.Decision
	// refusals tell the model of the connections that were refused.
	refusals []string
	// open ends when the gate is closed, and with it the questions that still wait.
	open       context.Context
	stopAsking context.CancelFunc
}

// A Sandbox describes itself to the policy, and as a String to a person.
type Sandbox interface {
	Place() policy.Place
	fmt.Stringer
}

// New returns an open gate whose questions go to approver.
func New(approver *Approver, sandbox Sandbox) *Gate {
	g := &Gate{approver: approver, rules: Rules(approver.queue.Settings), sandbox: sandbox, connecting: newTurnstile()}
	g.Open()
	return g
}

// Rules returns the approval policy that the settings describe.
func Rules(settings *config.Config) policy.Rules {
	a := settings.Approvals
	rules := policy.Rules{Mode: a.Mode, Deny: a.Deny, Ask: a.Ask, Allow: settings.CommandAllowlist, Confirm: map[string]string{}}
	if settings.Memory.WriteApproval {
		rules.Confirm["memory"] = "memory.write_approval"
	}
	if settings.Skills.WriteApproval {
		rules.Confirm["skill_manage"] = "skills.write_approval"
	}
	return rules
}

// Admit decides about a tool call. The result is never to ask.
// Before it stores a decision it calls settle, so that the call itself is stored and shown first.
func (g *Gate) Admit(ctx context.Context, request policy.Request, settle func() error) policy.Decision {
	q := g.judge(request)
	if q.decision.By != "" {
		if err := settle(); err != nil {
			return deny(err.Error())
		}
	}
	decision := g.decide(ctx, q)
	if request.Tool == "process" && decision.Verdict == policy.Allow {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.input += request.Command
		g.input = g.input[strings.LastIndexByte(g.input, '\n')+1:]
	}
	return decision
}

// AdmitScript decides about a line that Berth is to run in dir for a repository, a pipeline or a model.
func (g *Gate) AdmitScript(ctx context.Context, line, dir string) policy.Decision {
	return g.decide(ctx, g.judge(policy.Request{Tool: "terminal", Command: line, Path: dir}))
}

func deny(reason string) policy.Decision {
	return policy.Decision{Verdict: policy.Deny, Reason: reason}
}

// judge returns the policy's decision, with what a person would be asked.
func (g *Gate) judge(request policy.Request) question {
	place := g.sandbox.Place()
	g.mu.Lock()
	place.Dir = cmp.Or(g.dir, place.Dir)
	begun := g.input
	g.hosts = nil
	g.mu.Unlock()

	decision := g.rules.Decide(request, place)
	// A line that arrives in pieces is still that line.
	if request.Tool == "process" && begun != "" && request.Command != "" && decision.Verdict != policy.Deny {
		whole := policy.Request{Tool: request.Tool, Command: begun + request.Command}
		if d := g.rules.Decide(whole, place); d.Verdict != policy.Allow {
			request, decision = whole, d
		}
	}
	q := question{Request: Request{Command: request.String()}, decision: decision}
	if decision.Verdict != policy.Ask {
		return q
	}
	q.Where = g.where(request, place)
	q.Setting = "command_allowlist"
	q.Always = g.rules.Narrow(request, place)
	q.grants = digests(q.Always...)
	if q.Always == nil {
		q.grants = digests(q.Where + "\x00" + q.Command)
	}
	return q
}

// where says in words where a request would run.
func (g *Gate) where(request policy.Request, place policy.Place) string {
	sandbox := g.sandbox.String()
	switch dir := request.Path; {
	case request.External != nil:
		return "outside the sandbox, with the rights of its MCP server"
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

// decide turns the policy's decision into a final one, and stores any but a plain allow.
func (g *Gate) decide(ctx context.Context, q question) policy.Decision {
	if q.decision.Verdict == policy.Allow && q.decision.By == "" {
		return q.decision
	}
	ctx, leave, ok := g.enter(ctx)
	if !ok {
		return deny("the turn has ended")
	}
	defer leave()
	return g.approver.decide(ctx, q)
}

// SetDir notes the shell's directory. The empty path is where the shell starts.
func (g *Gate) SetDir(dir string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dir = dir
}

// enter begins a decision, unless the gate is closed. The context ends when the gate closes, at the latest.
func (g *Gate) enter(ctx context.Context) (_ context.Context, leave func(), ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open.Err() != nil {
		return nil, nil, false
	}
	g.deciding.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(g.open, cancel)
	return ctx, func() {
		release()
		cancel()
		g.deciding.Done()
	}, true
}

// Open has a closed gate decide again.
func (g *Gate) Open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open, g.stopAsking = context.WithCancel(context.Background())
}

// Close withdraws the questions that wait. Afterwards the gate denies whatever it would have had to store.
func (g *Gate) Close() {
	g.mu.Lock()
	g.stopAsking()
	g.mu.Unlock()
	g.deciding.Wait()
}

// A turnstile lets one goroutine through at a time. Unlike the wait for a mutex, the wait for it can be given up.
type turnstile chan struct{}

func newTurnstile() turnstile { return make(turnstile, 1) }

func (t turnstile) enter(ctx context.Context) (leave func(), err error) {
	select {
	case t <- struct{}{}:
		return func() { <-t }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
