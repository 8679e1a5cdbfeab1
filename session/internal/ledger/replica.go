package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
)

// A replica is this machine's copy of a session that another machine drives. It is stored
// as running, and has its lock taken only while news of the session is written.

// Driven reports whether some process has the session, on this machine or, as far as it knows, on another.
func (b *Book) Driven(id string) bool { return b.Locked(id) || b.away(id) != nil }

// away returns nil unless another machine drives the session.
func (b *Book) away(id string) *store.Detached {
	if record, err := b.Lookup(id); err == nil && record.IsAway() {
		return record.Detached
	}
	return nil
}

// TakeReplica locks a replica for this process, or returns [ErrBusy], also if the session is no longer away.
func (b *Book) TakeReplica(record store.Session) (*Ledger, error) {
	lock, err := LockFolder(b.Home.Session(record.ID), time.Second)
	if err != nil {
		return nil, err
	}
	if record, err = b.Lookup(record.ID); err == nil && !record.IsAway() {
		err = ErrBusy
	}
	l := &Ledger{book: b, id: record.ID, lock: lock, record: record, isReplica: true}
	if err == nil {
		l.checkpoints, err = Events[agent.Checkpoint](b, record)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return l, nil
}

// A Copied is an event from another machine, with what it adds to the conversation, if anything.
type Copied struct {
	agent.Record
	Message []byte
}

// Decode checks an event from another machine.
func Decode(row store.Event) (c Copied, err error) {
	if err := json.Unmarshal(row.JSON, &c.Record); err != nil {
		return c, err
	}
	c.Message = row.Message
	if c.Message != nil && !json.Valid(c.Message) {
		return c, fmt.Errorf("the message of an event %q is no JSON", c.Event.Type())
	}
	return c, nil
}

// SaveCopies stores the record with events of another machine's, which has counted them already.
func (l *Ledger) SaveCopies(events []Copied) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	rows := make([]store.Event, len(events))
	for i, event := range events {
		record := agent.Record{Session: l.id, Time: event.Time, Event: l.book.Mask.Event(event.Event)}
		rows[i] = store.Event{Type: record.Event.Type(), Message: event.Message}
		if rows[i].JSON, err = record.MarshalJSON(); err != nil {
			return err
		}
	}
	return l.book.Store.Save(&l.record, rows...)
}

// An expectedCopy is a checkpoint of another machine's.
type expectedCopy struct {
	reason string
	at     time.Time
	edit   func(*store.Session)
}

// ExpectCopy has the next checkpoint with a reason stored with another machine's time, and in one transaction with a change of the record.
func (l *Ledger) ExpectCopy(reason string, at time.Time, edit func(*store.Session)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expected = &expectedCopy{reason, at, edit}
}

// saveCopiedCheckpoint stores a checkpoint of a replica's. One that is not expected holds the user's edits.
func (l *Ledger) saveCopiedCheckpoint(checkpoint agent.Checkpoint) error {
	record := l.book.newRecord(l.id, checkpoint)
	if expected := l.expected; expected != nil && expected.reason == checkpoint.Reason {
		l.expected = nil
		record.Time = expected.at
		expected.edit(&l.record)
	}
	row, err := toRow(record)
	if err != nil {
		return err
	}
	apply(&l.record, checkpoint)
	return l.book.Store.Save(&l.record, row)
}

// Relay tells the observer of a stored event that another machine has made.
func (b *Book) Relay(record agent.Record) { b.announce(record) }

// HeardCount returns how many told messages have gone to a session's model.
func (b *Book) HeardCount(record store.Session) (int, error) {
	return b.Store.CountUpTo(&record, agent.Told{}.Type(), record.Heard)
}

// HeardPosition returns the value of [store.Session.Heard] for a count from [Book.HeardCount].
func (b *Book) HeardPosition(record store.Session, count int) (int64, error) {
	return b.Store.PositionAfter(&record, agent.Told{}.Type(), count)
}
