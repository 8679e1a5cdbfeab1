package main

import (
	"context"
	"os"

	"github.com/berth/berth/session"
)

// runTask and tellSession take claude-host over from the client, since Claude Code needs this program for `berth mcp`.

func runTask(ctx context.Context, client *session.Client, task string, start session.Start) (session.Info, error) {
	if start.Detach || !client.WantsClaudeHost(ctx, start) {
		return client.Run(ctx, task, start)
	}
	self, err := os.Executable()
	if err != nil {
		return session.Info{}, err
	}
	return client.RunClaudeHost(ctx, self, task, start)
}

func tellSession(ctx context.Context, client *session.Client, id, text string, start session.Start) (session.Info, error) {
	if !client.WantsClaudeHost(ctx, start.Resuming(id)) {
		return client.Tell(ctx, id, text, start)
	}
	self, err := os.Executable()
	if err != nil {
		return session.Info{}, err
	}
	return client.TellClaudeHost(ctx, self, id, text, start)
}
