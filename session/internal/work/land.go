package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/worktree"
	"github.com/berth/berth/worktree/land"
)

// A Landing is a way to bring a session's work into the user's checkout.
type Landing int

// The ways of landing.
const (
	// Merge brings the session's commits onto the current branch.
	Merge Landing = iota
	// Squash makes one commit of them.
	Squash
	// Apply changes the files, and commits nothing.
	Apply
)

// Land brings the session's work into the checkout at the user's folder, all or nothing.
func (s *Session) Land(ctx context.Context, way Landing) (landed land.Result, err error) {
	into, err := s.destination(ctx)
	if err != nil {
		return landed, err
	}
	defer into.Close()
	if err := s.CatchUp(ctx); err != nil {
		return landed, err
	}
	// The flags depend on the checkout's filters and hooks, which may have changed since the last turn.
	if err := s.takeAccount(ctx); err != nil || !s.Files.HasCommits() {
		return landed, err
	}
	if way == Apply {
		landed, err = s.Files.Landing().Apply(ctx, into)
	} else {
		landed, err = s.merge(ctx, into, way == Squash)
	}
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		err = hint.For(err).Hint("%s", cureForConflict(conflict, s.Record()))
	}
	return landed, err
}

func (s *Session) merge(ctx context.Context, into *git.Repo, squash bool) (land.Result, error) {
	r := s.Record()
	landed, err := s.Files.Landing().Merge(ctx, into, land.MergeOptions{
		Squash: squash, Message: summary.CommitMessage(r.ID, r.Title, r.Answer), Earlier: LastMerge(r),
	})
	// On its own branch, which the user has checked out, the work has not landed anywhere.
	if err != nil || into.OnBranch(ctx, worktree.BranchName(r.ID)) {
		return landed, err
	}
	passedTree := r.PassedTree
	if passedTree == "" {
		passedTree, _ = s.Repo.Objects.TreeOf(landed.Head) // a tree that cannot be read has not passed
	}
	return landed, s.Ledger.Update(func(r *store.Session) {
		if landed.Changed && landed.Tree != passedTree {
			ledger.ForgetPass(r)
		}
		r.State = store.Merged
		r.MergedHead = landed.Head
		r.MergedInto = landed.Into
	})
}

// LastMerge returns the commits of a session's latest merge, if it has had one.
func LastMerge(r store.Session) land.Landing {
	return land.Landing{Head: r.MergedHead, Into: r.MergedInto}
}

func cureForConflict(conflict *git.ConflictError, r store.Session) string {
	tip := cmp.Or(r.Branch, r.Head)
	switch {
	case conflict.Inseparable:
		return fmt.Sprintf("commit those files and try again, or have `berth apply %s` bring the work in uncommitted", r.ID)
	case conflict.Uncommitted:
		return "commit, stash or move those files, and try again"
	case conflict.Since != "":
		return fmt.Sprintf("the session began on %.12s, which this branch lacks. Merge that first, "+
			"or resolve the conflicts by hand with `git cherry-pick %.12[1]s..%s`", conflict.Since, tip)
	}
	return fmt.Sprintf("with your own changes committed, `git merge %s` lets you resolve them by hand", tip)
}

// destination returns the checkout at the user's folder, if the session's work can go there.
func (s *Session) destination(ctx context.Context) (*git.Repo, error) {
	r := s.Record()
	if err := cmp.Or(ledger.RequireCheckpoints(r), ledger.RequireOwnWork(r)); err != nil {
		return nil, err
	}
	switch {
	case r.Location() == store.InCheckout:
		return nil, usage.Errorf("the session %s worked in %s itself, so its changes are there already", r.ID, r.Checkout).
			Hint("`berth diff %s` shows them, and `berth undo %[1]s` takes them back", r.ID)
	case r.Private:
		return nil, usage.Errorf("the session %s began outside a git repository", r.ID).
			Hint("copy its files from %s", cmp.Or(r.Worktree, "its worktree, once it has any"))
	}
	into, err := git.Find(ctx, s.opener.Dir)
	if err != nil && !errors.Is(err, git.ErrNoRepository) {
		return nil, err
	}
	if err != nil || into.Common != r.Repo || into.Top == "" || s.opener.isWorktree(into.Top) {
		return nil, usage.Errorf("this is not your checkout of the repository of the session %s", r.ID).
			Hint("run the command there, or add -C %s", r.Checkout)
	}
	return into, nil
}

// isWorktree reports whether dir is a session's worktree.
func (o *Opener) isWorktree(dir string) bool {
	worktrees, err := filepath.EvalSymlinks(o.Book.Home.Worktree(""))
	return err == nil && filepath.Dir(dir) == worktrees
}
