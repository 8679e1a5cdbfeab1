package session

import (
	"cmp"
	"context"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/usage"
)

// This file has the chat as another agent uses it, through `berth mcp`.

// Tools returns the tools that [Chat.Call] takes.
func (c *Chat) Tools() []model.Tool {
	settings := c.client.settings
	toolsets := toolset.Catalog{Settings: settings}.ForAgent(c.start.Toolsets)
	return tools.New(tools.Options{Toolsets: toolsets, Timeout: settings.Terminal.Timeout}).Describe()
}

// Call runs one call of another agent's, through the gate. What it changes gets a checkpoint.
func (c *Chat) Call(ctx context.Context, name, arguments string) (result tools.Result, err error) {
	if c.refusal != nil {
		return result, c.refusal
	}
	_, err = c.use(ctx, c.agentsTask(), func(ctx context.Context, _ *drive.Env) drive.Result {
		result = c.loop().Do(ctx, model.Call{Name: name, Arguments: arguments})
		return drive.Ended(agent.Completed)
	})
	return result, err
}

// Refresh makes or takes the session, and has it take in what has changed in its sandbox and in the user's folders.
func (c *Chat) Refresh(ctx context.Context) (Info, error) {
	return c.use(ctx, c.agentsTask(), awaitSandbox)
}

func awaitSandbox(ctx context.Context, env *drive.Env) drive.Result {
	if _, err := env.Box.Ready(ctx); err != nil && ctx.Err() != nil {
		return drive.Ended(agent.Interrupted)
	}
	return drive.Ended(agent.Completed)
}

func (c *Chat) agentsTask() string { return cmp.Or(c.start.Title, "Work of another agent") }

// Another agent can name any session of the repository. The two functions below keep the agent
// from gaining by that what the user has granted only to an earlier command.

func (c *Client) requireCopy(r store.Session) error {
	if r.Location() != store.InWorktree && c.settings.Worktree {
		return usage.Errorf("the session %s works in the user's own folder, and `berth mcp` only on copies", r.ID).
			Hint("start a new session, or have the user run `berth mcp --set worktree=false`")
	}
	return nil
}

func (c *Client) requireSameSandbox(r store.Session) error {
	for _, own := range c.planner.Kept(r.Terminal) {
		if now, _ := c.settings.Get(own.Key); now.Text != own.Value && own.Key != "terminal.confine" { // a session keeps that key only as "require"
			return usage.Errorf("the session %s has its own %s, which `berth mcp` was not given", r.ID, own.Key).
				Hint("start a new session from its branch, or have the user run `berth mcp --set '%s=%s'`", own.Key, own.Value)
		}
	}
	return nil
}
