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

// between lets use start children of a session that this process has, and that is between two turns.
func (c *Client) between(ctx context.Context, s *work.Session, attended bool, use func(*drive.Env) error) error {
	if r := s.Record(); !c.settings.HoldFor(r.Checkout) && cleanup.Existing(r.Checkout) != "" {
		return usage.Errorf("the session %s works in %s, for which your settings under repositories differ from this folder's", r.ID, r.Checkout).
			Hint("run the command there")
	}
	defer c.book.AwaitObserver(ctx) // so that no spinner is left when signing asks for a passphrase
	return c.runner.Between(ctx, s, attended, use)
}

// checkCommit runs the check that a session was started with on a commit. It stores no verdict.
func (c *Client) checkCommit(ctx context.Context, s *work.Session, attended bool, commit string) (verdict agent.Verify, err error) {
	err = c.between(ctx, s, attended, func(env *drive.Env) (err error) {
		verdict, err = command.Check(ctx, env, worktree.Base{Commit: commit})
		return err
	})
	if ctx.Err() != nil { // a check that was cut short has not failed
		return agent.Verify{}, ctx.Err()
	}
	return verdict, err
}
