package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/pipeline"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// stepRunner is the [pipeline.Runner] of a turn. Its states of the files are commits.
type stepRunner struct {
	turn  *turn
	start worktree.Base
	// earlier has the results of earlier turns, by the digest of their job.
	earlier map[string]pipeline.Result
	joining sync.Mutex
}

// stepError is a job that did not complete.
type stepError struct {
	reason     agent.StopReason
	rule, text string
}

func (e *stepError) Error() string { return e.text }

func (t *turn) newStepRunner() (*stepRunner, error) {
	ctx := context.WithoutCancel(t.ctx)
	if err := errors.Join(t.files.Begin(ctx, t.files.Folder()), t.catchUp(ctx)); err != nil {
		return nil, err
	}
	p := t.record.Pipeline
	if p.Start == "" {
		fork, err := t.files.Fork(ctx)
		if p.Start = fork.Base.Commit; err == nil {
			err = errors.Join(t.files.Keep(ctx, p.Start), t.save())
		}
		if err != nil {
			return nil, err
		}
	}
	r := &stepRunner{turn: t, start: baseOf(t.record)}
	if p.Start != t.record.Base {
		r.start = worktree.Base{Commit: p.Start, Snapshot: t.record.InPlace}
	}
	return r, r.recall(ctx)
}

// recall finds the jobs that have finished, and discards what the others have left, since they start afresh.
func (r *stepRunner) recall(ctx context.Context) error {
	t, c := r.turn, r.turn.client
	finished, err := c.finishedChildren(&t.record)
	if err != nil {
		return err
	}
	r.earlier = map[string]pipeline.Result{}
	children, err := c.store.Children(t.id)
	for _, child := range children {
		if e := finished[child.ID]; e.Commit != "" {
			r.earlier[e.Job] = pipeline.Result{Answer: r.answerOf(child), Files: e.Commit}
		} else if child.Role == store.Checker || child.Step != "" {
			r.remove(ctx, child, Discarded)
		}
	}
	return err
}

func (r *stepRunner) remove(ctx context.Context, child store.Session, state State) {
	if len(child.LeftOut) > 0 { // which only the user may discard
		return
	}
	if _, err := r.turn.client.removeTree(ctx, child, state, true); err != nil {
		r.turn.notify(inOneLine(err))
	}
}

// tidy removes the finished steps whose work the result has. Any other keeps its branch.
func (r *stepRunner) tidy(result string) error {
	t, ctx := r.turn, context.WithoutCancel(r.turn.ctx)
	finished, err := t.client.finishedChildren(&t.record)
	if err != nil {
		return err
	}
	children, err := t.client.store.Children(t.id)
	for _, child := range children {
		if commit := finished[child.ID].Commit; commit != "" && !child.Removed && t.repo.Includes(ctx, result, commit) {
			r.remove(ctx, child, Merged)
		}
	}
	return err
}

func (r *stepRunner) answerOf(child store.Session) string {
	if most := r.turn.client.config.Delegation.MaxSummaryChars; most > 0 && child.Role == store.Subagent {
		return delegate.Cut(child.Answer, most)
	}
	return child.Answer
}

func (r *stepRunner) Do(ctx context.Context, job pipeline.Job) (pipeline.Result, error) {
	t := r.turn
	if job.Files == r.start.Commit {
		job.Files = ""
	}
	encoded, _ := json.Marshal(job) // it has only strings and numbers
	digest := fmt.Sprintf("%.16x", sha256.Sum256(encoded))
	if result, ok := r.earlier[digest]; ok {
		return result, nil
	}
	slot, err := t.slots.Take(ctx)
	if err != nil {
		return pipeline.Result{}, err
	}
	defer slot.Free()
	child, err := r.runJob(ctx, job, slot)
	if err != nil {
		return pipeline.Result{}, &stepError{reason: agent.SandboxError, text: err.Error()}
	}
	ctx = context.WithoutCancel(ctx)
	if child.record.StopReason != string(agent.Completed) {
		child.dismiss(ctx, false)
		return pipeline.Result{}, errors.Join(child.stepError(), t.save(child.farewell(false)))
	}
	// Once its event is stored, the step is finished.
	finished := child.farewell(len(child.record.Changed) == 0)
	finished.Job, finished.Commit = digest, child.record.Head
	if err = t.files.Keep(ctx, finished.Commit); err == nil {
		err = t.save(finished)
	}
	if finished.Merged || err != nil {
		child.dismiss(ctx, err == nil)
	} else if err := r.closeStep(ctx, child); err != nil {
		t.notify(inOneLine(err))
	}
	return pipeline.Result{Answer: r.answerOf(child.record), Files: finished.Commit}, err
}

// closeStep lets go of a finished step. Its sandbox stays only if that may hold left-out work.
func (r *stepRunner) closeStep(ctx context.Context, child *turn) error {
	if err := child.close(); err != nil || len(child.record.LeftOut) > 0 {
		return err
	}
	return r.turn.client.destroySandboxes(ctx, child.record, map[string]error{})
}

// runJob returns a child that has ended.
func (r *stepRunner) runJob(ctx context.Context, job pipeline.Job, slot *delegate.Slot) (*turn, error) {
	t, c := r.turn, r.turn.client
	o := &order{
		parent: t, role: store.Subagent, base: r.start, backend: cmp.Or(job.Backend, c.config.Delegation.Backend), check: c.mask.script(job.Verify, false),
		maxTurns: job.MaxTurns, toolLimits: job.ToolLimits, step: job.Step, item: job.Item, slot: slot,
	}
	if job.Toolsets != nil {
		o.toolsets = orNone(job.Toolsets)
	}
	if job.Files != "" {
		o.base = worktree.Base{Commit: job.Files}
	}
	if job.Run == "" {
		return t.runSubagent(ctx, job.Task, job.Model, o)
	}
	o.role = store.Command
	script := c.mask.script([]string{job.Run}, false)
	child, err := c.begin(ctx, "Run "+script.Lines[0], choice{}, Start{order: o})
	if err != nil {
		return nil, err
	}
	_ = child.end(child.runCommand(script)) // its record has the error
	return child, nil
}

func (t *turn) stepError() error {
	r := t.record
	e := &stepError{reason: agent.StopReason(r.StopReason), text: r.Error}
	if r.Error == "" {
		e.rule, e.text = r.StopDetail, strings.TrimSuffix(r.StopReason+": "+r.StopDetail, ": ")
	}
	if len(r.Changed) > 0 && !strings.Contains(e.text, "\nhint: ") {
		e.text += fmt.Sprintf("\nhint: `berth diff %s` shows the step's work, and `berth log %[1]s` what it did", r.ID)
	} else if !strings.Contains(e.text, "\nhint: ") {
		e.text += fmt.Sprintf("\nhint: `berth log %s` shows what the step did", r.ID)
	}
	return e
}

func (r *stepRunner) Merge(ctx context.Context, ours, theirs string) (string, error) {
	r.joining.Lock()
	defer r.joining.Unlock()
	commit, err := r.turn.files.Join(context.WithoutCancel(ctx), ours, theirs)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		return "", fmt.Errorf("they conflict in %s\nhint: give them different files, or put them in steps that need each other", strings.Join(conflict.Paths, ", "))
	}
	return commit, err
}

func (r *stepRunner) Report(step *pipeline.Step, state pipeline.State, why error) {
	event := agent.Step{Step: step.ID, State: string(state)}
	if why != nil {
		event.Reason, _, _ = strings.Cut(why.Error(), "\n")
	}
	_ = r.turn.save(event) // the end of the turn reports a failure
}
