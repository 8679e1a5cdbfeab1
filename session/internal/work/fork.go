package work

import (
	"cmp"
	"context"
	"time"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/worktree"
)

// DraftFork returns a new session, not stored yet, with another session's latest files, check and sandbox settings.
func (o *Opener) DraftFork(ctx context.Context, task string, from store.Session) (*Session, error) {
	if err := cmp.Or(ledger.RequireCheckpoints(from), ledger.RequireOwnWork(from)); err != nil {
		return nil, err
	}
	source, err := o.Peek(ctx, from)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	fork, err := source.Files.ForkForBranch(ctx)
	if err != nil {
		return nil, err
	}
	r := Derive(from, task, fork.Base)
	r.Check = from.Check
	r.Toolsets = from.Toolsets
	return (&Session{opener: o}).draftFrom(ctx, source, r, "")
}

// DraftChild returns a new session below this one, which is not stored yet. The record comes from [Derive], and has the child's role.
// Exact is the tree of the checkpoint that the child's base was made of, if the child's work is to come back as files.
func (s *Session) DraftChild(ctx context.Context, r store.Session, exact string) (*Session, error) {
	parent := s.Record()
	r.Parent = parent.ID
	// An attempt may take its parent's place, so it gets a worktree and a repository as any session does.
	helper := r.Role != store.Attempt
	if r.Private && helper {
		r.Lender = cmp.Or(parent.Lender, parent.ID)
	}
	return (&Session{opener: s.opener, hidden: helper}).draftFrom(ctx, s, r, exact)
}

func (s *Session) draftFrom(ctx context.Context, source *Session, r store.Session, exact string) (*Session, error) {
	err := s.claimID(ctx, r)
	if err == nil && r.OwnsRepo() {
		err = s.Repo.Import(ctx, source.Repo, r.Base)
	}
	if s, err = s.finishDraft(ctx, err); err != nil || r.Role == store.Preparer { // an environment owes nothing to the session that asks for it
		return s, err
	}
	if err := s.Files.StartAt(source.Files, exact); err != nil {
		s.Abandon()
		return nil, err
	}
	return s, nil
}

// Derive returns the record of a new session that works in the same repository, and the same kind of sandbox, as another.
func Derive(from store.Session, task string, base worktree.Base) store.Session {
	return store.Session{
		Created: time.Now().UTC(), Title: summary.Title(task),
		Repo: from.Repo, Private: from.Private, Checkout: from.Checkout, Dir: from.Dir,
		Image: from.Image, Setup: from.Setup, Pinned: from.Pinned, Network: from.Network, Terminal: from.Terminal,
		DevImage: from.DevImage, Prepare: from.Prepare, FirstBase: from.FirstBase, Unprepared: from.Unprepared, LeftBehind: from.LeftBehind,
		Base: base.Commit, Head: base.Commit, Snapshot: base.Snapshot, BaseBranch: from.BaseBranch,
	}
}
