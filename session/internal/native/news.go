package native

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/agent"
)

// news returns what the model must know of the time since its last answer. If the wait for the sandbox is stopped, it returns why.
func (c *Conversation) news(ctx context.Context) (news string, stopped agent.Outcome) {
	if len(c.loop.Conversation.Messages()) == 0 {
		return "", stopped
	}
	// What has changed shows only once the sandbox has its files. The work of children is offered in a sandbox that is up.
	env := c.env
	ready := env.Box.Filled()
	if env.Record().HasChildren {
		ready = env.Box.Started()
	}
	if stopped = c.loop.Await(ctx, ready, stopped); stopped.Reason != "" {
		return "", stopped
	}
	if ctx.Err() != nil {
		return "", agent.Outcome{Reason: agent.Interrupted}
	}
	checkpoints := env.Ledger().Checkpoints()
	news = describeChanges(checkpoints[min(env.Record().Known, len(checkpoints)):])
	if !c.greeted {
		news = " This session was resumed. " + env.Box.Lacks() + news
		if c.driver.Subagents != nil {
			news += c.driver.Subagents.SettleOrphans(ctx, env)
		}
	}
	if news == "" {
		return "", stopped
	}
	return "\n\n[Berth]" + news, stopped
}

// describeChanges names the files of the checkpoints that the model knows nothing of.
func describeChanges(unknown []agent.Checkpoint) string {
	const most = 100
	var paths []string
	incomplete := false
	for _, checkpoint := range unknown {
		paths = append(paths, checkpoint.Paths...)
		incomplete = incomplete || checkpoint.Files > len(checkpoint.Paths)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if len(paths) == 0 {
		return ""
	}
	list := fmt.Sprintf("%q", paths[:min(len(paths), most)])
	if incomplete || len(paths) > most {
		list += " and more"
	}
	return " These files may have changed since you saw them, by the user's edit, command or undo: " + list + "."
}
