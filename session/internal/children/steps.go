package children

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/pipeline"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// stepRunner is the [pipeline.Runner] of a turn. Each state of the files is a commit.
type stepRunner struct {
	env *drive.Env
	// agentFor returns the agent of a step, or of the conflict at a step.
	agentFor func(pipeline.Settings) (Agent, error)
	start    worktree.Base
	// earlier has the results of earlier turns, by the digest of their job.
	earlier map[string]pipeline.Result
	joining sync.Mutex
}

// A stepError is a job that did not complete.
type stepError struct {
	reason agent.StopReason
	rule   string
	// cause has no more than the text and the hints of the child's error, so that a child's mistake does not count as the user's.
	cause error
}

func (e *stepError) Error() string { return e.cause.Error() }
func (e *stepError) Unwrap() error { return e.cause }

func newStepRunner(ctx context.Context, env *drive.Env, p *Pipeline) (*stepRunner, error) {
	s := env.Session
	if err := errors.Join(s.Files.Begin(ctx, s.Files.Folder()), s.CatchUp(ctx)); err != nil {
		return nil, err
	}
	if s.Record().Pipeline.Start == "" {
		fork, err := s.Files.Fork(ctx)
		if err != nil {
			return nil, err
		}
		editPipeline(env, func(stored *store.Pipeline) { stored.Start = fork.Base.Commit })
		if err := errors.Join(s.Files.Pipeline().Keep(ctx, fork.Base.Commit), s.Ledger.Save()); err != nil {
			return nil, err
		}
	}
	record := s.Record()
	r := &stepRunner{env: env, agentFor: p.agentFor, start: work.BaseOf(record)}
	if start := record.Pipeline.Start; start != record.Base {
		r.start = worktree.Base{Commit: start, Snapshot: record.Location() == store.InCheckout}
	}
	return r, r.findEarlierResults(ctx)
}

// eachChild visits the session's children, each with the event of its end if it has one.
func (r *stepRunner) eachChild(visit func(child store.Session, finished agent.ChildFinished)) error {
	record := r.env.Record()
	finished, err := r.env.Book.FinishedChildren(record)
	if err != nil {
		return err
	}
	below, err := r.env.Book.Store.Children(record.ID)
	for _, child := range below {
		visit(child, finished[child.ID])
	}
	return err
}

// findEarlierResults finds the jobs that have finished, and discards what the other jobs have left, since those start afresh.
func (r *stepRunner) findEarlierResults(ctx context.Context) error {
	r.earlier = map[string]pipeline.Result{}
	return r.eachChild(func(child store.Session, finished agent.ChildFinished) {
		if finished.Commit != "" {
			r.earlier[finished.Job] = pipeline.Result{Answer: r.answerOf(child), Files: finished.Commit}
		} else if cleanup.HoldsNoWork(child) || child.Step != "" {
			r.remove(ctx, child, store.Discarded)
		}
	})
}

// removeJoined removes the finished steps whose work the result has. Any other step keeps its branch.
func (r *stepRunner) removeJoined(ctx context.Context, result string) error {
	return r.eachChild(func(child store.Session, finished agent.ChildFinished) {
		if finished.Commit != "" && !child.Removed && r.env.Session.Repo.Descends(ctx, result, finished.Commit) {
			r.remove(ctx, child, store.Merged)
		}
	})
}

func (r *stepRunner) remove(ctx context.Context, child store.Session, state store.State) {
	if len(child.LeftOut) > 0 { // only the user may discard left-out work
		return
	}
	if _, err := r.env.Cleaner.RemoveChild(ctx, child, state); err != nil {
		r.env.Ledger().Notify(hint.OneLine(err))
	}
}

func (r *stepRunner) answerOf(child store.Session) string {
	if most := r.env.Settings.Delegation.MaxSummaryChars; most > 0 && child.Role == store.Subagent {
		return delegate.Cut(child.Answer, most)
	}
	return child.Answer
}

func (r *stepRunner) Do(ctx context.Context, job pipeline.Job) (pipeline.Result, error) {
	env := r.env
	if job.Files == r.start.Commit {
		job.Files = ""
	}
	encoded, _ := json.Marshal(job) // it has only strings and numbers
	digest := fmt.Sprintf("%.16x", sha256.Sum256(encoded))
	if result, ok := r.earlier[digest]; ok {
		return result, nil
	}
	slot, err := env.Family.Slots.Take(ctx)
	if err != nil {
		return pipeline.Result{}, err
	}
	defer slot.Free()
	child, err := r.spawn(ctx, job, slot)
	if err != nil {
		return pipeline.Result{}, &stepError{reason: agent.SandboxError, cause: hint.Flatten(err)}
	}
	ctx = context.WithoutCancel(ctx)
	if child.Record().StopReason != string(agent.Completed) {
		env.Cleaner.Release(ctx, child.Session, false)
		return pipeline.Result{}, errors.Join(newStepError(child), env.Ledger().Save(finishedEvent(child.Record(), false)))
	}
	return r.saveFinished(ctx, child.Session, digest)
}

