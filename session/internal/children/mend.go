package children

import (
	"context"
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
)

// MendTask is the task of a turn whose driver is from [Agent.Mender].
const MendTask = "Make the check pass again, with both your work and the user's newer commits kept"

// Mender returns the driver for a session that has been updated, and whose check has then given a verdict of failure.
func (a Agent) Mender(verdict agent.Verify) drive.Driver {
	return mender{a.Driver(drive.Task), verdict}
}

type mender struct {
	*dialogue.Driver
	verdict agent.Verify
}

// Plan puts the check's output before the task. It is kept apart, since the addresses in a task count as the user's.
func (m mender) Plan() drive.Plan {
	plan := m.Driver.Plan()
	prepare := plan.Prepare
	plan.Prepare = func(ctx context.Context, env *drive.Env) error {
		failure := fmt.Sprintf("The work has been put on top of the user's newer commits, and fails its check there.\n\n$ %s\n%s", m.verdict.Command, m.verdict.Output)
		env.Ledger().Edit(func(r *store.Session) { r.Pending = strings.TrimSpace(r.Pending + "\n\n" + failure) })
		return prepare(ctx, env)
	}
	return plan
}
