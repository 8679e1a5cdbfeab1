package work

import (
	"context"
	"fmt"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/worktree"
)

// Update puts the session's work on top of the commit that the user's checkout is at. It only reads the checkout.
func (s *Session) Update(ctx context.Context, resolve git.Resolver) (worktree.Rebased, error) {
	base, err := s.checkoutTip(ctx)
	if err != nil {
		return worktree.Rebased{}, err
	}
	rebased, err := s.Rebase(ctx, base, resolve)
	if err != nil {
		return rebased, err
	}
	// On the branch's tip, the session's own check says all that a merge's would.
	return rebased, s.Ledger.Update(func(r *store.Session) { r.FailedMerge = store.FailedMerge{} })
}

// checkoutTip returns the checkout's commit as a base, if the session can go there.
func (s *Session) checkoutTip(ctx context.Context) (worktree.Base, error) {
	checkout, err := s.destination(ctx)
	if err != nil {
		return worktree.Base{}, err
	}
	defer checkout.Close()
	switch {
	case checkout.IsMidOperation():
		return worktree.Base{}, usage.Errorf("your checkout is in the middle of a merge or a rebase, so nothing was updated").
			Hint("finish or abort that; `git status` says how")
	case checkout.Resolve("HEAD") == "":
		return worktree.Base{}, usage.Errorf("your branch has no commit to bring the session onto").Hint("`berth merge %s` gives it the work", s.ID())
	}
	base, err := worktree.FindBase(ctx, checkout, worktree.Origin{}, s.Ledger.Notify)
	if err != nil || !s.Files.DropsUncommitted(ctx, base) {
		return base, err
	}
	if checkout.Dirty(ctx) {
		cure := "commit or stash them first"
		if r := s.Record(); r.WorkBase != r.CommittedBase { // a fork has them further down, where no sync can replace them
			cure += fmt.Sprintf(", or use /sync in `berth chat -r %s`", r.ID)
		}
		return base, usage.Errorf("the session %s builds on uncommitted changes of yours, which an update would take from it", s.ID()).Hint("%s", cure)
	}
	s.opener.Book.Remark(fmt.Sprintf("your branch lacks uncommitted changes that %s has built on, so the update leaves them out", s.ID()))
	return base, nil
}
