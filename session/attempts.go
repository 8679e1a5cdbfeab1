package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
)

const maxAttempts = 100

func (s Start) checkAttempts(inPlace bool) error {
	switch {
	case s.Attempts < 0 || s.Attempts > maxAttempts:
		return usage("--attempts is %d\nhint: give a number from 1 to %d", s.Attempts, maxAttempts)
	case s.Attempts <= 1:
	case s.Resume != "":
		return usage("attempts are new sessions, so they cannot resume one\nhint: --from berth/ID starts them from its work")
	case inPlace:
		return usage("with worktree: false, attempts would overwrite each other's files\nhint: add --worktree")
	case len(s.Publish) > 0:
		return usage("attempts cannot share a published port\nhint: drop --publish")
	}
	return nil
}

// contest runs attempts side by side, as the children of a session without a
// sandbox. The first to pass its check then takes that one's place.
func (c *Client) contest(ctx context.Context, task string, chosen choice, start Start) (Info, error) {
	start.lead = func(t *turn) error {
		t.record.Role = store.Contest
		return nil
	}
	t, err := c.begin(ctx, task, chosen, start)
	if err != nil {
		return Info{}, err
	}
	if t.failure != nil {
		return t.finish(agent.Outcome{})
	}
	t.noteAddresses(task)
	var (
		all   sync.WaitGroup
		mu    sync.Mutex
		ended []agent.Outcome // in the order of their ends
	)
	winner := ""
	for range start.Attempts {
		all.Go(func() {
			info, err := t.attempt()
			mu.Lock()
			defer mu.Unlock()
			outcome := agent.Outcome{Reason: agent.SandboxError, Err: err}
			if info.StopReason != nil {
				outcome.Reason, outcome.Rule = *info.StopReason, *cmp.Or(info.StopDetail, new(""))
			}
			if ended = append(ended, outcome); outcome.Reason == agent.Completed && info.Verify != nil && info.Verify.Passed {
				winner = cmp.Or(winner, info.Session)
			}
		})
	}
	all.Wait()
	return t.finish(t.judge(winner, ended))
}

func (t *turn) attempt() (Info, error) {
	r := t.snapshot()
	o := &order{parent: t, role: store.Attempt, base: baseOf(r), check: r.Check}
	child, err := t.client.begin(t.ctx, t.task, t.chosen.afresh(), Start{Attended: t.start.Attended, order: o})
	if err != nil {
		t.notify("an attempt did not start: " + inOneLine(err))
		return Info{}, err
	}
	info, err := child.finish(child.converse())
	return info, errors.Join(err, t.save(child.farewell(false)))
}

// judge returns how the contest has ended.
func (t *turn) judge(winner string, ended []agent.Outcome) agent.Outcome {
	some := func(reason agent.StopReason) bool {
		return slices.ContainsFunc(ended, func(o agent.Outcome) bool { return o.Reason == reason })
	}
	switch {
	case winner != "":
		if err := t.client.store.Promote(winner, t.id); err != nil {
			return agent.Outcome{Reason: agent.SandboxError, Err: err}
		}
		t.record.Winner = winner
		return agent.Outcome{Reason: agent.Completed}
	case t.interrupted():
		return agent.Outcome{Reason: agent.Interrupted}
	case some(agent.VerifyFailed):
		t.record.Verified = &store.Verified{Attempts: len(ended)}
		return agent.Outcome{Reason: agent.VerifyFailed, Rule: fmt.Sprintf("none of %d attempts has passed", len(ended))}
	case some(agent.Completed):
		return agent.Outcome{Reason: agent.Completed}
	}
	return ended[0]
}

// requireOwnWork refuses a contest that has picked no attempt.
func requireOwnWork(record store.Session) error {
	if record.Role != store.Contest {
		return nil
	}
	return usage("the session %s has no work of its own, and has picked none of its attempts\nhint: name one of them; `berth show %[1]s` lists them", record.ID)
}
