package gate_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/activity"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/sessiontest"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

// These tests only judge commands. The gate has no sandbox that could run one.
type pretendSandbox struct{}

func (pretendSandbox) Place() policy.Place {
	return policy.Place{Confined: true, Paths: policy.Paths{Workspace: "/workspace", Dir: "/workspace", Home: "/home/me"}}
}

func (pretendSandbox) String() string { return "a sandbox" }

type fixture struct {
	*gate.Gate
	t      *testing.T
	world  *sessiontest.World
	ledger *ledger.Ledger
	// waits hears of each question that has begun to wait.
	waits chan struct{}
}

// open returns a gate that asks about "deploy" and denies "publish".
func open(t *testing.T, options gate.Options, set ...string) *fixture {
	w := sessiontest.New(t, append(set, `approvals.ask=["deploy*"]`, `approvals.deny=["publish*"]`)...)
	l, err := w.Book.Draft(store.Session{State: store.Running}, func(string) bool { return false })
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, l.Close()) })
	expect.NoError(t, l.Create())

	f := &fixture{t: t, world: w, ledger: l, waits: make(chan struct{}, 10)}
	options.Ledger = l
	options.Activity = activity.New()
	options.OnWait = func() { f.waits <- struct{}{} }
	f.Gate = gate.New(w.Queue, pretendSandbox{}, options)
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) answerWith(answer gate.Answer) {
	f.world.Queue.Prompt = func(context.Context, gate.Request) (gate.Answer, error) { return answer, nil }
}

func (f *fixture) admit(line string) policy.Decision { return f.AdmitScript(f.t.Context(), line, "") }

// enqueue returns the request for a line once it waits, and a channel for its decision.
func (f *fixture) enqueue(line string) (gate.Request, <-chan policy.Decision) {
	decided := make(chan policy.Decision, 1)
	go func() { decided <- f.admit(line) }()
	select {
	case <-f.waits:
	case decision := <-decided:
		f.t.Fatalf("%s did not wait: %+v", line, decision)
	}
	requests, err := f.world.Queue.Waiting()
	expect.NoError(f.t, err)
	return requests[0], decided
}

func TestWithNobodyThereAQuestionIsADenial(t *testing.T) {
	t.Parallel()
	f := open(t, gate.Options{})
	expect.Equal(t, "a plain command", f.admit("ls").Verdict, policy.Allow)
	expect.Equal(t, "a denied command", f.admit("publish it").Verdict, policy.Deny)
	asked := f.admit("deploy it")
	expect.Equal(t, "a question", asked.Verdict, policy.Deny)
	expect.Equal(t, "by", asked.By, ledger.ByUnattended)

	stored, err := ledger.Events[agent.Approval](f.world.Book, f.ledger.Record())
	expect.NoError(t, err)
	expect.Equal(t, "stored decisions, which leave out a plain allow", len(stored), 2)
	expect.Equal(t, "denials in the record", len(f.ledger.Record().Denied), 2)
}

func TestHowLongAnAnswerHolds(t *testing.T) {
	t.Parallel()
	for scope, questions := range map[gate.Scope]int{gate.Once: 2, gate.ForSession: 1} {
		f := open(t, gate.Options{Attended: true})
		f.answerWith(gate.Answer{Allow: true, Scope: scope})
		expect.Equal(t, "the first time", f.admit("deploy it").Verdict, policy.Allow)
		expect.Equal(t, "the second time", f.admit("deploy it").Verdict, policy.Allow)
		expect.Equal(t, "questions with the scope "+string(scope), len(f.waits), questions)
		expect.Lacks(t, fmt.Sprint(f.ledger.Record().Granted), "deploy")

		f.answerWith(gate.Answer{Message: "not that"})
		expect.Equal(t, "another command", f.admit("deploy that").Reason, "the user said no: not that")
	}
}

func TestASubagentIsNeverAskedAboutUnlessTheSettingsSaySo(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string]policy.Verdict{"false": policy.Deny, "true": policy.Allow} {
		f := open(t, gate.Options{Subagent: true}, "delegation.subagent_auto_approve="+mode)
		expect.Equal(t, "a question with "+mode, f.admit("deploy it").Verdict, want)
		expect.Equal(t, "a denied command with "+mode, f.admit("publish it").Verdict, policy.Deny)
	}
}

