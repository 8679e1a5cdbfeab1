package dialogue

import (
	"cmp"
	"context"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/hooks"
)

// MaxTurns returns the limit on the model's replies to one message. Zero means no limit.
func (c *Conversation) MaxTurns() int {
	settings := c.Env.Settings
	if spec := c.Env.Family.Spec; spec.Role == store.Subagent {
		return cmp.Or(spec.MaxTurns, settings.Delegation.MaxIterations)
	}
	return settings.Agent.MaxTurns
}

// Watchdog returns the limits on time. A subagent's time counts from now.
func (c *Conversation) Watchdog() (watchdog loop.Watchdog) {
	env := c.Env
	if !env.Attended {
		watchdog = loop.Watchdog{Limit: env.Settings.Agent.GatewayTimeout, Idle: env.Activity.Idle}
	}
	if env.Family.Spec.Role == store.Subagent {
		watchdog.Total = env.Settings.Delegation.ChildTimeout
		watchdog.Begun = awake.Now()
	}
	return watchdog
}

// Verifier returns what judges the work when the model has answered: the user's git hooks and the session's check.
func (c *Conversation) Verifier() (verifier loop.Verifier) {
	env := c.Env
	if c.driver.Unchecked {
		return verifier
	}
	verifier.Attempts = env.Settings.Verify.MaxAttempts
	if len(env.Record().Check.Lines) > 0 {
		verifier.Check = func(ctx context.Context) (agent.Verify, error) { return command.Verify(ctx, env) }
	}
	if env.Kind.StaysUp() { // in a chat, many answers have changed nothing
		verifier.Needed = func() bool { return env.Ledger().LastWork() != c.workAtMessage }
	}
	if c.hooks = hooks.NewRunner(env); c.hooks != nil {
		c.hooks.HasNewFiles = verifier.Needed
		verifier.Hooks = c.hooks.Run
	}
	return verifier
}
