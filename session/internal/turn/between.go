package turn

import (
	"context"
	"errors"

	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/work"
)

// Between calls use with an environment that can start children of a session between two of its turns, such as the check
// of a merge. The session gets no sandbox and is not stored as running, so after a crash it is as its last turn has left it.
func (r *Runner) Between(ctx context.Context, s *work.Session, attended bool, use func(*drive.Env) error) error {
	t := r.newTurn(s, Spec{Resumed: true, Attended: attended}, onlyChildren{})
	t.ctx, t.cancel = context.WithCancel(ctx)
	defer t.cancel()
	defer t.closeSite()
	if err := errors.Join(t.applySpec(), t.joinFamily(), t.readRepoSettings()); err != nil {
		return err
	}
	if err := t.planSite(ctx); err != nil {
		return err
	}
	notices, err := t.requireConfinement()
	if err != nil {
		return err
	}
	if !t.Env.Site.Layout.Confined { // of a confined sandbox, the session's own turns have said all
		for _, notice := range notices {
			r.Book.Remark(notice)
		}
	}
	t.planEnvironment(ctx)
	t.assemble()
	defer t.Env.Gate.Close()
	r.Cleaner.RemoveHelpers(ctx, s.ID())
	return use(t.Env)
}

// onlyChildren plans a turn that has no sandbox, and that is never driven.
type onlyChildren struct{ drive.Driver }

func (onlyChildren) Plan() drive.Plan { return drive.Plan{Kind: drive.Lead} }
