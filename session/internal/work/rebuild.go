package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/worktree"
)

// The errors for a session whose checkpoints cannot be read.
var (
	ErrRepoGone = errors.New("its repository is gone")
	ErrDamaged  = errors.New("its repository is damaged")
)

// repoGone returns the error for a session whose repository Berth cannot find.
func (o *Opener) repoGone(r store.Session) error {
	cure := "if it has moved, run the command there"
	if o.HasWorktree(r) {
		cure += fmt.Sprintf(". Otherwise the work is in %s, and a clone at %s takes it in once it has the commit %.12s",
			o.Book.Home.Worktree(r.ID), r.Checkout, cmp.Or(r.CommittedBase, r.Base))
	}
	return hint.Errorf("cannot open the session %s: %w from %s, or was made anew", r.ID, ErrRepoGone, r.Repo).Hint("%s", cure)
}

// HasWorktree reports whether a session's worktree has files. Once the repository is gone, those are the last copy of the work.
func (o *Opener) HasWorktree(r store.Session) bool {
	files, _ := os.ReadDir(o.Book.Home.Worktree(r.ID)) // there may be no such folder
	return len(files) > 0
}

// refsLost reports whether the session has begun, and its repository has none of its refs.
func (s *Session) refsLost() bool {
	return len(s.Ledger.Checkpoints()) > 0 && !worktree.HasSession(s.Repo, s.ID())
}

// reopen is for a session whose repository is not where it was, or lacks its refs. It looks for the refs in the user's folder.
// Failing that, a session whose commits are gone is rebuilt from its worktree, if this process has taken it.
func (s *Session) reopen(ctx context.Context) error {
	r := s.Record()
	if here, err := git.Find(ctx, s.opener.Dir); err == nil {
		defer here.Close()
		if here.Common != r.Repo && worktree.HasSession(here, r.ID) {
			return s.follow(ctx, here)
		}
	}
	if s.Files != nil && (r.Location() != store.InWorktree || s.Repo.HasCommit(r.Head)) {
		return nil // the next turn sets its refs again
	}
	if s.Repo == nil || !s.Ledger.Taken() || r.Location() != store.InWorktree {
		return s.opener.repoGone(r)
	}
	return s.rebuild(ctx)
}

// follow opens the session in the repository that it has moved to.
func (s *Session) follow(ctx context.Context, to *git.Repo) error {
	if err := s.opener.followMove(ctx, to); err != nil {
		return err
	}
	moved, err := s.opener.Book.Lookup(s.ID())
	if err != nil {
		return err
	}
	s.Ledger.Edit(func(r *store.Session) {
		r.Repo = moved.Repo
		r.FirstRepo = moved.FirstRepo
		r.Checkout = moved.Checkout
	})
	if err := s.closeFiles(); err != nil {
		return err
	}
	return s.open(ctx)
}

// rebuild gives a session new checkpoints and a branch, in a new clone that has the commit which it worked on.
func (s *Session) rebuild(ctx context.Context) error {
	before := s.Record()
	base := cmp.Or(before.CommittedBase, before.Base)
	if !s.Repo.HasCommit(base) || len(before.Changed) > 0 && !s.opener.HasWorktree(before) {
		return s.opener.repoGone(before)
	}
	s.Ledger.Edit(func(r *store.Session) {
		r.Base = base
		r.Head = base
		r.Snapshot = false
	})
	if err := s.startOver(ctx, before); err != nil {
		return err
	}
	s.Ledger.Notify(fmt.Sprintf("the repository was made anew, so the work of %s has been taken from its worktree, as one commit and without its earlier checkpoints", s.ID()))
	if len(before.BeganWith) > 0 {
		s.Ledger.Notify(fmt.Sprintf("that commit also has the uncommitted changes that the session began with: %q", pathsOf(before.BeganWith)))
	}
	return errors.Join(s.Publish(ctx, summary.Commit{Answer: before.Answer}), s.Ledger.Save())
}

// replaceCheckpoints gives new checkpoints to a session whose own folder has been deleted, if this process has taken it.
func (s *Session) replaceCheckpoints(ctx context.Context) error {
	before := s.Record()
	if !s.Ledger.Taken() {
		return fmt.Errorf("cannot open the session %s: %w from %s", s.ID(), worktree.ErrCheckpointsLost, s.Ledger.Dir())
	}
	if err := s.startOver(ctx, before); err != nil {
		return err
	}
	s.Ledger.Notify(fmt.Sprintf("the checkpoints of %s have been deleted, so it goes on from its files as they are now", s.ID()))
	if err := s.Files.CatchUp(ctx); err != nil {
		return err
	}
	return errors.Join(s.Publish(ctx, summary.Commit{Answer: before.Answer}), s.Ledger.Save())
}

// startOver opens the session's files without its earlier checkpoints, and makes new ones.
func (s *Session) startOver(ctx context.Context, before store.Session) error {
	lost := len(s.Ledger.Checkpoints())
	s.Ledger.Edit(func(r *store.Session) { r.StartsAt = lost })
	if err := s.openFiles(ctx); err != nil {
		return err
	}
	return s.Files.Rebuild(ctx, pathsOf(before.Changed))
}

func pathsOf(files []store.Changed) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}
