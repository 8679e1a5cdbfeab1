package session

import (
	"cmp"
	"context"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/usage"
)

// Tell gives a session's model a message. If the model is at work, it gets the message at its next step, and
// Tell returns at once. Otherwise Tell waits until the session is free, and resumes it as [Client.Run] does with start.
//
// The model gets the message exactly once. If a turn is stopped or crashes first, the next turn begins with the message.
// After an error without a session in Info, the message is not stored, unless the error says so.
func (c *Client) Tell(ctx context.Context, id, text string, start Start) (info Info, err error) {
	defer c.leave(&err)
	record, err := c.find(ctx, id)
	if err != nil {
		return info, err
	}
	start.Resume = record.ID
	t := &telling{client: c, start: start, text: text}
	if c.book.Mask.Typed(text) == "" {
		return info, usage.Errorf("the message is empty").Hint("say what to do: berth tell %s \"add a test too\"", record.ID)
	}
	defer c.hosts.Follow(ctx, record)()
	for done := false; !done && err == nil; {
		if info, done, err = t.try(ctx); !done && err == nil {
			err = ledger.Pause(ctx)
		}
	}
	if err != nil && t.stored && info.Session == "" {
		err = hint.For(err).Hint("the message is stored, and `berth run -r %s` gives it to the model", record.ID)
	}
	return info, err
}

// A telling is one message on its way to a session.
type telling struct {
	client *Client
	start  Start
	text   string
	// stored says that the message is among the session's events.
	stored bool
}

// try reports false if the session is busy with something that takes no message, such as saving its work.
func (t *telling) try(ctx context.Context) (info Info, done bool, err error) {
	c, id := t.client, t.start.Resume
	record, err := t.current()
	if err != nil {
		return info, false, err
	}
	if !t.stored && c.book.Listening(id) {
		c.opener.LearnSecrets(ctx, record)
		if t.stored, err = t.store(ctx, record); !t.stored || err != nil {
			return info, false, err
		}
		return t.try(ctx) // the session may have stopped listening meanwhile
	}
	if !t.stored && c.hosts.IsSilent(record) {
		return info, false, hint.Errorf("the session %s is on %s, which does not answer", id, record.Detached.Host).Hint("try again when it does")
	}
	if t.stored && (c.book.Listening(id) || len(c.book.Unheard(record)) == 0) {
		return c.conclusion(record), true, nil
	}
	if t.isBusy(record) {
		return info, false, nil
	}
	task := t.text
	if t.stored {
		task = ""
	}
	if info, err = c.Run(ctx, task, t.start); info.Session == "" && ctx.Err() == nil {
		if record, lookErr := t.current(); lookErr == nil && t.isBusy(record) { // another process was quicker
			return info, false, nil
		}
	}
	return info, true, err
}

// store reports false if a session on a host has stopped listening.
func (t *telling) store(ctx context.Context, record store.Session) (stored bool, err error) {
	c := t.client
	text := c.book.Mask.Typed(t.text)
	if record.IsAway() {
		return c.hosts.Tell(ctx, record, text)
	}
	err = c.book.Tell(record.ID, text)
	return err == nil, err
}

// current returns the session's record, or an error if no model can hear the message there.
func (t *telling) current() (store.Session, error) {
	book := t.client.book
	record, err := book.Lookup(t.start.Resume)
	if err = cmp.Or(err, ledger.RequireFiles(record), ledger.RequireOwnWork(record)); err != nil {
		return record, err
	}
	record = book.Current(record)
	// A pipeline that has ended may have been resumed with a task, and then a model listens.
	if record.Pipeline != nil && record.State.Live() && !t.stored && !book.Listening(record.ID) {
		return record, usage.Errorf("the session %s runs a pipeline, and has no model of its own", record.ID).
			Hint("name one of its steps; `berth show %s` lists them", record.ID)
	}
	return record, nil
}

// isBusy reports whether another process has the session, and would not let go of it.
func (t *telling) isBusy(record store.Session) bool {
	return !record.Kept && t.client.book.Driven(record.ID)
}
