// Package children starts sessions below a turn and brings their work back. It has
// the subagents that a model delegates to, the resolver of conflicts, and the drivers for attempts and for pipelines.
package children

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// spawn runs the agent as a subagent, to its end.
func (a Agent) spawn(ctx context.Context, env *drive.Env, spec drive.ChildSpec) (*drive.Child, error) {
	spec.Role = store.Subagent
	spec.Task = env.Mask(spec.Task)
	return env.Children.Spawn(ctx, spec, a.Driver(drive.Task))
}

// A batch is the tasks of one call of delegate_task, which all start from the same files.
type batch struct {
	parent Agent
	env    *drive.Env
	fork   worktree.Fork
	// merging is held while a child's work is brought into the parent's sandbox.
	merging sync.Mutex
}

// delegate has a child do each task, and brings their work into the sandbox.
func (a Agent) delegate(ctx context.Context, env *drive.Env, tasks []delegate.Task) (reports []delegate.Report, err error) {
	if _, err := env.Box.Ready(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(env.Journal.Settle(), env.Box.Checkpoint(worktree.Work)); err != nil {
		return nil, err
	}
	b := &batch{parent: a, env: env}
	if b.fork, err = env.Session.Files.Fork(ctx); err != nil {
		return nil, err
	}
	done := env.Activity.WaitForOthers()
	defer done()
	reports = make([]delegate.Report, len(tasks))
	env.Family.Slots.Each(ctx, env.Family.Spec.Slot, len(tasks), func(i int, slot *delegate.Slot, err error) {
		if err == nil {
			reports[i], err = b.do(ctx, tasks[i], slot)
		}
		if err != nil && ctx.Err() == nil {
			env.Ledger().Notify("a subagent has not started: " + hint.OneLine(err))
		}
		if err != nil {
			reports[i] = delegate.Report{StopReason: "not_started", Error: hint.OneLine(err), Check: notChecked}
		}
		reports[i].Task = i + 1
	})
	return reports, nil
}

// do has a child do a task. It fails only if no child has started.
func (b *batch) do(ctx context.Context, task delegate.Task, slot *delegate.Slot) (delegate.Report, error) {
	env := b.env
	if err := b.admit(task); err != nil {
		return delegate.Report{}, err
	}
	spec := drive.ChildSpec{
		Task: task.Message(), Base: b.fork.Base, Exact: b.fork.Checkpoint.Tree, Backend: env.Settings.Delegation.Backend,
		Toolsets: task.Toolsets, ToolLimits: env.Family.Spec.ToolLimits, Slot: slot,
	}
	if strings.TrimSpace(task.Verify) != "" {
		spec.Check = env.Book.Mask.Script([]string{task.Verify}, false)
	}
	subagent, err := b.parent.forChild("", "")
	if err != nil {
		return delegate.Report{}, err
	}
	child, err := subagent.spawn(ctx, env, spec)
	if err != nil {
		return delegate.Report{}, err
	}
	report := newReport(env.Book, child.Record())
	if env.Gate.Planning() {
		return b.dropWork(ctx, child.Session, report), nil
	}
	b.bringBack(ctx, child.Session, &report)
	finished := finishedEvent(child.Record(), report.Merged)
	finished.Conflicts = report.Conflicts
	env.Cleaner.Release(context.WithoutCancel(ctx), child.Session, report.Merged)
	_ = env.Ledger().Save(finished) // the call's result is stored next, and reports a failure
	return report, nil
}

// dropWork ends a child that was started for a plan. Only its answer comes back.
func (b *batch) dropWork(ctx context.Context, child *work.Session, report delegate.Report) delegate.Report {
	report.Work = "The user has asked for a plan, so any changes of its have been thrown away."
	report.Changed = []string{}
	report.LeftOut = nil
	child.Ledger.Edit(func(r *store.Session) {
		r.Changed = nil
		r.LeftOut = nil
	})
	finished := finishedEvent(child.Record(), false)
	b.env.Cleaner.Reject(context.WithoutCancel(ctx), child)
	_ = b.env.Ledger().Save(finished) // the call's result is stored next, and reports a failure
	return report
}

// admit counts a task against the limit on subagents, and validates its toolsets.
func (b *batch) admit(task delegate.Task) error {
	env := b.env
	catalog, own := env.Toolsets(), env.Record().Toolsets
	if err := catalog.Check(task.Toolsets); err != nil {
		return err
	}
	if most := env.Settings.ToolLoopGuardrails.LoopCaps.MaxSubagents; env.Family.Spawned.Add(1) > int64(most) && most > 0 {
		return fmt.Errorf("the limit of %d subagents in all has been reached", most)
	}
	if len(task.Toolsets) > 0 && toolset.IsNone(catalog.ForChild(own, task.Toolsets)) {
		return fmt.Errorf("none of the toolsets %q is one of yours, which are %s", task.Toolsets, strings.Join(catalog.Offered(own), ", "))
	}
	return nil
}

// bringBack merges the work of a child that has completed, and offers any other work to be read. It notes what it has done in the report.
func (b *batch) bringBack(ctx context.Context, child *work.Session, report *delegate.Report) {
	env, record := b.env, child.Record()
	completed := record.StopReason == string(agent.Completed)
	if len(record.Changed) == 0 {
		report.Merged = completed
		report.Work = "It changed no files."
		if len(report.LeftOut) > 0 {
			report.Work = "All of its work is left out. That is kept for the user, and your files do not have it."
		}
		return
	}
	b.merging.Lock()
	defer b.merging.Unlock()
	sandbox, err := env.Box.Ready(ctx)
	if completed && err == nil {
		// A background command may have changed the parent's files meanwhile.
		if err = env.Box.Checkpoint(worktree.Work); err == nil {
			err = env.Session.Files.Absorb(context.WithoutCancel(ctx), sandbox.Workspace(), b.fork, child.Files)
		}
		if err == nil {
			report.Merged = true
			return
		}
	}
	why := "it did not complete"
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		why = "it conflicts with changes that your files already have"
		report.Conflicts = conflict.Paths
	} else if completed {
		why = hint.OneLine(err)
	}
	if ctx.Err() != nil { // a later turn may want to read the work
		sandbox = env.Box.Live()
	}
	report.Branch = worktree.BranchName(record.ID)
	report.Work = fmt.Sprintf("Not merged, since %s. %s", why, offer(context.WithoutCancel(ctx), env, sandbox, child))
}

// settleOrphans is [dialogue.Driver.SettleOrphans]. The sandbox is up by now.
func settleOrphans(ctx context.Context, env *drive.Env) (news string) {
	parent := env.Record()
	// If the children cannot be listed, they can still be discarded by hand.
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

// settleOrphan saves the work of a child whose process has died, and ends that child. It returns what the parent's model must hear.
func settleOrphan(ctx context.Context, env *drive.Env, orphan *work.Session) (news string) {
	if cleanup.HoldsNoWork(orphan.Record()) {
		env.Cleaner.RemoveHelper(ctx, orphan)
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
