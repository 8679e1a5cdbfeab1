package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// subagents serves a turn's calls of delegate_task.
type subagents struct {
	turn    *turn
	journal *journal
	sandbox *toolSandbox

	// merging is held while a child's work is brought to the turn's sandbox.
	merging sync.Mutex
	fork    worktree.Fork
}

func (t *turn) mayDelegate() bool {
	return t.hasCheckpoints && t.depth < t.client.config.Delegation.MaxSpawnDepth
}

// run has a child do each task, from the files as they are now.
func (s *subagents) run(ctx context.Context, tasks []delegate.Task) (reports []delegate.Report, err error) {
	t := s.turn
	if _, err := s.sandbox.ready(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(s.journal.Settle(), t.checkpoint(worktree.Work)); err != nil {
		return nil, err
	}
	if s.fork, err = t.files.Fork(ctx); err != nil {
		return nil, err
	}
	defer t.activity.waitForOthers()()
	var own *delegate.Slot
	if o := t.start.order; o != nil {
		own = o.slot
	}
	reports = make([]delegate.Report, len(tasks))
	t.slots.Each(ctx, own, len(tasks), func(i int, slot *delegate.Slot, err error) {
		if err == nil {
			reports[i], err = s.one(ctx, tasks[i], slot)
		}
		if err != nil && ctx.Err() == nil {
			t.notify("a subagent has not started: " + inOneLine(err))
		}
		if err != nil {
			reports[i] = delegate.Report{StopReason: "not_started", Error: inOneLine(err), Check: notChecked}
		}
		reports[i].Task = i + 1
	})
	return reports, nil
}

// one fails only if no child has started.
func (s *subagents) one(ctx context.Context, task delegate.Task, slot *delegate.Slot) (delegate.Report, error) {
	t, c := s.turn, s.turn.client
	o := &order{parent: t, role: store.Subagent, base: s.fork.Base, exact: s.fork.Checkpoint, backend: c.config.Delegation.Backend, toolsets: task.Toolsets, slot: slot}
	if own := t.start.order; own != nil {
		o.toolLimits = own.toolLimits
	}
	if err := c.checkToolsets(task.Toolsets); err != nil {
		return delegate.Report{}, err
	}
	if most := c.config.ToolLoopGuardrails.LoopCaps.MaxSubagents; t.spawned.Add(1) > int64(most) && most > 0 {
		return delegate.Report{}, fmt.Errorf("the limit of %d subagents in all has been reached", most)
	}
	if own := c.toolsets(t.snapshot().Toolsets); len(task.Toolsets) > 0 && slices.Equal(t.toolsetsFor(task.Toolsets), noToolsets) {
		return delegate.Report{}, fmt.Errorf("none of the toolsets %q is one of yours, which are %s", task.Toolsets, strings.Join(own, ", "))
	}
	if strings.TrimSpace(task.Verify) != "" {
		o.check = c.mask.script([]string{task.Verify}, false)
	}
	child, err := t.runSubagent(ctx, task.Message(), "", o)
	if err != nil {
		return delegate.Report{}, err
	}
	report := child.report()
	s.bringBack(ctx, child, &report)
	finished := child.farewell(report.Merged)
	finished.Conflicts = report.Conflicts
	child.dismiss(context.WithoutCancel(ctx), report.Merged)
	_ = t.save(finished) // the call's result is stored next, and reports a failure
	return report, nil
}

// runSubagent returns a child that has ended, for the caller to dismiss.
func (t *turn) runSubagent(ctx context.Context, task, modelName string, o *order) (*turn, error) {
	chosen, err := t.chosen.forChild(modelName)
	if err != nil {
		return nil, err
	}
	child, err := t.client.begin(ctx, t.client.mask.text(task), chosen, Start{order: o})
	if err != nil {
		return nil, err
	}
	_ = child.end(child.converse()) // its record has the error
	return child, nil
}

const notChecked = "not run"

// report returns what Berth has seen of a child.
func (t *turn) report() delegate.Report {
	r := t.record
	report := delegate.Report{Session: r.ID, StopReason: r.StopReason, Error: r.Error, Summary: r.Answer, Check: notChecked}
	if r.StopDetail != "" && r.Error == "" && r.StopReason != string(agent.VerifyFailed) {
		report.Error = "stopped by " + r.StopDetail
	}
	for _, file := range r.Changed {
		report.Changed = append(report.Changed, file.Status+" "+file.Path)
	}
	for _, item := range t.client.describeTree(context.WithoutCancel(t.ctx), r).LeftOut {
		report.LeftOut = append(report.LeftOut, item.Path+": "+item.Reason)
	}
	for _, denial := range r.Denied {
		report.Denied = append(report.Denied, denial.Command)
	}
	if r.Verified != nil && r.Verified.Passed {
		report.Check = "passed"
	} else if r.Verified != nil {
		report.Check = fmt.Sprintf("FAILED: %s\n%s", t.lastCheck.Command, t.lastCheck.Output)
	}
	return report
}

// bringBack merges the work of a child that has completed, and offers any other to be read.
func (s *subagents) bringBack(ctx context.Context, child *turn, report *delegate.Report) {
	completed := child.record.StopReason == string(agent.Completed)
	if len(child.record.Changed) == 0 {
		report.Merged, report.Work = completed, "It changed no files."
		if len(report.LeftOut) > 0 {
			report.Work = "All of its work is left out. That is kept for the user, and your files do not have it."
		}
		return
	}
	s.merging.Lock()
	defer s.merging.Unlock()
	why := "it did not complete"
	box, err := s.sandbox.ready(ctx)
	if own := s.turn.box; ctx.Err() != nil && own != nil && !own.Lost() { // a later turn may want to read it
		box = own
	}
	if completed && err == nil {
		t := s.turn
		// A background command may have changed the files meanwhile.
		if err = t.checkpoint(worktree.Work); err == nil {
			err = t.files.Absorb(context.WithoutCancel(ctx), box.Workspace(), s.fork, child.files)
		}
		if report.Merged = err == nil; report.Merged {
			return
		}
	}
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		why, report.Conflicts = "it conflicts with changes that your files already have", conflict.Paths
	} else if completed {
		why = inOneLine(err)
	}
	report.Branch = worktree.BranchName(child.id)
	report.Work = fmt.Sprintf("Not merged, since %s. %s", why, s.turn.offer(context.WithoutCancel(ctx), box, child.session))
}
