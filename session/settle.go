package session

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
)

// pollInterval is how often to look for what another process may have done, such as an answer or a stop.
const pollInterval = 100 * time.Millisecond

// question is a request with the policy's decision.
type question struct {
	Request
	decision policy.Decision
	// grants are what an answer for the whole session adds to the record.
	grants []string
}

// settle turns a decision into a final one, and stores any but a plain allow.
func (g *gate) settle(ctx context.Context, q question) policy.Decision {
	if q.decision.Verdict == policy.Allow && q.decision.By == "" {
		return q.decision
	}
	ctx, leave, ok := g.enter(ctx)
	if !ok {
		return policy.Decision{Verdict: policy.Deny, Reason: "the turn has ended"}
	}
	defer leave()
	event := agent.Approval{Command: q.Command, Decision: q.decision.Verdict, By: q.decision.By, Reason: q.decision.Reason}
	if event.Decision == policy.Ask {
		g.resolve(ctx, q, &event)
	}
	if err := g.turn.owner().save(event); err != nil {
		return policy.Decision{Verdict: policy.Deny, Reason: err.Error()}
	}
	return policy.Decision{Verdict: event.Decision, Reason: event.Reason, By: event.By}
}

// resolve finds who answers a question, and puts the answer into its event.
func (g *gate) resolve(ctx context.Context, q question, event *agent.Approval) {
	t := g.turn.owner()
	if mode := t.client.config.Delegation.SubagentAutoApprove; t.role() == store.Subagent && mode != "queue" {
		event.Decision, event.By = policy.Allow, "delegation.subagent_auto_approve"
		if mode != "true" {
			event.Decision, event.Reason = policy.Deny, "needs approval, which a subagent does not get: "+event.Reason
		}
		return
	}
	granted := t.snapshot().Granted
	if !slices.ContainsFunc(q.grants, func(grant string) bool { return !slices.Contains(granted, grant) }) {
		event.Decision, event.By, event.Scope = policy.Allow, "user", string(ForSession)
		event.Earlier = true
		return
	}
	answer, err := g.wait(ctx, q)
	event.Decision, event.By = policy.Deny, "user"
	switch {
	case errors.Is(err, errNobody):
		event.By, event.Reason = "unattended", "needs approval and nobody is there to ask: "+event.Reason
	case errors.Is(err, errNoAnswer):
		event.By, event.Reason = "timeout", "needs approval and no answer came in time: "+event.Reason
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		event.By, event.Reason = "interruption", "needs approval and was stopped before an answer came: "+event.Reason
	case err != nil:
		event.By, event.Reason = "error", fmt.Sprintf("needs approval and the question failed (%v): %s", err, event.Reason)
	case !answer.Allow && answer.Message != "":
		event.Reason = "the user said no: " + answer.Message
	case !answer.Allow:
		event.Reason = "the user said no; " + event.Reason
	default:
		event.Decision, event.Scope = policy.Allow, string(answer.Scope)
		if answer.Scope == ForSession || answer.Scope == Always {
			t.grant(q.grants)
		}
	}
}

func (s *session) grant(grants []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record.Granted = slices.Concat(s.record.Granted, grants)
}

var (
	errNobody   = errors.New("nobody is there to ask")
	errNoAnswer = errors.New("no answer came in time")
)

// wait stores a question until it has an answer, from the terminal or from another process.
func (g *gate) wait(ctx context.Context, q question) (answer Answer, err error) {
	t, c := g.turn.owner(), g.turn.client
	attended := t.start.Attended && c.approve != nil && !t.byUser
	if !attended && t.role() != store.Subagent && c.config.Approvals.Unattended != "queue" {
		return answer, errNobody
	}
	defer t.activity.waitForOthers()()
	asking := t.gate.asking
	if attended { // attempts share the terminal
		asking = t.root().gate.asking
	}
	leave, err := asking.enter(ctx)
	if err != nil {
		return answer, err
	}
	defer leave()

	record := t.snapshot()
	request := q.Request
	request.Session, request.Reason, request.Created = t.id, q.decision.Reason, time.Now().UTC()
	request.File = c.sources.File
	for above := t; above.start.order != nil; {
		above = above.start.order.parent
		request.Above = append(request.Above, above.id)
	}
	if slices.ContainsFunc(request.Always, func(rule string) bool { return c.mask.text(rule) != rule }) {
		request.Always = nil // a secret stays out of the settings
	}
	stored := request
	stored.Command, stored.Reason = c.mask.text(request.Command), c.mask.text(request.Reason)
	number, err := c.store.Enqueue(&record, stored)
	if err != nil {
		return answer, err
	}
	defer c.store.Dequeue(&record) //nolint:errcheck // the session's next turn removes what is left
	request.ID = strconv.FormatInt(number, 10)
	if err := t.save(agent.ApprovalRequested{ID: request.ID, Command: stored.Command, Reason: stored.Reason, Queued: !attended}); err != nil {
		return answer, err
	}

	t.noticeWaiting()
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if attended {
		defer c.prompt(waiting, request, stop)()
	}
	return c.awaitAnswer(waiting, number)
}

// prompt asks at the terminal, beside the wait for the stored answer, which it ends if it gets none.
func (c *Client) prompt(ctx context.Context, request Request, fail context.CancelCauseFunc) (end func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopClock := func() bool { return false }
	if limit := c.config.Approvals.Timeout; limit > 0 {
		stopClock = time.AfterFunc(limit, func() { fail(errNoAnswer) }).Stop
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		answer, err := c.approve(ctx, request)
		if err == nil {
			err = c.answer(request, answer)
		}
		if err != nil {
			fail(err)
		}
	}()
	return func() {
		stopClock()
		cancel()
		<-done
	}
}

// awaitAnswer gives up only once no answer can come any more, so that none is accepted and then lost.
func (c *Client) awaitAnswer(ctx context.Context, number int64) (answer Answer, err error) {
	for {
		if found, err := c.store.Answered(number, &answer); found || err != nil {
			return answer, err
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			if withdrawn, err := c.store.Answer(number, Answer{}); withdrawn || err != nil {
				return Answer{}, context.Cause(ctx)
			}
			_, err := c.store.Answered(number, &answer)
			return answer, err
		}
	}
}
