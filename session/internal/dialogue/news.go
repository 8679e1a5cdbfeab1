package dialogue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/attach"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/worktree"
)

// nextMessage returns the pending task with all that goes along with it. If a wait for the sandbox is stopped, it returns why.
func (c *Conversation) nextMessage(ctx context.Context) (message model.Message, stopped agent.Outcome) {
	env := c.Env
	news, stopped := c.news(ctx)
	if stopped.Reason != "" {
		return message, stopped
	}
	env.NoteAddresses(env.Ledger().TakeTold())
	message = model.Message{Text: cmp.Or(env.Record().Pending, "Go on with the task."), Images: env.Ledger().PendingImages()}
	message = c.withAttachments(ctx, message)
	if env.Kind == drive.Chat && ctx.Err() != nil { // the message stays pending, and gets its files next time
		return message, agent.Outcome{Reason: agent.Interrupted}
	}
	if news != "" {
		message.Text += attach.Preface + strings.TrimSpace(news)
	}
	return message, stopped
}

// ReadInbox returns what the user has told the session, and then what the user has typed in its chat.
func (c *Conversation) ReadInbox() (messages []model.Message) {
	// Storing a message clears the pending task, so the told text must be the next message to be stored.
	if l := c.Env.Ledger(); l.TakeSignal(ledger.Told) && c.Env.Journal.Settle() == nil {
		if text := l.TakeTold(); text != "" {
			messages = append(messages, model.Message{Text: text})
		}
	}
	if c.driver.Inbox != nil {
		messages = append(messages, c.driver.Inbox()...)
	}
	for i, message := range messages {
		c.Env.NoteAddresses(message.Text)
		messages[i] = c.withAttachments(c.messageCtx, message)
	}
	return messages
}

// withAttachments returns a chat's message with the files that it names.
func (c *Conversation) withAttachments(ctx context.Context, message model.Message) model.Message {
	if c.Env.Kind != drive.Chat {
		return message
	}
	_, window := c.Worker.Size()
	return attach.Files(ctx, c.Env, message, window, c.driver.Seen)
}

// news returns what the model must know of the time since its last answer. If the wait for the sandbox is stopped, it returns why.
func (c *Conversation) news(ctx context.Context) (news string, stopped agent.Outcome) {
	env := c.Env
	if !c.Worker.HasBegun() {
		return describeSync(c.unknownCheckpoints(), env.Record()), stopped
	}
	// What has changed shows only once the sandbox has its files. The work of children is offered in a sandbox that is up.
	ready := env.Box.Filled()
	if env.Record().HasChildren {
		ready = env.Box.Started()
	}
	if stopped = c.Worker.Await(ctx, ready, stopped); stopped.Reason != "" {
		return "", stopped
	}
	if ctx.Err() != nil {
		return "", agent.Outcome{Reason: agent.Interrupted}
	}
	unknown := c.unknownCheckpoints()
	news = describeSync(unknown, env.Record()) + describeChanges(unknown)
	if !c.greeted {
		news = " This session was resumed. " + env.Box.Lacks() + news
		if c.driver.SettleOrphans != nil {
			news += c.driver.SettleOrphans(ctx, env)
		}
	}
	return news, stopped
}

// unknownCheckpoints returns the checkpoints that the model has neither made nor been told of.
func (c *Conversation) unknownCheckpoints() []agent.Checkpoint {
	checkpoints := c.Env.Ledger().Checkpoints()
	return checkpoints[min(c.Env.Record().Known, len(checkpoints)):]
}

// describeSync tells of a sync among the checkpoints that the model knows nothing of, unless an undo has followed.
func describeSync(unknown []agent.Checkpoint, record store.Session) string {
	synced := false
	for _, checkpoint := range unknown {
		reason := worktree.Reason(checkpoint.Reason)
		synced = reason == worktree.Sync || synced && reason != worktree.Undo
	}
	if !synced {
		return ""
	}
	return fmt.Sprintf(" The user has synced their own commits and edits into the workspace. Those are not your work, so keep them. "+
		"Your work now sits on the commit %.12s; `git log` shows what has come. Do not amend, squash or reset that commit, or any before it.", record.WorkBase)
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
