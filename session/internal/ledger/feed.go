package ledger

import (
	"context"
	"time"

	"github.com/berth/berth/agent"
)

// Flush returns once the observer has had every event so far.
func (b *Book) Flush() { b.AwaitObserver(context.Background()) }

// AwaitObserver is [Book.Flush] for a turn that is about to reach the user by another way, such as a
// question or a command's output. It gives up when ctx ends, so that a stuck observer holds up no stop.
func (b *Book) AwaitObserver(ctx context.Context) { b.feed.await(ctx) }

func (b *Book) newRecord(id string, event agent.Event) agent.Record {
	return agent.Record{Session: id, Time: time.Now().UTC(), Event: b.Mask.Event(event)}
}

func (b *Book) announce(record agent.Record) {
	b.log(record)
	if b.feed.handle != nil {
		b.feed.send(record)
	}
}

// Show tells the observer of an event that belongs to no step. Of those, only a notice is stored.
// A notice of no session, such as one about an MCP server, is stored with each session that runs in this process.
func (b *Book) Show(id string, event agent.Event) {
	record := b.newRecord(id, event)
	if _, isNotice := event.(agent.Notice); isNotice && id != "" {
		b.storeNotice(record)
	} else if isNotice {
		for running := range b.running.Range {
			b.storeNotice(agent.Record{Session: running.(string), Time: record.Time, Event: record.Event})
		}
	}
	b.announce(record)
}

// Notify is [Book.Show] for a notice of no session.
func (b *Book) Notify(text string) { b.Show("", agent.Notice(text)) }

func (b *Book) storeNotice(record agent.Record) {
	if row, err := toRow(record); err == nil {
		_ = b.Store.Append(record.Session, row) // the notice may be about that very failure, and is still shown
	}
}

// Remark tells the user of the command at hand something that is no part of any session's history.
func (b *Book) Remark(text string) { b.announce(b.newRecord("", agent.Notice(text))) }
