package hosted

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/usage"
)

// exitLimit is the exit code of an interface that a budget has ended, as that of a run.
const exitLimit = 3

// Terminal is the driver for an agent's own terminal interface. The gateway still takes the checkpoints and keeps the budgets.
type Terminal struct {
	Agent *Agent
	Model models.Choice
	// Verify has the session's check run after the interface has ended well.
	Verify bool
	// Interact runs a shell line at the user's terminal.
	Interact func(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox, line string) (backends.Result, error)
}

// Plan implements [drive.Driver].
func (t *Terminal) Plan() drive.Plan {
	prepare := func(_ context.Context, env *drive.Env) error {
		if name := t.Agent.Name(); len(t.Agent.Profile.TerminalCommand) == 0 {
			return usage.Errorf("Berth knows no terminal interface of %s", name).Hint("name its program in agents.%s.terminal_command", name)
		}
		return t.Agent.Prepare(env)
	}
	return drive.Plan{Kind: drive.UserCommand, Agent: t.Agent.Name(), Model: t.Model, Prepare: prepare}
}

// Drive implements [drive.Driver].
func (t *Terminal) Drive(ctx context.Context, env *drive.Env, task string) drive.Result {
	budget := env.Family.Budget.WithoutSummary()
	defer budget.Release()
	working, cancel := loop.Watchdog{}.Start(ctx, budget, false)
	defer cancel()
	working, stop := context.WithCancelCause(working)
	defer stop(nil)
	m := newMeter(env, t.Model, &notices{journal: env.Journal}, func(context.Context, bool) error { return takeCheckpoint(env) })
	m.begin(limits{budget: budget, stop: stop, leavesFailures: true})

	run := func(ctx context.Context, _ *drive.Env, sandbox *backends.Sandbox) (backends.Result, error) {
		return t.run(ctx, m, sandbox)
	}
	user := &command.User{Line: "berth shell --agent " + t.Agent.Name(), Run: run, Streams: true, Verify: t.Verify}
	result := user.Drive(working, env, task)
	if ctx.Err() != nil || working.Err() == nil {
		return result
	}
	outcome := loop.Conclude(ctx, "", context.Cause(working), func(_ context.Context, reached *loop.Limit) agent.Outcome {
		env.Ledger().Notify("stopping. " + reached.Text)
		return agent.Outcome{Reason: reached.Reason, Rule: reached.Rule}
	})
	return drive.Result{Outcome: outcome, ExitCode: new(exitLimit)}
}

func (t *Terminal) run(ctx context.Context, m *meter, sandbox *backends.Sandbox) (backends.Result, error) {
	env := m.env
	l, err := t.Agent.newLaunch(ctx, sandbox, m, t.Agent.Profile.TerminalCommand)
	if err != nil {
		return backends.Result{}, err
	}
	shut := m.open(ctx)
	result, err := t.Interact(ctx, env, sandbox, l.line)
	_ = shut() // the user has seen the provider's failures
	l.gateway.Close()
	if sandbox.Lost() {
		return result, err
	}
	saving, cancel := sandbox.WithLimit(context.WithoutCancel(ctx), saveLimit)
	defer cancel()
	if err := t.Agent.saveState(saving, env, sandbox, env.Record().Hosted.Saved); err != nil {
		env.Ledger().Notify(fmt.Sprintf("the state of %s stays only in the sandbox: %v", t.Agent.Name(), err))
	}
	return result, errors.Join(err, takeCheckpoint(env))
}