func TestAQueuedRequestWaitsForOneAnswer(t *testing.T) {
	t.Parallel()
	f := open(t, gate.Options{}, "approvals.unattended=queue")
	request, decided := f.enqueue("deploy " + sessiontest.Secret)
	expect.Lacks(t, fmt.Sprint(request), sessiontest.Secret)
	expect.Equal(t, "where", request.Where, "a sandbox, in /workspace")
	expect.Equal(t, "the state", f.world.Book.Current(f.ledger.Record()).State, store.Waiting)

	queue := f.world.Queue
	_, err := queue.Answer(t.Context(), request.ID, gate.Answer{Allow: true, Scope: gate.Always})
	sessiontest.Mistake(t, err, "no narrow rule")
	_, err = queue.Answer(t.Context(), request.ID, gate.Answer{Allow: true, Scope: "forever"})
	sessiontest.Mistake(t, err, `no scope "forever"`)
	_, err = queue.Answer(t.Context(), request.ID, gate.Answer{Allow: true})
	expect.NoError(t, err)
	_, err = queue.Answer(t.Context(), request.ID, gate.Answer{})
	sessiontest.Mistake(t, err, "is waiting")
	expect.Equal(t, "the decision", (<-decided).Verdict, policy.Allow)
}

func TestClosingWithdrawsAQuestion(t *testing.T) {
	t.Parallel()
	f := open(t, gate.Options{}, "approvals.unattended=queue")
	request, decided := f.enqueue("deploy it")
	f.Close()
	expect.Contains(t, (<-decided).Reason, "stopped before an answer came")
	_, err := f.world.Queue.Answer(t.Context(), request.ID, gate.Answer{Allow: true})
	sessiontest.Mistake(t, err, "is waiting")
	expect.Equal(t, "a later question", f.admit("deploy it").Reason, "the turn has ended")
}

func TestInputInPiecesIsJudgedAsOneLine(t *testing.T) {
	t.Parallel()
	f := open(t, gate.Options{})
	send := func(text string) policy.Verdict {
		request := policy.Request{Tool: "process", Effect: policy.SendsInput, Command: text}
		return f.Admit(t.Context(), request, func() error { return nil }).Verdict
	}
	expect.Equal(t, "the first piece", send("pub"), policy.Allow)
	expect.Equal(t, "the second piece", send("lish it\n"), policy.Deny)
}

var unlisted = policy.Decision{Verdict: policy.Ask, Reason: "it is not listed"}

func TestOneAnswerServesACommandsConnections(t *testing.T) {
	t.Parallel()
	f := open(t, gate.Options{Attended: true})
	f.answerWith(gate.Answer{})
	for range 3 {
		expect.Equal(t, "the connection", f.AdmitHost(t.Context(), "host.invalid:443", unlisted).Verdict, policy.Deny)
	}
	expect.Equal(t, "questions", len(f.waits), 1)
	expect.Equal(t, "refusals", strings.Count(f.TakeRefusals(), "A connection was refused"), 1)
	expect.Equal(t, "refusals, again", f.TakeRefusals(), "")

	f.admit("ls")
	f.answerWith(gate.Answer{Allow: true})
	expect.Equal(t, "the next command's", f.AdmitHost(t.Context(), "host.invalid:443", unlisted).Verdict, policy.Allow)
}

func TestTurningQuestionsOffDoesNotOpenTheNetwork(t *testing.T) {
	t.Parallel()
	f := open(t, gate.Options{Attended: true}, "approvals.mode=off")
	f.answerWith(gate.Answer{Allow: true})
	expect.Equal(t, "the connection", f.AdmitHost(t.Context(), "host.invalid:443", unlisted).Verdict, policy.Deny)
}

func TestEachUploadIsAskedAboutUnlessTheSessionMayUpload(t *testing.T) {
	t.Parallel()
	f := open(t, gate.Options{Attended: true})
	upload := func(target string) policy.Verdict {
		return f.AdmitUpload(t.Context(), target, "PUT https://"+target+"/a", unlisted).Verdict
	}
	f.answerWith(gate.Answer{Allow: true, Scope: gate.ForSession})
	expect.Equal(t, "a connection", f.AdmitHost(t.Context(), "a.invalid:443", unlisted).Verdict, policy.Allow)
	f.answerWith(gate.Answer{Allow: true})
	expect.Equal(t, "an upload", upload("a.invalid:443"), policy.Allow)
	f.answerWith(gate.Answer{Allow: true, Scope: gate.ForSession})
	expect.Equal(t, "the second", upload("a.invalid:443"), policy.Allow)
	f.answerWith(gate.Answer{})
	expect.Equal(t, "the third", upload("a.invalid:443"), policy.Allow)
	for range 2 {
		expect.Equal(t, "one to another registry", upload("b.invalid:443"), policy.Deny)
	}
	expect.Equal(t, "questions", len(f.waits), 4)
	expect.Contains(t, f.TakeRefusals(), "An upload (PUT https://b.invalid:443/a) was refused: the user said no")
}

func TestPlanModeRefusesAllThatLasts(t *testing.T) {
	t.Parallel()
	f := open(t, gate.Options{})
	f.SetPlanning(true)
	for _, effect := range []policy.Effect{policy.WritesPath, policy.SavesMemory, policy.SavesSkill} {
		decision := f.Admit(t.Context(), policy.Request{Tool: "tool", Effect: effect}, func() error { return nil })
		expect.Equal(t, string(effect), decision.Verdict, policy.Deny)
	}
}
