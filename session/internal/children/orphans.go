package children

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/work"
)

// SettleOrphans implements [native.Subagents]. The sandbox is up by now.
func (Agents) SettleOrphans(ctx context.Context, env *drive.Env) (news string) {
	parent := env.Record()
	// If these cannot be read, the children can still be discarded by hand.
	below, _ := env.Book.Descendants(parent.ID)
	finished, _ := env.Book.FinishedChildren(parent)
	for _, r := range below {
		_, reported := finished[r.ID]
		unreported := !reported && r.Parent == parent.ID && r.Role == store.Subagent && r.Step == ""
		if r.Removed || r.State != store.Running && !unreported {
			continue
		}
		if orphan, err := env.Cleaner.Opener.TryTake(ctx, r); err == nil {
			news += settleOrphan(ctx, env, orphan)
		}
	}
	return news
}

func settleOrphan(ctx context.Context, env *drive.Env, orphan *work.Session) (news string) {
	if orphan.Record().Role == store.Checker {
		env.Cleaner.Forget(ctx, orphan)
		return ""
	}
	if orphan.Record().State == store.Crashed {
		err := errors.Join(
			box.Salvage(ctx, env.Cleaner.Planner, orphan),
			orphan.CatchUp(ctx),
			orphan.Ledger.Conclude(agent.Outcome{Reason: agent.Interrupted}, nil),
		)
		if err != nil {
			env.Ledger().Notify("cannot take in the work of " + orphan.ID() + ": " + hint.OneLine(errors.Join(err, orphan.Close())))
			return ""
		}
	}
	merged := false
	if r := orphan.Record(); r.Parent == env.Session.ID() {
		merged = r.StopReason == string(agent.Completed) && env.Session.Files.Holds(orphan.Files)
		_ = env.Ledger().Save(finishedEvent(r, merged)) // the next step reports a failure
		if !merged && len(r.Changed) > 0 {
			news = fmt.Sprintf(" The subagent for %q was cut short, and not merged. %s", r.Title, offer(ctx, env, env.Box.Live(), orphan))
		}
	}
	env.Cleaner.Release(ctx, orphan, merged)
	return news
}
