package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// use does some work in the session, and leaves its sandbox up unless that has failed or been stopped.
func (c *Chat) use(ctx context.Context, task string, work func(context.Context, *turn) agent.Outcome) (Info, error) {
	c.busy.Lock()
	defer c.busy.Unlock()
	t, err := c.wake(ctx, task)
	if err != nil {
		return Info{}, err
	}
	working, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(t.ctx, cancel)
	outcome := work(working, t)
	release()
	cancel()
	if err := c.journal.Settle(); err != nil {
		outcome = agent.Outcome{Reason: agent.SandboxError, Err: err}
	}
	defer c.noteStatus(t, c.loop)
	if outcome.Reason == agent.SandboxError || !t.hasStarted() || t.ctx.Err() != nil || t.pause(outcome) != nil {
		c.turn = nil
		return t.finish(outcome)
	}
	return c.client.describeTree(ctx, t.record), c.client.mask.error(outcome.Err)
}

// wake returns a turn that runs: the one that has been kept, or else a new one.
func (c *Chat) wake(ctx context.Context, task string) (*turn, error) {
	if t := c.turn; t != nil && t.ctx.Err() == nil && t.resume(ctx, task) == nil {
		c.loop.Budget = t.budget
		return t, nil
	}
	if err := c.letGo(); err != nil {
		c.client.show(c.ID(), agent.Notice(inOneLine(err)))
	}
	// The turn outlives this use, whose end may only stop its beginning.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, end)()
	t, err := c.client.begin(life, task, c.chosen, c.start)
	if err != nil {
		return nil, err
	}
	c.start.Resume, c.start.From, c.start.Dirty, c.start.Fork = t.id, "", false, ""
	c.mu.Lock()
	c.status.Session = t.id
	c.mu.Unlock()
	c.turn, c.journal = t, newJournal(t)
	if err := c.newLoop(); err != nil {
		c.turn = nil
		_, err = t.finish(agent.Outcome{Reason: agent.SandboxError, Err: err})
		return nil, err
	}
	go c.watch(t)
	return t, nil
}

func (c *Chat) newLoop() error {
	c.loop = c.turn.newAgent(c.journal)
	t := c.turn
	c.loop.Inbox = func() []string {
		messages := c.Unheard()
		t.noteAddresses(strings.Join(messages, "\n"))
		return messages
	}
	return c.turn.recall(c.loop)
}

func (c *Chat) noteStatus(t *turn, loop *agent.Agent) {
	r := t.snapshot()
	usage := c.client.usageOfAll(r)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status.Backend, c.status.Usage = r.Backend, usage
	if !c.start.Driven {
		c.status.Tokens, c.status.Window = loop.Conversation.Tokens(), loop.Routes[0].Window.Known()
	}
}

// letGo ends the turn that has been kept, if there is one.
func (c *Chat) letGo() error {
	t := c.turn
	if t == nil {
		return nil
	}
	c.turn = nil
	outcome := agent.Outcome{Reason: agent.Completed}
	if t.interrupted() {
		outcome.Reason = agent.Interrupted
	}
	_, err := t.finish(outcome)
	return err
}

// yieldFile appears in the folder of a session that a chat has kept, when another process wants it.
func (c *Client) yieldFile(id string) string { return filepath.Join(c.sessionDir(id), "yield") }

// watch lets go of a kept turn when it is wanted or stopped, once it is not in use.
func (c *Chat) watch(t *turn) {
	for t.ctx.Err() == nil && os.Remove(c.client.yieldFile(t.id)) != nil {
		select {
		case <-t.ctx.Done():
		case <-time.After(pollInterval):
		}
	}
	c.busy.Lock()
	defer c.busy.Unlock()
	if c.turn == t {
		t.notify("another command has taken the session, so its background commands have ended")
		if err := c.letGo(); err != nil {
			t.notify(inOneLine(err))
		}
	}
}

// evict asks a chat that is idle to let go of a session, and returns that as it is then.
func (c *Client) evict(ctx context.Context, record store.Session) (store.Session, error) {
	dir := c.sessionDir(record.ID)
	if !record.Kept || !locked(dir) {
		return record, nil
	}
	if err := os.WriteFile(c.yieldFile(record.ID), nil, 0o600); err != nil {
		return record, err
	}
	defer os.Remove(c.yieldFile(record.ID))
	wait := filelock.Wait{Patience: time.Minute}
	err := wait.Until(ctx, func() (bool, error) { return !locked(dir), nil }, lockFile(dir))
	if errors.As(err, new(*filelock.BusyError)) {
		return record, c.inUse(record.ID)
	}
	if err != nil {
		return record, err
	}
	return c.lookup(ctx, record.ID)
}

// pause does what the end of a turn does, but leaves the sandbox running. Another
// agent's calls are too many for a commit each, so they stay checkpoints.
func (t *turn) pause(outcome agent.Outcome) error {
	if t.box == nil || t.box.Lost() {
		return errors.New("the sandbox is lost")
	}
	if t.start.Driven {
		return t.change(func(r *store.Session) { r.Kept = true })
	}
	defer t.activity.touch()
	// A background command may be waiting at the gate, which stores its answer.
	defer t.gate.shut()()
	ctx := context.WithoutCancel(t.ctx)
	outcome.Answer = t.client.mask.text(outcome.Answer)
	if t.hasCheckpoints {
		if err := t.collectFiles(ctx, t.box); err != nil {
			return err
		}
	}
	if err := t.publish(ctx, t.task, outcome.Answer); err != nil {
		return err
	}
	t.record.Kept = true
	if err := cmp.Or(t.conclude(outcome), t.client.store.Sync()); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused, t.clock = true, time.Time{}
	return nil
}

// resume has a kept turn run again, with what the user has changed meanwhile.
func (t *turn) resume(ctx context.Context, task string) error {
	if t.box.Lost() {
		return errors.New("the sandbox is lost")
	}
	t.task, t.modelKnows, t.losses = task, false, 0
	if t.start.Driven {
		return t.change(func(r *store.Session) { r.Kept = false })
	}
	defer t.gate.shut()()
	if err := cmp.Or(t.takeInEdits(ctx), t.refill(ctx), t.joinFamily()); err != nil {
		return err
	}
	t.paused, t.resumed = false, true
	t.activity.touch()
	return t.save(t.markRunning())
}

// takeInEdits makes checkpoints of what background commands and the user have changed.
func (t *turn) takeInEdits(ctx context.Context) error {
	switch {
	case !t.hasCheckpoints:
		return nil
	case t.layout.Borrowed:
		return t.checkpoint(worktree.Edit)
	}
	if err := t.checkpoint(worktree.Work); err != nil {
		return err
	}
	if t.record.InPlace {
		return t.files.Capture(ctx, t.files.Folder(), worktree.Edit)
	}
	return t.files.CatchUp(ctx)
}

// refill brings the sandbox's files and git directory up to the session's, if they are behind.
func (t *turn) refill(ctx context.Context) error {
	if !t.hasCheckpoints || t.files.Seeded() && (t.layout.Borrowed || t.isLive(t.box.Marked(ctx, markLive))) {
		return nil
	}
	if err := t.box.Mark(ctx, markLive, ""); err != nil {
		return err
	}
	if err := t.files.Fill(ctx, t.forFiles(t.box), false, func(int, int, bool) {}); err != nil {
		return err
	}
	return t.box.Mark(ctx, markLive, strconv.Itoa(len(t.checkpoints)))
}
