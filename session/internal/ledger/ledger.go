package ledger

import (
	"cmp"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/activity"
)

// A Ledger is the record and the events of one session. Its methods may be called at the same time.
type Ledger struct {
	book *Book
	id   string
	// lock is nil for a session that is only looked at.
	lock *os.File

	mu          sync.Mutex
	record      store.Session
	checkpoints []agent.Checkpoint
	// result is a tool's result that waits to be stored with its checkpoint.
	result agent.Event
	// clock is when the record's Seconds were last brought up to date. It is zero while no time is counted.
	clock time.Time
	// monitor is told of each event while a turn runs.
	monitor *activity.Monitor
	// earlyNotices wait while holdsNotices is set, so that they follow their turn's first event.
	holdsNotices bool
	earlyNotices []string
	// listening is the lock of [Ledger.Listen].
	listening *os.File
	// isReplica says that another machine drives the session. expected is the checkpoint of that machine's which is being copied.
	isReplica bool
	expected  *expectedCopy
}

// ID returns the session's id.
func (l *Ledger) ID() string { return l.id }

// Dir returns the session's folder in Berth's home.
func (l *Ledger) Dir() string { return l.book.Home.Session(l.id) }

// Taken reports whether this ledger has the session's lock, and so may be saved.
func (l *Ledger) Taken() bool { return l.lock != nil }

// Close lets go of the session.
func (l *Ledger) Close() error {
	if l.lock == nil {
		return nil
	}
	l.StopListening()
	return l.lock.Close()
}

// Record returns a copy of the record. The caller must not change what its slices and pointers lead to.
func (l *Ledger) Record() store.Session {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.record
}

// Edit changes the record in memory. The next save stores the change. Edit must not use the ledger.
func (l *Ledger) Edit(edit func(*store.Session)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit(&l.record)
}

// Update changes the record and stores it.
func (l *Ledger) Update(edit func(*store.Session)) error {
	l.Edit(edit)
	return l.Save()
}

// Create stores a drafted session.
func (l *Ledger) Create() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.book.Store.Create(&l.record)
}

// Save stores the record and the events in one transaction, and then announces the events.
func (l *Ledger) Save(events ...agent.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.save(events)
}

func (l *Ledger) save(events []agent.Event) (err error) {
	r := &l.record
	for _, event := range events {
		if err := l.keepImages(imagesOf(event)); err != nil {
			return err
		}
	}
	pending, pendingImages := r.Pending, r.PendingImages
	records := make([]agent.Record, len(events))
	rows := make([]store.Event, len(events))
	for i, event := range events {
		records[i] = l.book.newRecord(l.id, event)
		if rows[i], err = toRow(records[i]); err != nil {
			return err
		}
		apply(r, records[i].Event)
	}
	if now := awake.Now(); !l.clock.IsZero() {
		r.Seconds += now.Sub(l.clock).Seconds()
		l.clock = now
	}
	r.Answer = l.book.Mask.Text(r.Answer)
	r.StopDetail = l.book.Mask.Text(r.StopDetail)
	if err := l.book.Store.Save(r, rows...); err != nil {
		r.Pending = pending // a later save that finds room must not drop the task
		r.PendingImages = pendingImages
		return err
	}
	if !r.Role.Throwaway() { // whose parent reports the check
		for _, record := range records {
			l.announce(record)
		}
	}
	return nil
}

func (l *Ledger) announce(record agent.Record) {
	if l.monitor != nil {
		l.monitor.Touch()
	}
	l.book.announce(record)
}

// SetClock starts or stops the counting of the session's time.
func (l *Ledger) SetClock(running bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clock = time.Time{}
	if running {
		l.clock = awake.Now()
	}
}

// Watch has monitor hear of every event, and the session get the notices of no session, until stop is called.
func (l *Ledger) Watch(monitor *activity.Monitor) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.monitor = monitor
	l.book.running.Store(l.id, nil)
	return func() { l.book.running.Delete(l.id) }
}

// Notify stores a notice, and announces it.
func (l *Ledger) Notify(text string) { l.Show(agent.Notice(text)) }

// Show is [Book.Show] for this session.
func (l *Ledger) Show(event agent.Event) {
	l.mu.Lock()
	notice, isNotice := event.(agent.Notice)
	held := isNotice && l.holdsNotices
	if held {
		l.earlyNotices = append(l.earlyNotices, string(notice))
	} else if l.monitor != nil {
		l.monitor.Touch()
	}
	l.mu.Unlock()
	if !held {
		l.book.Show(l.id, event)
	}
}

// ShowNow is [Ledger.Show] for a notice that cannot wait for the turn to begin, such as the link of a login.
func (l *Ledger) ShowNow(event agent.Event) { l.book.Show(l.id, event) }

// HoldNotices keeps notices back until [Ledger.ReleaseNotices].
func (l *Ledger) HoldNotices() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holdsNotices = true
}

// ReleaseNotices passes on the notices that have waited for a turn to begin. If no turn has begun, they are shown and not stored.
func (l *Ledger) ReleaseNotices(begun bool) {
	l.mu.Lock()
	notices := l.earlyNotices
	l.earlyNotices = nil
	l.holdsNotices = false
	l.mu.Unlock()
	for _, text := range notices {
		if begun {
			l.Notify(text)
		} else {
			l.book.Remark(text)
		}
	}
}

// Conclude stores how a turn has ended. The exit code is nil unless the turn ran the user's own command.
func (l *Ledger) Conclude(outcome agent.Outcome, exitCode *int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := &l.record
	r.State = store.Finished
	r.Queued = false
	if r.MergedHead == r.Head {
		r.State = store.Merged
	}
	if outcome.Err != nil {
		r.Error = l.book.Mask.Text(outcome.Err.Error())
	}
	firstLine, _, _ := strings.Cut(r.Error, "\n")
	r.StopReason = string(outcome.Reason)
	r.StopDetail = cmp.Or(outcome.Rule, firstLine)
	r.Answer = cmp.Or(outcome.Answer, r.Answer)
	r.ExitCode = exitCode
	return l.save([]agent.Event{agent.SessionFinished{StopReason: outcome.Reason, StopDetail: r.StopDetail, Answer: outcome.Answer, Branch: r.Branch}})
}
