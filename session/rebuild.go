package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

var (
	errRepoGone = errors.New("its repository is gone")
	errDamaged  = errors.New("its repository is damaged")
)

// repoGone is the error for a session whose checkpoints are in no repository that Berth can find.
func (s *session) repoGone() error {
	r := s.record
	hint := "if it has moved, run the command there"
	if s.client.isLastCopy(r) {
		hint += fmt.Sprintf(". Otherwise the work is in %s, and a clone at %s takes it in once it has the commit %.12s",
			s.client.worktreeDir(s.id), r.Checkout, cmp.Or(r.CommittedBase, r.Base))
	}
	return fmt.Errorf("cannot open the session %s: %w from %s, or was made anew\nhint: %s", s.id, errRepoGone, r.Repo, hint)
}

// isLastCopy reports whether a session whose repository is gone has work in its worktree.
func (c *Client) isLastCopy(r store.Session) bool {
	files, _ := os.ReadDir(c.worktreeDir(r.ID)) // there may be no worktree
	return len(files) > 0
}

// reopen is for a session whose repository is not where it was, or lacks its checkpoints. It looks for
// them in the client's repository. Failing that, it rebuilds a session that this process has from its worktree.
func (s *session) reopen(ctx context.Context) error {
	if here, err := worktree.Find(ctx, s.client.dir); err == nil {
		defer here.Close()
		if here.Common != s.record.Repo && here.HasCheckpoints(s.id) {
			return s.follow(ctx, here)
		}
	}
	if s.repo == nil || s.lock == nil || s.record.InPlace {
		return s.repoGone()
	}
	return s.rebuild(ctx)
}

func (s *session) follow(ctx context.Context, to *worktree.Repo) error {
	if err := s.client.followMove(ctx, to); err != nil {
		return err
	}
	moved, err := s.client.lookup(ctx, s.id)
	if err != nil {
		return err
	}
	s.record.Repo, s.record.FirstRepo, s.record.Checkout = moved.Repo, moved.FirstRepo, moved.Checkout
	if err := s.closeFiles(); err != nil {
		return err
	}
	return s.open(ctx)
}

// rebuild gives a session new checkpoints and a branch, in a new clone that has the commit which it worked on.
func (s *session) rebuild(ctx context.Context) error {
	r := &s.record
	base := cmp.Or(r.CommittedBase, r.Base)
	if !s.repo.HasCommit(base) || len(r.Changed) > 0 && !s.client.isLastCopy(*r) {
		return s.repoGone()
	}
	var tracked []string
	for _, file := range r.Changed {
		tracked = append(tracked, file.Path)
	}
	var uncommitted []string
	for _, file := range r.BeganWith {
		uncommitted = append(uncommitted, file.Path)
	}
	r.Base, r.Head, r.Snapshot = base, base, false
	r.StartsAt = len(s.checkpoints)
	if err := s.openFiles(ctx); err != nil {
		return err
	}
	if err := s.files.Rebuild(ctx, tracked); err != nil {
		return err
	}
	s.notify(fmt.Sprintf("the repository was made anew, so the work of %s has been taken from its worktree, as one commit and without its earlier checkpoints", s.id))
	if len(uncommitted) > 0 {
		s.notify(fmt.Sprintf("that commit also has the uncommitted changes that the session began with: %q", uncommitted))
	}
	return errors.Join(s.publish(ctx, r.Title, r.Answer), s.save())
}

// rescue moves the worktree of a session whose repository is gone to where removing the session leaves it alone.
func (c *Client) rescue(r *store.Session) error {
	if !c.isLastCopy(*r) {
		return nil
	}
	to := c.path("rescued", r.ID)
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(c.worktreeDir(r.ID), ".git")); err != nil { // which points at nothing
		return err
	}
	if err := os.Rename(c.worktreeDir(r.ID), to); err != nil {
		return fmt.Errorf("cannot keep the only copy of the work of %s: %w", r.ID, err)
	}
	r.Rescued = to
	return nil
}
