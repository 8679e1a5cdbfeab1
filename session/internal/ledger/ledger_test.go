package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/worktree"
)

const madeUpSecret = "made-up-0a1b2c3d4e5f6a7b"

func openBook(t *testing.T, observe func(agent.Record)) *Book {
	t.Helper()
	dir := t.TempDir()
	mask := redact.New(dir, func() []secret.Value { return []secret.Value{{Name: "KEY", Text: madeUpSecret}} })
	book, err := Open(home.Dir(dir), mask, observe)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, book.Close()) })
	return book
}

// begin stores a running session, which the test holds.
func begin(t *testing.T, book *Book) *Ledger {
	t.Helper()
	l, err := book.Draft(store.Session{State: store.Running, Head: "head"}, func(string) bool { return false })
	expect.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() }) // the test may have closed it
	expect.NoError(t, l.Create())
	l.ReleaseNotices(true)
	return l
}

func lookup(t *testing.T, book *Book, id string) store.Session {
	t.Helper()
	record, err := book.Lookup(id)
	expect.NoError(t, err)
	return record
}

// storedEvents returns the JSON of a session's events, a line each.
func storedEvents(t *testing.T, book *Book, id string) string {
	t.Helper()
	var lines strings.Builder
	encoder := json.NewEncoder(&lines)
	expect.NoError(t, book.Follow(t.Context(), id, func(r agent.Record) error { return encoder.Encode(r) }, nil))
	return lines.String()
}

func TestTheRecordChangesOnlyThroughTheLedger(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	l := begin(t, book)
	copied := l.Record()
	l.Edit(func(r *store.Session) { r.Title = "edited" })
	expect.Equal(t, "an earlier copy", copied.Title, "")
	expect.Equal(t, "stored before the save", lookup(t, book, l.ID()).Title, "")
	expect.NoError(t, l.Save())
	expect.Equal(t, "stored after the save", lookup(t, book, l.ID()).Title, "edited")
}

func TestNoSecretIsStoredShownOrLogged(t *testing.T) {
	t.Parallel()
	var shown string
	book := openBook(t, func(r agent.Record) { shown += fmt.Sprint(r.Event) })
	l := begin(t, book)
	l.Notify("a notice with " + madeUpSecret)
	expect.NoError(t, l.AddCheckpoint(worktree.Checkpoint{Commit: "c", Reason: worktree.Work, Paths: []string{"file " + madeUpSecret}}))
	expect.NoError(t, l.Conclude(agent.Outcome{Answer: "answer " + madeUpSecret, Err: errors.New("error " + madeUpSecret)}, nil))
	book.Flush()

	log, err := os.ReadFile(book.Home.Path("logs", "agent.log"))
	expect.NoError(t, err)
	for _, text := range []string{shown, string(log), storedEvents(t, book, l.ID())} {
		expect.Contains(t, text, "a notice with")
		expect.Lacks(t, text, madeUpSecret)
	}
	expect.Lacks(t, fmt.Sprint(lookup(t, book, l.ID())), madeUpSecret)
	// The paths of these checkpoints go to the model of a chat, and into what an undo prints.
	expect.Lacks(t, fmt.Sprint(l.Checkpoints()), madeUpSecret)
}

