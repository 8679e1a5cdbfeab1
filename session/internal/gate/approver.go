package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/activity"
	"github.com/berth/berth/session/internal/ledger"
)

// An Approver gets the answers to one session's questions, and stores each decision with that session.
// The gate of the session's check shares it.
type Approver struct {
	queue   *Queue
	options Options
	// asking lets one question wait at a time.
	asking turnstile
}

// Options say whom an [Approver] serves.
type Options struct {
	Ledger   *ledger.Ledger
	Activity *activity.Monitor
	// Parent is the approver of the session above. Above has the ids of all sessions above, the nearest first.
	Parent *Approver
	Above  []string
	// Attended says that a person is at the terminal. ByUser says that the turn runs that person's own command.
	Attended, ByUser bool
	Subagent         bool
	// OnWait is called when a question has begun to wait.
	OnWait func()
}

// NewApprover returns an approver that puts its questions into the queue.
func (q *Queue) NewApprover(options Options) *Approver {
	a := &Approver{queue: q, options: options, asking: newTurnstile()}
	if options.Parent != nil && a.atTerminal() { // attempts share the terminal
		a.asking = options.Parent.asking
	}
	return a
}

func (a *Approver) atTerminal() bool {
	return a.options.Attended && !a.options.ByUser && a.queue.Prompt != nil
}

// A question is a request with the policy's decision on it.
type question struct {
	Request
	decision policy.Decision
	// grants are what an answer for the whole session adds to the record.
	grants []string
}

// byInterruption is in [agent.Approval] of a question that was withdrawn.
const byInterruption = "interruption"

func (a *Approver) decide(ctx context.Context, q question) policy.Decision {
	event := agent.Approval{Command: q.Command, Decision: q.decision.Verdict, By: q.decision.By, Reason: q.decision.Reason}
	if event.Decision == policy.Ask {
		event = a.resolve(ctx, q)
	}
	if err := a.options.Ledger.Save(event); err != nil {
		return deny(err.Error())
	}
	return policy.Decision{Verdict: event.Decision, Reason: event.Reason, By: event.By}
}

// resolve finds who answers a question, and returns the answer as an event.
func (a *Approver) resolve(ctx context.Context, q question) agent.Approval {
	allowed := func(by string, scope Scope) agent.Approval {
		return agent.Approval{Command: q.Command, Decision: policy.Allow, By: by, Reason: q.decision.Reason, Scope: string(scope)}
	}
	denied := func(by, reason string) agent.Approval {
		return agent.Approval{Command: q.Command, Decision: policy.Deny, By: by, Reason: reason}
	}
	why := q.decision.Reason

	const setting = "delegation.subagent_auto_approve"
	if mode := a.queue.Settings.Delegation.SubagentAutoApprove; a.options.Subagent && mode == "true" {
		return allowed(setting, "")
	} else if a.options.Subagent && mode != "queue" {
		return denied(setting, "needs approval, which a subagent does not get: "+why)
	}
	granted := a.options.Ledger.Record().Granted
	if !slices.ContainsFunc(q.grants, func(grant string) bool { return !slices.Contains(granted, grant) }) {
		event := allowed("user", ForSession)
		event.Earlier = true
		return event
	}

	answer, err := a.ask(ctx, q)
	switch {
	case errors.Is(err, errNobody):
		return denied("unattended", "needs approval and nobody is there to ask: "+why)
	case errors.Is(err, errNoAnswer):
		return denied("timeout", "needs approval and no answer came in time: "+why)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return denied(byInterruption, "needs approval and was stopped before an answer came: "+why)
	case err != nil:
		return denied("error", fmt.Sprintf("needs approval and the question failed (%v): %s", err, why))
	case !answer.Allow && answer.Message != "":
		return denied("user", "the user said no: "+answer.Message)
	case !answer.Allow:
		return denied("user", "the user said no; "+why)
	}
	if answer.Scope == ForSession || answer.Scope == Always {
		a.options.Ledger.Edit(func(r *store.Session) { r.Granted = slices.Concat(r.Granted, q.grants) })
	}
	return allowed("user", answer.Scope)
}

var (
	errNobody   = errors.New("nobody is there to ask")
	errNoAnswer = errors.New("no answer came in time")
)

// ask keeps a question in the queue until it has an answer, from the terminal or from another process.
func (a *Approver) ask(ctx context.Context, q question) (answer Answer, err error) {
	o, queue := a.options, a.queue
	if !a.atTerminal() && !o.Subagent && queue.Settings.Approvals.Unattended != "queue" {
		return answer, errNobody
	}
	done := o.Activity.WaitForOthers()
	defer done()
	leave, err := a.asking.enter(ctx)
	if err != nil {
		return answer, err
	}
	defer leave()

	request, record := a.complete(q), o.Ledger.Record()
	stored := request
	stored.Command = queue.Book.Mask.Text(request.Command)
	stored.Reason = queue.Book.Mask.Text(request.Reason)
	number, err := queue.Book.Store.Enqueue(&record, stored)
	if err != nil {
		return answer, err
	}
	defer queue.Book.Store.Dequeue(&record) //nolint:errcheck // the session's next turn removes what is left
	request.ID = strconv.FormatInt(number, 10)
	if err := o.Ledger.Save(agent.ApprovalRequested{ID: request.ID, Command: stored.Command, Reason: stored.Reason, Queued: !a.atTerminal()}); err != nil {
		return answer, err
	}
	o.OnWait()

	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if a.atTerminal() {
		withdraw := queue.promptInBackground(waiting, request, stop)
		defer withdraw()
	}
	return queue.awaitAnswer(waiting, number)
}

// complete adds to a question what a person in another process needs to answer it.
func (a *Approver) complete(q question) Request {
	request := q.Request
	request.Session = a.options.Ledger.ID()
	request.Above = a.options.Above
	request.Reason = q.decision.Reason
	request.Created = time.Now().UTC()
	request.File = a.queue.Settings.File()
	if slices.ContainsFunc(request.Always, a.queue.Book.Mask.HasSecret) {
		request.Always = nil // a secret stays out of the settings
	}
	return request
}
