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
	for _, record := range below {
		if State(record.State) != Running || record.Removed {
			continue
		}
		child, err := t.client.takeRecord(ctx, record)
		if err != nil {
			continue
		}
		orphan := &turn{session: child}
		if record.Role == store.Checker {
			orphan.forget(ctx)
			continue
		}
		if err := errors.Join(child.salvage(ctx), child.catchUp(ctx), orphan.conclude(agent.Outcome{Reason: agent.Interrupted})); err != nil {
			t.notify("cannot take in the work of " + child.id + ": " + inOneLine(errors.Join(err, child.close())))
			continue
		}
		if record.Parent == t.id {
			_ = t.save(orphan.farewell(false)) // the next step reports a failure
			if len(child.record.Changed) > 0 {
				news += fmt.Sprintf(" The subagent for %q was cut short, and not merged. %s", record.Title, t.offer(ctx, t.box, child))
			}
		}
		orphan.dismiss(ctx, false)
	}
	return news
}
