package worktree

import (
	"cmp"
	"context"
	"io"

	"github.com/berth/berth/internal/git"
)

// Account is a session's work, up to its last checkpoint. The patch, the review
// and each way of landing compare the same two trees as the account does.
type Account struct {
	// Base is the commit that the work sits on. A rebase moves it.
	Base string
	// Committed is the commit below the uncommitted changes that the session began with, or has synced. Without those, it is Base.
	Committed string
	// Changed is the session's own work.
	Changed []git.Changed
	// BeganWith is the user's uncommitted changes, which a merge commits too.
	BeganWith []git.Changed
}

// Account returns what the session has changed.
func (w *Worktree) Account(ctx context.Context) (Account, error) {
	bases := w.line.Bases
	account := Account{Base: bases.Work.Commit, Committed: bases.Committed.Commit}
	from, to, err := w.timeline.result(ctx)
	if err != nil {
		return account, err
	}
	if account.Changed, err = w.repo.ChangedFiles(ctx, from, to); err != nil {
		return account, err
	}
	account.BeganWith, err = w.repo.ChangedFiles(ctx, bases.LandsAfter().Tree, bases.Work.Tree)
	return account, err
}

// Span returns the two trees that the account compares.
func (w *Worktree) Span(ctx context.Context) (from, to string, err error) {
	return w.timeline.result(ctx)
}

// HasCommits reports whether the session's head has commits of its own.
func (w *Worktree) HasCommits() bool {
	return w.line.Head != w.line.Start && w.line.Head != w.line.Bases.Work
}

// Diff writes the session's work as a patch that `git apply` takes, or as a stat.
func (w *Worktree) Diff(ctx context.Context, out io.Writer, stat bool) error {
	from, to, err := w.timeline.result(ctx)
	if err != nil {
		return err
	}
	return w.DiffCheckpoints(ctx, out, from, to, stat)
}

// DiffCheckpoints writes the changes between two checkpoints as a patch that `git apply` takes, or as a stat.
func (w *Worktree) DiffCheckpoints(ctx context.Context, out io.Writer, from, to string, stat bool) error {
	if stat {
		return w.repo.Diff(ctx, out, "--stat", from, to)
	}
	return w.repo.Diff(ctx, out, "--binary", from, to)
}

// Paths returns those of the last checkpoint's files that a sandbox has, in order.
func (w *Worktree) Paths() ([]string, error) {
	visible, err := w.view.Visible(cmp.Or(w.timeline.last.Tree, w.line.Start.Tree))
	if err != nil {
		return nil, err
	}
	files, err := w.objects.ListFiles(visible)
	return files.Paths(), err
}
