package turn

import (
	"context"
	"errors"
	"fmt"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/ledger"
)

// assemble makes the turn's gate, box and journal, once its site is planned.
func (t *Turn) assemble() {
	env, owner := t.env, t.owner()
	if owner == t {
		t.approver = t.newApprover()
	}
	t.gate = gate.New(owner.approver, env.Site)
	env.Gate = t.gate
	env.Activity = owner.env.Activity
	env.Box = box.New(box.Options{
		Session: env.Session, Site: env.Site, Settings: env.Settings, Mask: env.Book.Mask, Gate: t.gate, Activity: env.Activity,
		Owner: owner.ledger(), Above: t.above(), Resumed: env.Resumed, Supply: t.supply, DiskHint: t.top().diskHint, OnFailure: t.cancel,
	})
	env.Journal = ledger.NewJournal(t.ledger(), env.Box.SaveResult)
	if env.Kind.StaysUp() && env.Attended {
		env.Session.ShowEdits()
	}
}

func (t *Turn) newApprover() *gate.Approver {
	top := t.top()
	options := gate.Options{
		Ledger: t.ledger(), Activity: t.env.Activity, Above: t.above(),
		Attended: t.env.Attended, ByUser: t.env.Kind == drive.UserCommand, Subagent: t.env.Family.Spec.Role == store.Subagent,
		OnWait: func() {
			if top.spec.OnWait != nil {
				top.spec.OnWait(top.env.Record())
			}
		},
	}
	if t.parent != nil {
		options.Parent = t.parent.approver
	}
	return t.runner.Queue.NewApprover(options)
}

// diskHint tells the user how to go on with this turn's session after a disk has become nearly full.
func (t *Turn) diskHint() string {
	r, resume := t.env.Record(), "run"
	if r.Pipeline != nil {
		resume = "pipeline"
	} else if t.env.Kind == drive.UserCommand {
		resume = "exec"
	}
	return fmt.Sprintf("free space there, with `berth prune` or in `berth shell %s`. The work so far is kept: go on with `berth %s -r %[1]s`", r.ID, resume)
}

// supply gives a new sandbox the session's skills, and the pages that earlier steps of its pipeline have fetched.
func (t *Turn) supply(ctx context.Context, sandbox *backends.Sandbox) error {
	t.env.Knowledge().SupplySkills(ctx, sandbox, t.env.Record().Skills, t.ledger().Notify)
	fetched := t.env.Fetched()
	if fetched == "" {
		return nil
	}
	const atOnce = 16 // so that a far sandbox does not cost a round trip for each page
	var writes errgroup.Group
	writes.SetLimit(atOnce)
	err := fetched.Each(func(name string, content []byte) {
		writes.Go(func() error { return sandbox.Write(ctx, path.Join(t.fetchedDir(), name), content) })
	})
	if err = errors.Join(err, writes.Wait()); err != nil {
		return fmt.Errorf("cannot give the sandbox the fetched pages: %w", err)
	}
	return nil
}

// fetchedDir returns the folder in the sandbox that has its own copy of the fetched pages, from which nothing comes back.
func (t *Turn) fetchedDir() string { return path.Join(t.env.Site.Layout.State, "fetched") }

// fetchedEnv returns the variable that names that folder, if there are to be any pages.
func (t *Turn) fetchedEnv() []string {
	if t.env.Fetched() == "" {
		return nil
	}
	return []string{"BERTH_FETCHED=" + t.fetchedDir()}
}
