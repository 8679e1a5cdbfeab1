package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/ledger"
)

// An approver gets the answers to one session's questions, and stores each decision with that session.
type approver struct {
	Options
	queue *Queue
	// asking lets one question wait at a time.
	asking *semaphore.Weighted
	// planning says that the user has asked for a plan, and no change.
	planning atomic.Bool
}

func (a *approver) atTerminal() bool { return a.Attended && !a.ByUser && a.queue.Prompt != nil }

// A question is a request with the policy's verdict on it. The request's Reason is the policy's reason.
type question struct {
	Request
	verdict policy.Verdict
	// by names the rule or the setting that has given the verdict. It is empty for a plain allow.
	by string
	// grants are what an answer for the whole session adds to the record.
	grants []string
}

// byInterruption is the value of By in [agent.Approval] for a question that was withdrawn before its answer.
const byInterruption = "interruption"

// decide gets the final decision on a question, and stores it. A decision that cannot be stored is a denial.
func (a *approver) decide(ctx context.Context, q question) policy.Decision {
	event := agent.Approval{Command: q.Command, Decision: q.verdict, By: q.by, Reason: q.Reason}
	if event.Decision == policy.Ask {
		event = a.resolve(ctx, q)
	}
	if err := a.Ledger.Save(event); err != nil {
		return deny(err.Error())
	}
	return policy.Decision{Verdict: event.Decision, Reason: event.Reason, By: event.By}
}

// resolve finds who answers a question, and returns the answer as an event.
func (a *approver) resolve(ctx context.Context, q question) agent.Approval {
	allowed := func(by string, scope Scope) agent.Approval {
		return agent.Approval{Command: q.Command, Decision: policy.Allow, By: by, Reason: q.Reason, Scope: string(scope)}
	}
	denied := func(by, reason string) agent.Approval {
		return agent.Approval{Command: q.Command, Decision: policy.Deny, By: by, Reason: reason}
	}

	const setting = "delegation.subagent_auto_approve"
	if mode := a.queue.Settings.Delegation.SubagentAutoApprove; a.Subagent && mode == "true" {
		return allowed(setting, "")
	} else if a.Subagent && mode != "queue" {
		return denied(setting, "needs approval, which a subagent does not get: "+q.Reason)
	}
	granted := a.Ledger.Record().Granted
	if !slices.ContainsFunc(q.grants, func(grant string) bool { return !slices.Contains(granted, grant) }) {
		event := allowed("user", ForSession)
		event.Earlier = true
		return event
	}
	if !a.atTerminal() && !a.Subagent && a.queue.Settings.Approvals.Unattended != "queue" {
		return denied(ledger.ByUnattended, "needs approval and nobody is there to ask: "+q.Reason)
	}

	answer, err := a.ask(ctx, q.Request)
	switch {
	case errors.Is(err, errNoAnswer):
		return denied("timeout", "needs approval and no answer came in time: "+q.Reason)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return denied(byInterruption, "needs approval and was stopped before an answer came: "+q.Reason)
	case err != nil:
		return denied("error", fmt.Sprintf("needs approval and the question failed (%v): %s", err, q.Reason))
	case !answer.Allow && answer.Message != "":
		return denied("user", "the user said no: "+answer.Message)
	case !answer.Allow:
		return denied("user", "the user said no; "+q.Reason)
	}
	if answer.Scope == ForSession || answer.Scope == Always {
		a.Ledger.Edit(func(r *store.Session) { r.Granted = slices.Concat(r.Granted, q.grants) })
	}
	return allowed("user", answer.Scope)
}

var errNoAnswer = errors.New("no answer came in time")

// ask keeps a request in the queue until it has an answer, from the terminal or from another process.
func (a *approver) ask(ctx context.Context, request Request) (answer Answer, err error) {
	queue := a.queue
	done := a.Activity.WaitForOthers()
	defer done()
	if err := a.asking.Acquire(ctx, 1); err != nil {
		return answer, err
	}
	defer a.asking.Release(1)

	record := a.Ledger.Record()
	request.Session = record.ID
	request.Above = a.Above
	request.Created = awake.Now().UTC()
	request.File = queue.Settings.File()
	if slices.ContainsFunc(request.Always, queue.Book.Mask.HasSecret) {
		request.Always = nil // a secret stays out of the settings
	}
	stored := request
	stored.Command = queue.Book.Mask.Text(request.Command)
	stored.Reason = queue.Book.Mask.Text(request.Reason)
	number, err := queue.Book.Store.Enqueue(&record, stored)
	if err != nil {
		return answer, err
	}
	defer queue.Book.Store.Dequeue(&record) //nolint:errcheck // the session's next turn removes what is left
	request.ID = strconv.FormatInt(number, 10)
	if err := a.Ledger.Save(agent.ApprovalRequested{ID: request.ID, Command: stored.Command, Reason: stored.Reason, Queued: !a.atTerminal()}); err != nil {
		return answer, err
	}
	if a.OnWait != nil {
		a.OnWait()
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if a.atTerminal() {
		if limit := queue.Settings.Approvals.Timeout; limit > 0 {
			timer := awake.AfterFunc(limit, func() { giveUp(errNoAnswer) })
			defer timer.Stop()
		}
		if err := queue.prompt(ctx, request); err != nil {
			giveUp(err)
		}
	}
	return queue.awaitAnswer(ctx, number)
}
