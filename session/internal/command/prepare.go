package command

import (
	"cmp"
	"context"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/prepare"
	"github.com/berth/berth/worktree"
)

// Chooser returns the chooser for a turn's sandbox. It builds an environment in a child of the turn, and removes that child.
func Chooser(env *drive.Env) prepare.Chooser {
	build := func(ctx context.Context, order prepare.Order) prepare.Built {
		driver := &preparer{order: order}
		spec := drive.ChildSpec{Role: store.Preparer, Task: "Prepare for " + env.Session.ID(), Base: worktree.Base{Commit: order.Commit}}
		child, err := env.Children.Spawn(ctx, spec, driver)
		if err != nil {
			return prepare.Built{Err: err}
		}
		env.Cleaner.Forget(context.WithoutCancel(ctx), child.Session)
		return driver.built
	}
	return prepare.Chooser{Plan: env.Environment.Plan, Site: env.Site, Included: env.Session.Files.Included, Build: build, Busy: env.Box.Busy}
}

// preparer is the driver of a session whose sandbox becomes an environment.
type preparer struct {
	order prepare.Order
	built prepare.Built
}

func (p *preparer) Plan() drive.Plan { return drive.Plan{Kind: drive.Script} }

func (p *preparer) Drive(ctx context.Context, env *drive.Env, _ string) drive.Result {
	<-env.Box.Started()
	if p.built.Err = cmp.Or(env.Box.Failure(), ctx.Err()); p.built.Err == nil {
		p.built = env.Box.Preparation.Keep(ctx, p.order)
	}
	return drive.Ended(agent.Completed)
}

// Prepare is the driver for `berth prepare`. It builds the environment that a new session would get, unless that is there.
type Prepare struct {
	// Rebuild builds it in any case.
	Rebuild bool

	// Lines and Choice are set by Drive.
	Lines  []string
	Choice prepare.Choice
}

// Plan implements [drive.Driver].
func (p *Prepare) Plan() drive.Plan {
	throwAway := func(_ context.Context, env *drive.Env) error {
		env.Ledger().Edit(func(r *store.Session) { r.Role = store.Preparer })
		return nil
	}
	return drive.Plan{Kind: drive.Lead, Prepare: throwAway}
}

// Drive implements [drive.Driver].
func (p *Prepare) Drive(ctx context.Context, env *drive.Env, _ string) drive.Result {
	if p.Lines = env.Environment.Plan.Lines(); len(p.Lines) == 0 {
		return drive.Ended(agent.Completed)
	}
	chooser := Chooser(env)
	chooser.Retry = true
	chooser.Rebuild = p.Rebuild
	var err error
	p.Choice, err = chooser.Choose(ctx)
	if err = cmp.Or(err, p.Choice.Failures.Err(), p.Choice.NotKept); err != nil {
		return drive.Failed(err)
	}
	return drive.Ended(agent.Completed)
}
