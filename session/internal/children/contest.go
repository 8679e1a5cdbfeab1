package children

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/work"
)

// Contest is the driver that runs several attempts at one task side by side, as its children.
// The first attempt to pass its check then takes the contest's place.
type Contest struct {
	// Agents each make so many Attempts.
	Agents   []Agent
	Attempts int
	// Images go with the task to each attempt.
	Images []model.Image
}

// Plan implements [drive.Driver].
func (c Contest) Plan() drive.Plan {
	prepare := func(_ context.Context, env *drive.Env) error {
		env.Ledger().Edit(func(r *store.Session) { r.Role = store.Contest })
		for _, a := range c.Agents {
			if err := a.checkSite(env, env.Record().Toolsets, nil); err != nil {
				return err
			}
		}
		return nil
	}
	var names []string
	for _, a := range c.Agents {
		names = append(names, a.Name)
	}
	return drive.Plan{Kind: drive.Lead, Agent: storedName(strings.Join(names, ",")), Model: c.Agents[0].Model, Prepare: prepare}
}

// An attempt is how one child has ended.
type attempt struct {
	agent.Outcome
	// id is empty if the child has not started.
	id     string
	passed bool
}

// Drive implements [drive.Driver].
func (c Contest) Drive(ctx context.Context, env *drive.Env, task string) drive.Result {
	env.NoteAddresses(task)
	results := make(chan attempt)
	for _, a := range slices.Repeat(c.Agents, c.Attempts) {
		go func() { results <- c.try(ctx, env, a, task) }()
	}
	ended := make([]attempt, len(c.Agents)*c.Attempts) // in the order of their ends
	for i := range ended {
		ended[i] = <-results
	}
	return pickWinner(ctx, env, ended)
}

func (c Contest) try(ctx context.Context, env *drive.Env, a Agent, task string) attempt {
	contest := env.Record()
	spec := drive.ChildSpec{Role: store.Attempt, Task: task, Base: work.BaseOf(contest), Check: contest.Check}
	driver := a.Afresh().Driver(drive.Task)
	driver.Images = c.Images
	child, err := env.Children.Spawn(ctx, spec, driver)
	if err != nil {
		env.Ledger().Notify("an attempt did not start: " + hint.OneLine(err))
		return attempt{Outcome: drive.Failed(err).Outcome}
	}
	closeErr := child.Close()
	r := child.Record()
	err = errors.Join(cmp.Or(child.Err, closeErr), env.Ledger().Save(finishedEvent(r, false)))
	reason := cmp.Or(agent.StopReason(r.StopReason), agent.SandboxError)
	return attempt{Outcome: agent.Outcome{Reason: reason, Rule: r.StopDetail, Err: err}, id: r.ID, passed: reason == agent.Completed && r.Passed()}
}

// pickWinner puts the first attempt that has passed in the contest's place, and returns how the contest has ended.
func pickWinner(ctx context.Context, env *drive.Env, ended []attempt) drive.Result {
	some := func(reason agent.StopReason) bool {
		return slices.ContainsFunc(ended, func(a attempt) bool { return a.Reason == reason })
	}
	switch winner := slices.IndexFunc(ended, func(a attempt) bool { return a.passed }); {
	case winner >= 0:
		if err := env.Book.Store.Promote(ended[winner].id, env.Session.ID()); err != nil {
			return drive.Failed(err)
		}
		env.Ledger().Edit(func(r *store.Session) { r.Winner = ended[winner].id })
		return drive.Ended(agent.Completed)
	case ctx.Err() != nil:
		return drive.Ended(agent.Interrupted)
	case some(agent.VerifyFailed):
		env.Ledger().Edit(func(r *store.Session) { r.Verified = &store.Verified{Attempts: len(ended)} })
		return drive.Result{Outcome: agent.Outcome{Reason: agent.VerifyFailed, Rule: fmt.Sprintf("none of %d attempts has passed", len(ended))}}
	case some(agent.Completed):
		return drive.Ended(agent.Completed)
	}
	return drive.Result{Outcome: ended[0].Outcome}
}
