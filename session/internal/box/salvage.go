package box

import (
	"context"
	"errors"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/work"
)

// Salvage takes in the work that a crash, or a broken connection, has left only in a session's last sandbox.
// It is for a session that will not go back to that sandbox, and so it fails only if it is interrupted.
func Salvage(ctx context.Context, planner *site.Planner, s *work.Session) error {
	if !s.Record().Unsaved {
		return nil
	}
	err := emptyLastSandbox(ctx, planner, s)
	if err == nil {
		err = s.Publish(ctx, work.CutShort)
	}
	s.Ledger.Show(agent.Waiting{Sandbox: true})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		giveUpUnsaved(s.Ledger, hint.Cause(err))
	}
	s.Ledger.Edit(func(r *store.Session) { r.Unsaved = false })
	return nil
}

func giveUpUnsaved(l *ledger.Ledger, why string) {
	l.Notify("finished steps are kept, but not the commits of the unfinished turn, nor what its last command wrote in the sandbox: " + why)
}

func emptyLastSandbox(ctx context.Context, planner *site.Planner, s *work.Session) error {
	request := SiteRequest(s)
	last := request.Record.Sandboxes[len(request.Record.Sandboxes)-1]
	request.Earlier = &last
	request.Overrides = []string{"terminal.backend=" + string(last.Backend)}
	planned, err := planner.Plan(ctx, request)
	defer planned.Close() //nolint:staticcheck // a site comes beside an error too
	switch {
	case err != nil:
		return err
	case request.Record.Confined && !planned.Layout.Confined:
		return errors.New("the session was confined, and today's settings are not")
	case planned.Layout.Borrowed: // the files are on this machine
		return nil
	}
	// No command runs, so the box needs no gate.
	b := New(Options{Session: s, Site: planned, Settings: planner.Settings, Owner: s.Ledger})
	if err := b.connect(ctx, false); err != nil {
		return err
	}
	_, err = b.Finish(ctx)
	return err
}

// SiteRequest returns the request for a session's sandbox.
func SiteRequest(s *work.Session) site.Request {
	return site.Request{Record: s.Record(), Dir: s.Ledger.Dir(), Repo: s.Repo, Show: s.Ledger.Show, ShowNow: s.Ledger.ShowNow}
}
