// Package hooks runs the user's pre-commit and commit-msg hooks on a session's work.
// They run in a new sandbox whose HEAD is the session's base, and in which all the work is staged.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/worktree"
)

// The hooks that Berth runs, in their order.
const (
	preCommit = "pre-commit"
	commitMsg = "commit-msg"
)

// mostMessages bounds how many of the newest commits go to commit-msg.
const mostMessages = 100

// A Runner runs the hooks of one turn, each time that the model has answered.
type Runner struct {
	// HasNewFiles, if set, says whether the model has changed files since the user's message. Without new files or commits, no hook runs.
	HasNewFiles func() bool

	env *drive.Env
	// accepted has the messages that commit-msg has passed or written, which it is not given again.
	accepted map[string]bool
	// unable has the hooks that cannot run in the sandbox. The user hears of each once.
	unable map[string]bool
}

// NewRunner returns nil for a session whose work does not become commits of the user's as it is.
func NewRunner(env *drive.Env) *Runner {
	r := env.Record()
	handsBackFiles := r.Role == store.Resolver || r.Role == store.Subagent && r.Step == ""
	if handsBackFiles || r.Location() != store.InWorktree || r.Private {
		return nil
	}
	return &Runner{env: env, accepted: map[string]bool{}, unable: map[string]bool{}}
}

// Run returns the verdict of each hook that has run, and keeps the failures as the session's flags.
// What the hooks change in files and messages becomes part of the work.
func (h *Runner) Run(ctx context.Context, answer string) ([]agent.Hook, error) {
	installed, err := h.find(ctx)
	if err != nil {
		return nil, err
	}
	var verdicts []agent.Hook
	if len(installed) > 0 {
		if err := command.Collect(ctx, h.env); err != nil {
			return nil, err
		}
		if h.HasNewFiles != nil && !h.HasNewFiles() && h.env.Session.Files.Head() == h.env.Record().Head {
			return nil, nil
		}
		h.Postpone() // in case the hooks fail, or never end
		if verdicts, err = h.runOnWork(ctx, installed, answer); err != nil {
			return nil, fmt.Errorf("cannot run your git hooks: %w", err)
		}
	}
	h.env.Ledger().Edit(func(r *store.Session) {
		// A hook that has failed before is not excused by being unable to run now.
		r.FailedHooks = slices.DeleteFunc(slices.Clone(r.FailedHooks), func(flag store.Flag) bool { return !h.unable[flag.Path] })
		for _, verdict := range verdicts {
			if !verdict.Passed {
				r.FailedHooks = append(r.FailedHooks, store.Flag{Path: verdict.Name, Reason: fmt.Sprintf("the hook has failed; `berth log %s` has its output", r.ID)})
			}
		}
		if !hasFailure(verdicts) && !h.unable[commitMsg] {
			r.MessagesDueAfter = ""
		}
	})
	return verdicts, nil
}

// Postpone leaves the messages of the commits that are not published yet to the next run of the hooks, which may be in a later turn.
func (h *Runner) Postpone() {
	h.env.Ledger().Edit(func(r *store.Session) { r.MessagesDueAfter = cmp.Or(r.MessagesDueAfter, r.Head, r.Base) })
}

func hasFailure(verdicts []agent.Hook) bool {
	return slices.ContainsFunc(verdicts, func(verdict agent.Hook) bool { return !verdict.Passed })
}

// find returns the user's hooks that may be able to run.
func (h *Runner) find(ctx context.Context) ([]hook, error) {
	env := h.env
	if !env.Settings.Verify.Hooks {
		return nil, nil
	}
	installed, err := findInstalled(ctx, env.Session.Repo, env.Record().Base, env.Book.Mask.HasSecret)
	onHost := !env.Record().Confined && !env.Site.Layout.Container && !env.Site.Layout.Remote
	installed = slices.DeleteFunc(installed, func(hook hook) bool {
		switch {
		case !env.Record().Worked:
		case onHost:
			h.giveUp(hook.name, "commands are not confined here, and Berth runs no hook on your machine")
		case hook.obstacle != "":
			h.giveUp(hook.name, hook.obstacle)
		}
		return onHost || hook.obstacle != "" || h.unable[hook.name]
	})
	return installed, err
}