func TestAStuckObserverHoldsUpNoWriterAndMissesNothing(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	var seen []agent.Verify
	book := openBook(t, func(r agent.Record) {
		<-release
		seen = append(seen, r.Event.(agent.Verify))
	})
	l := begin(t, book)
	var writers sync.WaitGroup
	for i := range 50 {
		writers.Go(func() {
			if err := l.Save(agent.Verify{Attempt: i}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	stopped, stop := context.WithCancel(t.Context())
	go stop()
	book.AwaitObserver(stopped)

	close(release)
	book.Flush()
	stored, err := Events[agent.Verify](book, l.Record())
	expect.NoError(t, err)
	expect.Equal(t, "the events stored", len(stored), 50)
	expect.Equal(t, "the observer has the store's order", slices.Equal(seen, stored), true)
}

func TestOneHolderAtATime(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	l := begin(t, book)
	record := lookup(t, book, l.ID())
	_, err := book.Take(record)
	expect.Equal(t, "busy", errors.Is(err, ErrBusy), true)
	expect.Equal(t, "while it is held", book.Current(record).State, store.Running)
	peeked, err := book.Peek(record)
	expect.NoError(t, err)
	expect.Equal(t, "a reader has the lock", peeked.Taken(), false)

	expect.NoError(t, l.Close())
	taken, err := book.Take(store.Session{ID: l.ID()})
	expect.NoError(t, err)
	defer taken.Close()
	expect.Equal(t, "after its holder has gone", taken.Record().State, store.Crashed)
}

func TestAnIdleChatLetsGoWhenAsked(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	l := begin(t, book)
	expect.NoError(t, l.Update(func(r *store.Session) { r.Kept = true }))
	record := l.Record()
	go func() {
		defer l.Close()
		if l.AwaitSignal(t.Context(), Yield) {
			_ = l.Update(func(r *store.Session) { r.Kept = false }) // the test looks at the outcome
		}
	}()
	record, err := book.Evict(t.Context(), record)
	expect.NoError(t, err)
	expect.Equal(t, "kept", record.Kept, false)
}

func TestLookup(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	for _, id := range []string{"calm-owl", "calm-owl-2", "cool-eel"} {
		expect.NoError(t, book.Store.Create(&store.Session{ID: id}))
	}
	for typed, want := range map[string]string{"co": "cool-eel", "berth/cool-eel": "cool-eel", "calm-owl": "calm-owl"} {
		expect.Equal(t, typed, lookup(t, book, typed).ID, want)
	}
	for typed, want := range map[string]string{"calm": "it begins calm-owl, calm-owl-2", "": "no session", "berth/": "no session", "c%": "no session"} {
		_, err := book.Lookup(typed)
		expect.Equal(t, typed+" is a mistake", usage.Is(err), true)
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

func TestAResultIsStoredWithTheCheckpointOfItsWork(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	l := begin(t, book)
	expect.NoError(t, l.Save(agent.Verify{Passed: true}))
	for reason, want := range map[worktree.Reason]bool{worktree.Edit: false, worktree.Work: true} {
		stored, err := l.WithResult(agent.ToolResult{Output: "the result"}, func() error {
			return l.AddCheckpoint(worktree.Checkpoint{Commit: string(reason), Reason: reason})
		})
		expect.NoError(t, err)
		expect.Equal(t, "stored with "+string(reason), stored, want)
	}
	expect.Equal(t, "results", strings.Count(storedEvents(t, book, l.ID()), "the result"), 1)
	expect.Equal(t, "the last work", l.LastWork(), string(worktree.Work))
	expect.Equal(t, "the pass on other files holds", l.Record().Passed(), false)
}

func TestTheJournalStoresInOrderAndNothingAfterAFailure(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	l := begin(t, book)
	release := make(chan struct{})
	journal := NewJournal(l, func(agent.ToolResult) error {
		<-release
		return io.ErrShortWrite
	})
	journal.Emit(agent.Verify{Attempt: 1})
	journal.Emit(agent.Verify{Attempt: 2})
	journal.Emit(agent.ToolResult{})
	journal.Emit(agent.Verify{Attempt: 3})
	close(release)
	expect.Equal(t, "the failure", journal.Settle(), io.ErrShortWrite)
	journal.Emit(agent.Verify{Attempt: 4})
	expect.Equal(t, "the failure, later", journal.Settle(), io.ErrShortWrite)

	stored, err := Events[agent.Verify](book, l.Record())
	expect.NoError(t, err)
	expect.Equal(t, "the events", slices.Equal(stored, []agent.Verify{{Attempt: 1}, {Attempt: 2}}), true)
}

func TestHeldNoticesAreStoredOnlyIfTheTurnBegins(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	l := begin(t, book)
	l.HoldNotices()
	l.Notify("refused")
	l.ReleaseNotices(false)
	l.HoldNotices()
	l.Notify("early")
	expect.NoError(t, l.Save(agent.SessionStarted{}))
	l.ReleaseNotices(true)
	expect.Equal(t, "the turn's notices", fmt.Sprint(book.LastNotices(l.Record())), "[early]")
	expect.Lacks(t, storedEvents(t, book, l.ID()), "refused")
}

func TestFollowGoesOnUntilTheSessionHasEnded(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	l := begin(t, book)
	expect.NoError(t, l.Save(slices.Repeat([]agent.Event{agent.Verify{}}, 300)...))
	visited := 0
	visit := func(agent.Record) error {
		visited++
		return nil
	}
	caughtUp := func() {
		expect.Equal(t, "events before the end", visited, 300)
		expect.NoError(t, l.Conclude(agent.Outcome{Reason: agent.Completed}, nil))
	}
	expect.NoError(t, book.Follow(t.Context(), l.ID(), visit, caughtUp))
	expect.Equal(t, "all events", visited, 301)
}
