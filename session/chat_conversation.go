package session

import (
	"context"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
)

// Compress has the conversation summarised now, whatever its size. It reports false if there was nothing to summarise.
func (c *Chat) Compress(ctx context.Context) (tried bool, err error) {
	err = c.onConversation(ctx, func(ctx context.Context) error {
		tried = c.loop.Compress(ctx)
		return nil
	})
	return tried, err
}

// Reset begins a fresh conversation on the same files, after the model's last chance to save.
func (c *Chat) Reset(ctx context.Context) error {
	return c.onConversation(ctx, func(ctx context.Context) error { return c.reset(ctx, "user") })
}

// LastChance lets the model save to its memory, if the conversation has been long enough for that.
func (c *Chat) LastChance(ctx context.Context) error {
	c.busy.Lock()
	owed := c.spoken && c.loop.OwesLastChance()
	c.spoken = false
	if c.busy.Unlock(); !owed {
		return nil
	}
	return c.onConversation(ctx, func(ctx context.Context) error {
		c.loop.LastChance(ctx)
		return nil
	})
}

// onConversation does nothing where there is no session yet. The last message's stop reason stays.
func (c *Chat) onConversation(ctx context.Context, do func(context.Context) error) error {
	if c.ID() == "" {
		return nil
	}
	before, err := c.client.find(ctx, c.ID())
	if err != nil {
		return err
	}
	_, err = c.use(ctx, before.Title, func(ctx context.Context, _ *turn) agent.Outcome {
		if err := do(ctx); err != nil {
			return agent.Outcome{Reason: agent.SandboxError, Err: err}
		}
		if before.StopReason == "" || before.StopReason == string(agent.SandboxError) {
			return agent.Outcome{Reason: agent.Completed}
		}
		return agent.Outcome{Reason: agent.StopReason(before.StopReason), Rule: before.StopDetail}
	})
	return err
}

func (c *Chat) reset(ctx context.Context, by string) error {
	c.loop.LastChance(ctx)
	c.journal.Emit(agent.Reset{By: by})
	if err := c.journal.Settle(); err != nil {
		return err
	}
	c.turn.renewPrompt()
	c.spoken = false
	return c.newLoop()
}

// tokensOf returns the size of a stored conversation.
func (c *Client) tokensOf(record store.Session) int {
	loop := &agent.Agent{Conversation: compress.New(compressionOptions(c.config), "", nil), Tools: tools.New(tools.Options{})}
	if c.recall(record, loop) != nil || len(loop.Conversation.Messages()) == 0 { // the next use reports the error
		return 0
	}
	return loop.Conversation.Tokens()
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
