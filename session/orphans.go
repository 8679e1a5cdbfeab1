package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
)

// settleOrphans ends the children that a crash has cut short, and returns what
// the model must know of their work. The sandbox has its files by now.
func (t *turn) settleOrphans(ctx context.Context) (news string) {
	below, _ := t.client.descendants(t.id) // they can still be discarded by hand
	record := t.snapshot()
	finished, _ := t.client.finishedChildren(&record)
	for _, r := range below {
		_, accounted := finished[r.ID]
		if r.Removed || State(r.State) != Running && (accounted || r.Parent != t.id || r.Role != store.Subagent || r.Step != "") {
			continue
		}
		if child, err := t.client.takeRecord(ctx, r); err == nil {
			news += t.settleOrphan(ctx, &turn{session: child})
		}
	}
	return news
}

func (t *turn) settleOrphan(ctx context.Context, orphan *turn) (news string) {
	r := &orphan.record
	if r.Role == store.Checker {
		orphan.forget(ctx)
		return ""
	}
	if State(r.State) == Crashed {
		if err := errors.Join(orphan.salvage(ctx), orphan.catchUp(ctx), orphan.conclude(agent.Outcome{Reason: agent.Interrupted})); err != nil {
			t.notify("cannot take in the work of " + r.ID + ": " + inOneLine(errors.Join(err, orphan.close())))
			return ""
		}
	}
	merged := r.Parent == t.id && r.StopReason == string(agent.Completed) && t.files.Holds(orphan.files)
	if r.Parent == t.id {
		_ = t.save(orphan.farewell(merged)) // the next step reports a failure
	}
	if r.Parent == t.id && !merged && len(r.Changed) > 0 {
		news = fmt.Sprintf(" The subagent for %q was cut short, and not merged. %s", r.Title, t.offer(ctx, t.box, orphan.session))
	}
	orphan.dismiss(ctx, merged)
	return news
}

// finishedChildren returns the events that say so, by child.
func (c *Client) finishedChildren(r *store.Session) (map[string]agent.ChildFinished, error) {
	events, _, err := store.Events[agent.ChildFinished](c.store, r, agent.ChildFinished{}.Type(), 0, -1)
	finished := map[string]agent.ChildFinished{}
	for _, e := range events {
		finished[e.Child] = e
	}
	return finished, err
}
