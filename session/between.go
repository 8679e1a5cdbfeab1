package session

import (
	"context"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// A restingSession is a session that this process has, and that is between two turns.
type restingSession struct {
	client   *Client
	session  *work.Session
	attended bool
}

// withChildren lets use start children of the session.
func (s restingSession) withChildren(ctx context.Context, use func(*drive.Env) error) error {
	c := s.client
	if r := s.session.Record(); !c.settings.HoldFor(r.Checkout) && cleanup.Existing(r.Checkout) != "" {
		return usage.Errorf("the session %s works in %s, for which your settings under repositories differ from this folder's", r.ID, r.Checkout).
			Hint("run the command there")
	}
	defer c.book.AwaitObserver(ctx) // so that no spinner is left when signing asks for a passphrase
	return c.runner.Between(ctx, s.session, s.attended, use)
}

// check runs the check that the session was started with on a commit. It stores no verdict.
func (s restingSession) check(ctx context.Context, commit string) (verdict agent.Verify, err error) {
	err = s.withChildren(ctx, func(env *drive.Env) (err error) {
		verdict, err = command.Check(ctx, env, worktree.Base{Commit: commit})
		return err
	})
	if ctx.Err() != nil { // a check that was cut short has not failed
		return agent.Verify{}, ctx.Err()
	}
	return verdict, err
}
