package acpserver

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// A chat is one session that the editor has open.
type chat struct {
	// id is the session's id, also before its first message has made the session.
	id      acp.SessionId
	client  *session.Client
	session *session.Chat
	thread  *thread

	// life ends when the chat is closed. Prompting is held during each prompt.
	life      context.Context
	end       context.CancelFunc
	prompting sync.Mutex
}

// unknownSession is the error for an id that names no stored session.
type unknownSession struct{ error }

// newChat starts no sandbox. The chat lasts until it is closed, or until life ends.
func newChat(ctx, life context.Context, editor *acp.AgentSideConnection, options session.Options, start session.Start, resume acp.SessionId) (_ *chat, err error) {
	c := &chat{}
	c.life, c.end = context.WithCancel(life)
	defer func() {
		if err != nil {
			c.end()
		}
	}()
	resolved, _ := filepath.EvalSymlinks(options.Dir) // opening the client reports the error
	c.thread = &thread{ctx: c.life, editor: editor, folder: folder{named: options.Dir, resolved: resolved, isStart: resume == ""}}
	options.Observe = c.thread.observe
	options.Ask = c.thread.ask
	options.Approve = c.thread.approve
	if c.client, err = session.Open(options); err != nil {
		return nil, err
	}
	start.Attended = true
	if resume != "" {
		start = start.Resuming(string(resume))
		if err := c.requireOwn(ctx, start.Resume); err != nil {
			return nil, errors.Join(err, c.client.Close())
		}
	}
	if c.session, err = c.client.Chat(ctx, start); err != nil {
		return nil, errors.Join(err, c.client.Close())
	}
	own := c.session.Reserve()
	c.id = cmp.Or(resume, acp.SessionId(own))
	c.thread.begin(c.client, c.id, own)
	return c, nil
}

// requireOwn refuses a session that is not one of the folder's repository, since /merge would change another checkout than the editor's.
func (c *chat) requireOwn(ctx context.Context, id string) error {
	if _, err := c.client.FullIDs(ctx, id); err != nil {
		return unknownSession{err}
	}
	info, err := c.client.Show(ctx, id)
	if _, inside := below(info.Checkout, c.thread.folder.resolved); err != nil || inside {
		return err
	}
	all, err := c.client.List(ctx, false, 0) // it may be from another worktree
	if err != nil || slices.ContainsFunc(all, func(other session.Info) bool { return other.Session == info.Session }) {
		return err
	}
	return &session.UsageError{Err: hint.Errorf("the session %s works in %s", info.Session, info.Checkout).Hint("open that folder in the editor")}
}

func (c *chat) close() error {
	c.end()
	c.prompting.Lock()
	defer c.prompting.Unlock()
	return errors.Join(c.session.Close(), c.client.Close())
}

// prompt has the model work on a message, or carries out a command.
func (c *chat) prompt(ctx context.Context, blocks []acp.ContentBlock) (acp.StopReason, error) {
	c.prompting.Lock()
	defer c.prompting.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	if ctx.Err() != nil || c.life.Err() != nil {
		return acp.StopReasonCancelled, nil
	}
	c.thread.release()
	c.thread.cancelPrompt.Store(&cancel)
	defer c.thread.cancelPrompt.Store(nil)

	reason := agent.Completed
	text, images, err := readPrompt(ctx, blocks, c.thread.folder)
	if command, argument := findCommand(text); err == nil && command != nil {
		c.runCommand(ctx, command, argument)
	} else if err == nil {
		reason, err = c.say(ctx, text, images)
	}
	switch {
	case ctx.Err() != nil, reason == agent.Interrupted:
		if reason == agent.SandboxError && err != nil { // the protocol allows no error here, but work may be missing
			c.thread.report(view.Error(err))
		}
		return acp.StopReasonCancelled, nil
	case reason == agent.MaxTurns:
		return acp.StopReasonMaxTurnRequests, err
	}
	return acp.StopReasonEndTurn, err
}

func (c *chat) say(ctx context.Context, text string, images []session.Image) (agent.StopReason, error) {
	info, err := c.session.Say(ctx, text, images...)
	c.thread.endTurn()
	if info.StopReason == nil {
		return "", err
	}
	c.thread.report(view.AfterMessage(info, width))
	status := c.session.Status()
	usage := &acp.SessionUsageUpdate{Used: int64(status.Tokens), Size: int64(status.Window)}
	if cost := status.Usage.Cost; cost != nil {
		usage.Cost = &acp.Cost{Amount: *cost, Currency: "USD"}
	}
	if status.Window > 0 {
		c.thread.send(acp.SessionUpdate{UsageUpdate: usage})
	}
	return *info.StopReason, err
}

// replay shows the editor the session's stored events.
func (c *chat) replay(ctx context.Context) error {
	review, err := c.client.Review(ctx, c.session.ID()) // one for all checkpoints, since each reads the whole session
	if err != nil {
		return err
	}
	defer review.Close()
	err = c.client.Log(ctx, c.session.ID(), false, func(record agent.Record) error {
		c.thread.showStored(record, review)
		return ctx.Err()
	})
	if review.StopReason == nil && review.State != session.Crashed {
		c.thread.report(view.Rows{view.Remark("the session is still at work elsewhere; `berth attach " + review.Session + "` follows it")})
	} else {
		c.thread.endTurn()
	}
	return err
}
