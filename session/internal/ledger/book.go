// Package ledger keeps what is stored of sessions.
//
// A [Ledger] is one session's record, lock and ordered events. The [Book] finds and reads
// all sessions, for which it takes no lock and writes nothing. Events reach the
// observer from a goroutine of their own, so a slow observer holds up no writer.
package ledger

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/logfile"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/worktree"
)

// PollInterval is how often to look for what another process may have done, such as an answer or a stop.
const PollInterval = 100 * time.Millisecond

// A Book has all sessions of one home. Its methods may be called at the same time.
type Book struct {
	Home  home.Dir
	Store *store.Store
	// Mask is applied to every event before it is stored or shown.
	Mask *redact.Masker
	// NumbersNames adds a number to each new id. It is for a home whose sessions are copied to another, where their ids must be free too.
	NumbersNames bool

	// feed takes records to the observer.
	feed    *queue[agent.Record]
	logFile *logfile.Writer
	logger  *slog.Logger
	// running has the id of each session with a turn in this process.
	running sync.Map
}

// Open opens the store in a home, and makes both if need be. Observe may be nil.
func Open(dir home.Dir, mask *redact.Masker, observe func(agent.Record)) (*Book, error) {
	if err := os.MkdirAll(dir.Path(), 0o700); err != nil {
		return nil, hint.Errorf("cannot make Berth's home: %w", err).Hint("set BERTH_HOME to a folder that you can write to")
	}
	db, err := store.Open(dir.Path("berth.db"))
	if err != nil {
		return nil, err
	}
	logFile := &logfile.Writer{Path: dir.Path("logs", "agent.log"), MaxSize: maxLogSize}
	logger := slog.New(slog.NewTextHandler(logFile, nil))
	return &Book{Home: dir, Store: db, Mask: mask, feed: newQueue(observe), logFile: logFile, logger: logger}, nil
}

// Close waits for the observer, and closes the store and the log.
func (b *Book) Close() error {
	b.Flush()
	return errors.Join(b.Store.Close(), b.logFile.Close())
}

// Lookup returns the session with an id, a unique prefix of an id, or a branch's name.
func (b *Book) Lookup(id string) (store.Session, error) {
	prefix := strings.TrimPrefix(id, worktree.BranchName(""))
	matches, err := b.Store.WithPrefix(prefix, 6)
	switch {
	case err != nil:
		return store.Session{}, err
	case len(matches) == 0 || prefix == "":
		return store.Session{}, usage.Errorf("there is no session %q", id).Hint("`berth ls --all` lists them")
	case len(matches) == 1 || matches[0].ID == prefix:
		return matches[0], nil
	}
	names := make([]string, len(matches))
	for i, match := range matches {
		names[i] = match.ID
	}
	return store.Session{}, usage.Errorf("%q is ambiguous: it begins %s", id, strings.Join(names, ", ")).Hint("type more of the id")
}

// Knows reports whether a session with exactly this id is stored.
func (b *Book) Knows(id string) (bool, error) {
	matches, err := b.Store.WithPrefix(id, 1)
	return len(matches) > 0 && matches[0].ID == id, err
}

// Current returns the record with the state that the session is really in.
// A session that is stored as running may wait for a person, or its process may have died.
func (b *Book) Current(record store.Session) store.Session {
	if record.State != store.Running {
		return record
	}
	if record.IsAway() || b.Locked(record.ID) {
		if record.Queued || record.CutOff > 0 || WaitsForModel(record) || b.Store.Waiting(&record) {
			record.State = store.Waiting
		}
		return record
	}
	// The session may have ended well between the two looks.
	if again, err := b.Lookup(record.ID); err == nil {
		record = again
	}
	if record.State == store.Running && !record.IsAway() && !b.Locked(record.ID) {
		record.State = store.Crashed
	}
	return record
}

// Events returns all events of one type that a session has stored, oldest first.
func Events[E agent.Event](b *Book, record store.Session) ([]E, error) {
	var zero E
	events, _, err := store.Events[E](b.Store, &record, zero.Type(), 0, -1)
	return events, err
}

// LastNotices returns a session's notices since its last turn began, each once.
func (b *Book) LastNotices(record store.Session) (texts []string) {
	// The session is worth describing even if its notices cannot be read.
	since, _ := b.Store.PositionOfLast(&record, agent.SessionStarted{}.Type())
	notices, _, _ := store.Events[agent.Notice](b.Store, &record, agent.Notice("").Type(), since, -1)
	for _, notice := range notices {
		if !slices.Contains(texts, string(notice)) {
			texts = append(texts, string(notice))
		}
	}
	return texts
}

// Follow visits a session's stored events. If caughtUp is not nil, it goes on until
// the session has ended, and calls caughtUp whenever it has visited all events so far.
func (b *Book) Follow(ctx context.Context, id string, visit func(agent.Record) error, caughtUp func()) error {
	const page = 256
	for position := int64(0); ; {
		record, err := b.Lookup(id)
		if err != nil {
			return err
		}
		live := b.Current(record).State.Live()
		var events []agent.Record
		if events, position, err = store.Events[agent.Record](b.Store, &record, "", position, page); err != nil {
			return err
		}
		for _, event := range events {
			if err := visit(event); err != nil {
				return err
			}
		}
		if len(events) == page {
			continue
		}
		if caughtUp == nil || !live {
			return nil
		}
		caughtUp()
		if err := Pause(ctx); err != nil {
			return err
		}
	}
}

// Pause waits for [PollInterval], or returns the cause of a context that ends sooner.
func Pause(ctx context.Context) error { return backends.Pause(ctx, PollInterval) }