// saveFinished stores the event that makes a step count as finished, and closes its session.
func (r *stepRunner) saveFinished(ctx context.Context, child *work.Session, digest string) (pipeline.Result, error) {
	env, record := r.env, child.Record()
	finished := finishedEvent(record, len(record.Changed) == 0)
	finished.Job = digest
	finished.Commit = record.Head
	err := env.Session.Files.Pipeline().Keep(ctx, finished.Commit)
	if err == nil {
		env.Ledger().Edit(func(r *store.Session) {
			r.FailedHooks = slices.Concat(r.FailedHooks, record.FailedHooks)
			if record.MessagesDueAfter != "" {
				r.MessagesDueAfter = r.Base
			}
		})
		err = env.Ledger().Save(finished)
	}
	result := pipeline.Result{Answer: r.answerOf(record), Files: finished.Commit}
	if finished.Merged || err != nil {
		env.Cleaner.Release(ctx, child, err == nil)
		return result, err
	}
	// The step's branch stays until its work is joined. Its sandbox stays only if that may hold left-out work.
	if err = child.Close(); err == nil && len(record.LeftOut) == 0 {
		err = env.Cleaner.DestroySandboxes(ctx, record)
	}
	if err != nil {
		env.Ledger().Notify(hint.OneLine(err))
	}
	return result, nil
}

// spawn runs a job in a child, and returns the child once it has ended.
func (r *stepRunner) spawn(ctx context.Context, job pipeline.Job, slot *delegate.Slot) (*drive.Child, error) {
	env, mask := r.env, r.env.Book.Mask
	spec := drive.ChildSpec{
		Task: job.Task, Base: r.start, Backend: cmp.Or(backends.Name(job.Backend), env.Settings.Delegation.Backend), Check: mask.Script(job.Verify, false),
		MaxTurns: job.MaxTurns, ToolLimits: job.ToolLimits, Step: job.Step, Item: job.Item, Slot: slot,
	}
	if job.Toolsets != nil {
		spec.Toolsets = toolset.OrNone(job.Toolsets)
	}
	if job.Files != "" {
		spec.Base = worktree.Base{Commit: job.Files}
	}
	if job.Run == "" {
		a, err := r.agentFor(job.Settings)
		if err != nil {
			return nil, err
		}
		return a.spawn(ctx, env, spec)
	}
	script := mask.Script([]string{job.Run}, false)
	spec.Role = store.Command
	spec.Task = "Run " + script.Lines[0]
	return env.Children.Spawn(ctx, spec, command.Step{Script: script})
}

func newStepError(child *drive.Child) error {
	r := child.Record()
	e := &stepError{reason: agent.StopReason(r.StopReason)}
	cause := hint.Flat{Text: r.Error, Lines: hint.All(child.Err)}
	if r.Error == "" {
		e.rule = r.StopDetail
		cause = hint.Flat{Text: strings.TrimSuffix(r.StopReason+": "+r.StopDetail, ": ")}
	}
	if len(r.Changed) > 0 {
		e.cause = hint.For(cause).Default("`berth diff %s` shows the step's work, and `berth log %[1]s` what it did", r.ID)
	} else {
		e.cause = hint.For(cause).Default("`berth log %s` shows what the step did", r.ID)
	}
	return e
}

func (r *stepRunner) Merge(ctx context.Context, ours, theirs string, resolver *pipeline.Step) (string, error) {
	r.joining.Lock()
	defer r.joining.Unlock()
	var resolve git.Resolver
	if resolver != nil && ctx.Err() == nil {
		resolve = func(conflict *git.Conflict) (string, error) {
			tree, err := r.resolve(ctx, conflict, resolver)
			if err != nil { // flattened, a missing model does not count as a mistake in the request
				err = fmt.Errorf("they conflict in %s, which is not resolved: %w", NamePaths(conflict.Paths()), hint.Flatten(err))
			}
			return tree, err
		}
	}
	commit, err := r.env.Session.Files.Pipeline().Join(context.WithoutCancel(ctx), ours, theirs, resolve)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return "", hint.Errorf("they conflict in %s", strings.Join(conflict.Paths, ", ")).
			Hint("give them different files, or put them in steps that need each other")
	}
	return commit, err
}

// resolve has a conflict resolved with the model, the backend and the tools of a step.
func (r *stepRunner) resolve(ctx context.Context, conflict *git.Conflict, step *pipeline.Step) (tree string, err error) {
	a, err := r.agentFor(step.Settings)
	if err != nil {
		return "", err
	}
	slot, err := r.env.Family.Slots.Take(ctx)
	if err != nil {
		return "", err
	}
	defer slot.Free()
	spec := drive.ChildSpec{Backend: cmp.Or(backends.Name(step.Backend), r.env.Settings.Delegation.Backend)}
	if step.Toolsets != nil {
		spec.Toolsets = toolset.OrNone(step.Toolsets)
	}
	brief := Brief{
		Ours: "the work of a pipeline so far", Theirs: "work that the pipeline has done at the same time",
		Background: "The pipeline joins them at its step " + step.ID + ". The messages in `git log` say what each side was for.",
	}
	return a.Resolve(ctx, r.env, conflict, brief, spec)
}

func (r *stepRunner) Report(step *pipeline.Step, state pipeline.State, why error) {
	event := agent.Step{Step: step.ID, State: string(state), Needs: step.Needs}
	if why != nil {
		event.Reason, _, _ = strings.Cut(why.Error(), "\n")
	}
	_ = r.env.Ledger().Save(event) // the end of the turn reports a failure
}
