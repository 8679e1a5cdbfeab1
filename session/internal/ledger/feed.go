package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/berth/berth/agent"
)

// A feed hands records to the observer one at a time, in order, and makes no publisher wait.
type feed struct {
	observe func(agent.Record)

	mu sync.Mutex
	// queue has the records that the observer has not finished with. A goroutine drains it while it has any.
	queue []agent.Record
	// delivered counts the records that have left the queue, and progress signals each.
	delivered int
	progress  sync.Cond
}

func newFeed(observe func(agent.Record)) *feed {
	f := &feed{observe: observe}
	f.progress.L = &f.mu
	return f
}

func (f *feed) publish(record agent.Record) {
	if f.observe == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queue = append(f.queue, record)
	if len(f.queue) == 1 {
		go f.drain()
	}
}

func (f *feed) drain() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.queue) > 0 {
		record := f.queue[0]
		f.mu.Unlock()
		f.observe(record)
		f.mu.Lock()
		f.queue = f.queue[1:]
		f.delivered++
		f.progress.Broadcast()
	}
}

// Flush returns once the observer has had every event so far.
func (b *Book) Flush() { b.AwaitObserver(context.Background()) }

// AwaitObserver is [Book.Flush] for a turn that is about to reach the user by another way, such as a
// question or a command's output. It gives up when ctx ends, so that a stuck observer holds up no stop.
func (b *Book) AwaitObserver(ctx context.Context) {
	f := b.feed
	release := context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.progress.Broadcast()
	})
	defer release()
	f.mu.Lock()
	defer f.mu.Unlock()
	for target := f.delivered + len(f.queue); f.delivered < target && ctx.Err() == nil; {
		f.progress.Wait()
	}
}

func (b *Book) newRecord(id string, event agent.Event) agent.Record {
	return agent.Record{Session: id, Time: time.Now().UTC(), Event: b.Mask.Event(event)}
}

func (b *Book) announce(record agent.Record) {
	b.log.write(record)
	b.feed.publish(record)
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