func (h *Runner) giveUp(name, why string) {
	if !h.unable[name] {
		h.unable[name] = true
		h.env.Ledger().Notify(fmt.Sprintf("your %s hook cannot run in the sandbox, so it has not seen this work: %s", name, h.env.Mask(why)))
	}
}

func (h *Runner) runOnWork(ctx context.Context, installed []hook, answer string) ([]agent.Hook, error) {
	env := h.env
	j, err := h.newJob(ctx, installed, answer)
	if err != nil || len(j.changed) == 0 {
		return nil, err
	}
	spec := drive.ChildSpec{Role: store.Checker, Task: "Run the hooks on " + env.Session.ID(), Base: j.fork.Base, Exact: j.fork.Checkpoint.Tree}
	child, err := env.Children.Spawn(ctx, spec, j)
	if err != nil {
		return nil, err
	}
	defer env.Cleaner.Forget(context.WithoutCancel(ctx), child.Session)
	if child.Err != nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), child.Err)
	}
	for _, hook := range installed {
		if why := j.obstacles[hook.name]; why != "" {
			h.giveUp(hook.name, why)
		}
	}
	// Rewording would commit the files that pre-commit has refused, and change the ids by which the model is told of commits.
	if hasFailure(j.verdicts) {
		clear(j.reworded)
	}
	return j.verdicts, h.takeChanges(ctx, j, child)
}

// newJob describes the work as it is in the last checkpoint.
func (h *Runner) newJob(ctx context.Context, installed []hook, answer string) (*job, error) {
	s, r := h.env.Session, h.env.Record()
	j := &job{hooks: installed, branch: worktree.BranchName(r.ID), accepted: h.accepted, obstacles: map[string]string{}, reworded: map[string]string{}}
	j.word = func(paths []string) string { return s.Message(summary.Commit{Answer: answer}, paths) }
	var err error
	if j.fork, err = s.Files.Fork(ctx); err != nil {
		return nil, err
	}
	j.base = s.Files.Messages().Base()
	result, err := s.Repo.Objects.Revision(j.fork.Base.Commit)
	if err != nil {
		return nil, err
	}
	if j.changed, err = s.Repo.Objects.Diff(j.base.Tree, result.Tree); err != nil {
		return nil, err
	}
	if j.uncommitted, err = s.Files.Messages().Uncommitted(ctx); err != nil {
		return nil, err
	}
	j.messages, err = s.Files.Messages().After(ctx, r.MessagesDueAfter, r.MergedHead)
	j.messages = j.messages[max(0, len(j.messages)-mostMessages):]
	return j, err
}

// takeChanges brings what the hooks have changed into the session and its sandbox.
func (h *Runner) takeChanges(ctx context.Context, j *job, child *drive.Child) error {
	if len(j.rewritten) == 0 && len(j.reworded) == 0 {
		return nil
	}
	env, files := h.env, h.env.Session.Files
	sandbox, err := env.Box.Ready(ctx)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	// In a chat, a background command may have changed files meanwhile.
	if err := env.Box.Checkpoint(worktree.Work); err != nil {
		return err
	}
	if len(j.rewritten) > 0 {
		if err := files.Absorb(ctx, sandbox.Workspace(), j.fork, child.Files); errors.Is(err, git.ErrConflict) {
			env.Ledger().Notify("the changes of your pre-commit hook are left out: " + hint.OneLine(err))
			return nil
		} else if err != nil {
			return err
		}
	}
	if len(j.reworded) == 0 {
		return nil
	}
	if err := files.Messages().Reword(ctx, j.reworded); err != nil {
		return err
	}
	for _, message := range j.reworded {
		h.accepted[message] = true
	}
	return env.Box.Refill(ctx)
}
