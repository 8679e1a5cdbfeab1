package work

import (
	"context"
	"errors"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/flags"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/worktree"
)

// Synced is what a session has been given of the user's checkout.
type Synced struct {
	worktree.Rebased
	// Uncommitted says that the checkout has uncommitted changes, which the session now has too.
	Uncommitted bool
}

// Sync puts the session's work on top of the user's checkout as that is now, with its uncommitted changes. It only reads the checkout.
func (s *Session) Sync(ctx context.Context) (Synced, error) {
	base, err := s.checkoutAsBase(ctx)
	if err != nil {
		return Synced{}, err
	}
	rebased, err := s.Rebase(ctx, base, nil)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		paths := s.opener.Book.Mask.Text(strings.Join(conflict.Paths, "\n  "))
		err = hint.Errorf("your changes %w with the session's, so nothing was synced:\n  %s", git.ErrConflict, paths).
			Hint("have the model take back its changes to those lines, or take back yours, and sync again")
	}
	return Synced{Rebased: rebased, Uncommitted: base.Snapshot}, err
}

func (s *Session) checkoutAsBase(ctx context.Context) (worktree.Base, error) {
	switch r := s.Record(); {
	case r.Location() != store.InWorktree:
		return worktree.Base{}, usage.Errorf("the session %s works in your own folder, so there is nothing to sync", r.ID).
			Hint("it sees your edits with each message")
	case r.Private:
		return worktree.Base{}, usage.Errorf("the session %s began outside a git repository, so there is nothing to sync", r.ID).
			Hint("edit its files in its worktree")
	}
	checkout, err := s.destination(ctx)
	if err != nil {
		return worktree.Base{}, err
	}
	defer checkout.Close()
	unresolved, err := checkout.HasUnresolved(ctx)
	if err != nil {
		return worktree.Base{}, err
	}
	if unresolved || checkout.IsMidOperation() { // its files may hold conflict markers
		return worktree.Base{}, usage.Errorf("your checkout has conflicts, or is in the middle of a merge or a rebase, so nothing was synced").
			Hint("finish or abort that; `git status` says how")
	}
	return worktree.FindBase(ctx, checkout, s.opener.originOf(Origin{Dirty: true}), s.Ledger.Notify)
}

// Rebase puts the session's work on top of another base, and publishes it. A conflict goes to resolve, unless that is nil.
// After an error of resolve, or one that wraps [git.ErrConflict], nothing has changed.
func (s *Session) Rebase(ctx context.Context, base worktree.Base, resolve git.Resolver) (worktree.Rebased, error) {
	if err := s.Files.Begin(ctx, nil); err != nil { // its sandbox may never have started
		return worktree.Rebased{}, err
	}
	if err := s.CatchUp(ctx); err != nil {
		return worktree.Rebased{}, err
	}
	r := s.Record()
	// A resolution that has been undone must not count again on the new base.
	oneSided := flags.StillOneSided(ctx, s.Repo, r)
	s.Ledger.Edit(func(r *store.Session) { r.OneSided = oneSided })
	rebased, err := s.Files.Rebase(ctx, base, LastMerge(r), s.squashedMessage(ctx), resolve)
	switch {
	case errors.Is(err, worktree.ErrOtherHistory):
		return rebased, usage.Errorf("your checkout %w", err).Hint("switch to a branch that has it, or merge it first")
	case errors.Is(err, worktree.ErrInherited):
		return rebased, usage.Errorf("your checkout %s", s.opener.Book.Mask.Text(err.Error())).
			Hint("`berth merge %s` takes only its own commits; or update the first session, and fork that again", r.ID)
	case errors.Is(err, worktree.ErrOwnWork):
		return rebased, usage.Errorf("your checkout %w", err).Hint("switch back to your own branch")
	case err != nil || !rebased.Moved:
		return rebased, err
	}
	return rebased, errors.Join(s.Publish(context.WithoutCancel(ctx), summary.Commit{Answer: r.Answer}), s.Ledger.Save(), s.opener.Book.Store.Sync())
}
