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

	"golang.org/x/sync/semaphore"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/activity"
	"github.com/berth/berth/session/internal/ledger"
)

// A Gate decides for one sandbox. Its methods may be called at the same time.
type Gate struct {
	approver *approver
	rules    policy.Rules
	sandbox  Sandbox
	// connecting lets one connection be decided at a time.
	connecting *semaphore.Weighted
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
	// open is cancelled when the gate is closed, which withdraws the questions that still wait.
	open       context.Context
	stopAsking context.CancelFunc
}

// A Sandbox describes itself: with Place to the policy, and with String to a person who is asked.
type Sandbox interface {
	Place() policy.Place
	fmt.Stringer
}

// Options say whose gate a [Gate] is.
type Options struct {
	Ledger   *ledger.Ledger
	Activity *activity.Monitor
	// Parent is the gate of the session above, if any. Above has the ids of all sessions above, the nearest first.
	Parent *Gate
	Above  []string
	// Attended says that a person is at the terminal. ByUser says that the turn runs that person's own command.
	Attended, ByUser bool
	Subagent         bool
	// OnWait, if set, is called when a question has begun to wait.
	OnWait func()
}

// New returns an open gate whose questions go into the queue.
func New(queue *Queue, sandbox Sandbox, options Options) *Gate {
	a := &approver{Options: options, queue: queue, asking: semaphore.NewWeighted(1)}
	if options.Parent != nil && a.atTerminal() { // attempts share the terminal
		a.asking = options.Parent.approver.asking
	}
	return newGate(a, sandbox)
}

// ForCheck returns a gate for the sandbox of the session's check. Its questions and decisions count as the session's own.
func (g *Gate) ForCheck(sandbox Sandbox) *Gate { return newGate(g.approver, sandbox) }

func newGate(a *approver, sandbox Sandbox) *Gate {
	g := &Gate{approver: a, rules: Rules(a.queue.Settings), sandbox: sandbox, connecting: semaphore.NewWeighted(1)}
	g.hosts = map[string]policy.Decision{}
	g.Open()
	return g
}

// Rules returns the approval policy that the settings describe.
func Rules(settings *config.Config) policy.Rules {
	a := settings.Approvals
	rules := policy.Rules{Mode: policy.Mode(a.Mode), Deny: a.Deny, Ask: a.Ask, Allow: settings.CommandAllowlist, Confirm: map[policy.Effect]string{}}
	if settings.Memory.WriteApproval {
		rules.Confirm[policy.SavesMemory] = "memory.write_approval"
	}
	if settings.Skills.WriteApproval {
		rules.Confirm[policy.SavesSkill] = "skills.write_approval"
	}
	return rules
}

// Admit decides about a tool call. The verdict is allow or deny, never ask.
// Before it stores a decision it calls settle, so that the call itself is stored and shown first.
func (g *Gate) Admit(ctx context.Context, request policy.Request, settle func() error) policy.Decision {
	if g.Planning() && outlastsPlan(request) {
		return deny("plan mode allows no change until the user has agreed to your plan")
	}
	q := g.judge(request)
	if q.by != "" {
		if err := settle(); err != nil {
			return deny(err.Error())
		}
	}
	decision := g.decide(ctx, q)
	if request.Effect == policy.SendsInput && decision.Verdict == policy.Allow {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.input += request.Command
		g.input = g.input[strings.LastIndexByte(g.input, '\n')+1:]
	}
	return decision
}

// AdmitScript decides about a line that Berth is to run in dir for a repository, a pipeline or a model.
func (g *Gate) AdmitScript(ctx context.Context, line, dir string) policy.Decision {
	return g.decide(ctx, g.judge(policy.Shell(line, dir)))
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
	clear(g.hosts)
	g.mu.Unlock()

	decision := g.rules.Decide(request, place)
	// A line that arrives in pieces is still that line.
	if request.Effect == policy.SendsInput && begun != "" && request.Command != "" && decision.Verdict != policy.Deny {
		whole := policy.Request{Tool: request.Tool, Effect: request.Effect, Command: begun + request.Command}
		if d := g.rules.Decide(whole, place); d.Verdict != policy.Allow {
			request, decision = whole, d
		}
	}
	q := question{Request: Request{Command: request.String(), Reason: decision.Reason}, verdict: decision.Verdict, by: decision.By}
	if decision.Verdict != policy.Ask {
		return q
	}
	q.Where = g.where(request, place)
	q.Setting = "command_allowlist"
	q.Always = g.rules.Narrow(request, place)
	q.grants = digests(q.Always...)
	if len(q.Always) == 0 {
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
	case request.Effect == policy.SendsInput:
		return sandbox + ", as input to a background command"
	case request.Effect != policy.RunsCommand:
		return sandbox + ", in " + place.Workspace
	case dir == "":
		return sandbox + ", in " + place.Dir
	case path.IsAbs(dir) || strings.HasPrefix(dir+"/", "~/"):
		return sandbox + ", in " + dir
	default:
		return sandbox + ", in " + path.Join(place.Workspace, dir)
	}
}

// digests returns a hash of each text, so that a grant is stored without the words of its command.
func digests(texts ...string) (sums []string) {
	for _, text := range texts {
		sums = append(sums, fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))))
	}
	return sums
}

// decide turns the policy's decision into a final one, and stores it unless it is a plain allow.
func (g *Gate) decide(ctx context.Context, q question) policy.Decision {
	if q.verdict == policy.Allow && q.by == "" {
		return policy.Decision{Verdict: policy.Allow, Reason: q.Reason}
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

// Open reopens a gate that has been closed.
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
