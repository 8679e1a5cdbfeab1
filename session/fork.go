package session

import (
	"cmp"
	"context"
	"time"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// draftFork returns a new session that is not stored yet, with another's latest files and its sandbox's settings.
func (c *Client) draftFork(ctx context.Context, text string, start Start) (_ *session, err error) {
	p, err := c.find(ctx, start.Fork)
	if err = cmp.Or(err, requireCheckpoints(p), requireOwnWork(p)); err != nil {
		return nil, err
	}
	source, err := c.peek(ctx, p)
	if err != nil {
		return nil, err
	}
	defer source.close()
	fork, err := source.files.Fork(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{client: c, record: heirOf(p, text, fork.Base)}
	s.record.Check, s.record.Toolsets = p.Check, p.Toolsets
	s.record.Aside = start.Aside
	if err = s.settleIn(ctx); err == nil && p.Private {
		err = s.repo.Import(ctx, source.repo, fork.Base.Commit)
	}
	if err == nil {
		err = s.openFiles(ctx)
	}
	if err != nil {
		s.abandon()
		return nil, err
	}
	return s, nil
}

// heirOf returns the record of a new session that works as another does.
func heirOf(p store.Session, text string, base worktree.Base) store.Session {
	return store.Session{
		Created: time.Now().UTC(), Title: title(text), Repo: p.Repo, Private: p.Private, Checkout: p.Checkout, Dir: p.Dir,
		Image: p.Image, Setup: p.Setup, Pinned: p.Pinned, Network: p.Network, Terminal: p.Terminal,
		Base: base.Commit, Head: base.Commit, Snapshot: base.Snapshot, BaseBranch: p.BaseBranch,
	}
}

// settleIn gives an heir its id, and opens its repository.
func (s *session) settleIn(ctx context.Context) (err error) {
	if !s.record.Private { // whose branches the id must not clash with
		s.repo, err = s.findRepo(ctx)
	}
	if err == nil {
		err = s.claimName()
	}
	if err == nil && s.record.Private {
		s.repo, err = s.findRepo(ctx)
	}
	return err
}
