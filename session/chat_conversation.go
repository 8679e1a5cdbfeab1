package session

import (
	"context"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/native"
	"github.com/berth/berth/session/internal/usage"
)

// loop returns Berth's own loop, or nil if a hosted agent has the conversation.
func (c *Chat) loop() *loop.Agent {
	if worker, ok := c.conversation.Worker.(*native.Worker); ok {
		return worker.Agent
	}
	return nil
}

// Compress has the conversation summarised now, whatever its size. It reports false if there was nothing to summarise.
func (c *Chat) Compress(ctx context.Context) (tried bool, err error) {
	if name := c.driver.Agent.Name(); name != "" {
		return false, publicError(usage.Errorf("%s compresses its conversation by itself", name).Hint("/new begins a fresh conversation"))
	}
	err = c.onConversation(ctx, func(ctx context.Context) error {
		tried = c.loop().Compress(ctx)
		return nil
	})
	return tried, err
}

// Reset begins a fresh conversation on the same files, after the model's last chance to save.
func (c *Chat) Reset(ctx context.Context) error {
	return c.onConversation(ctx, func(ctx context.Context) error { return c.reset(ctx, "user") })
}

func (c *Chat) reset(ctx context.Context, by string) error {
	c.spoken = false
	return c.conversation.Reset(ctx, by)
}

// LastChance lets the model save to its memory, if the conversation has been long enough for that. A model that only plans may not.
func (c *Chat) LastChance(ctx context.Context) error {
	c.busy.Lock()
	owed := c.spoken && c.loop() != nil && !c.planning.Load() && c.loop().OwesLastChance()
	c.spoken = false
	c.busy.Unlock()
	if !owed {
		return nil
	}
	return c.onConversation(ctx, func(ctx context.Context) error {
		c.loop().LastChance(ctx)
		return nil
	})
}

// onConversation does work on the conversation, if there is a session yet. The last message's stop reason stays.
func (c *Chat) onConversation(ctx context.Context, do func(context.Context) error) error {
	if c.ID() == "" {
		return nil
	}
	before, err := c.client.find(ctx, c.ID())
	if err != nil {
		return err
	}
	_, err = c.use(ctx, before.Title, func(ctx context.Context, _ *drive.Env) drive.Result {
		if err := do(ctx); err != nil {
			return drive.Failed(err)
		}
		if before.StopReason == "" || before.StopReason == string(agent.SandboxError) {
			return drive.Ended(agent.Completed)
		}
		return drive.Result{Outcome: agent.Outcome{Reason: agent.StopReason(before.StopReason), Rule: before.StopDetail}}
	})
	return err
}

// resetRule returns the rule by which a conversation that was last used at some time is over, if any.
func resetRule(settings config.SessionReset, last, now time.Time) string {
	dayBegan := time.Date(now.Year(), now.Month(), now.Day(), settings.AtHour, 0, 0, 0, now.Location())
	if dayBegan.After(now) {
		dayBegan = dayBegan.AddDate(0, 0, -1)
	}
	switch both, idle := settings.Mode == "both", time.Duration(settings.IdleMinutes)*time.Minute; {
	case last.IsZero():
	case (both || settings.Mode == "idle") && idle > 0 && now.Sub(last) >= idle:
		return "idle"
	case (both || settings.Mode == "daily") && last.Before(dayBegan):
		return "daily"
	}
	return ""
}
