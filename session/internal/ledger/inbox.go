package ledger

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
)

// A told message is an event, which any process may store. The session's holder moves the message to the
// record's pending task and notes its position, in one change of the record. Storing the user's next message
// clears the pending task. So after any crash, a message is in exactly one place: unheard, pending, or in the conversation.

func (b *Book) inboxDir(id string) string { return filepath.Join(b.Home.Session(id), "inbox") }

// Listening reports whether the session's holder will look for told messages at least once more.
func (b *Book) Listening(id string) bool {
	if away := b.away(id); away != nil {
		return away.Listening
	}
	return FolderLocked(b.inboxDir(id))
}

// Tell stores a message for a session's model. It needs no lock on the session.
func (b *Book) Tell(id, text string) error {
	record := b.newRecord(id, agent.Told{Text: text})
	row, err := toRow(record)
	if err != nil {
		return err
	}
	if err := b.Store.Append(id, row); err != nil {
		return err
	}
	// The message is stored, so an error from here on would only have the user send it twice.
	_ = b.Store.Sync()
	_ = os.WriteFile(b.signalFile(id, Told), nil, 0o600) // without the signal, the model gets the message once it has answered
	b.announce(record)
	return nil
}

// Unheard returns the told messages that wait for a session's model, oldest first.
func (b *Book) Unheard(record store.Session) []string {
	texts, _ := b.unheard(record)
	return texts
}

// unheard also returns the position of the last message. Messages that cannot be read stay for a later look.
func (b *Book) unheard(record store.Session) (texts []string, position int64) {
	events, position, err := store.Events[agent.Told](b.Store, &record, agent.Told{}.Type(), record.Heard, -1)
	if err != nil {
		return nil, record.Heard
	}
	for _, event := range events {
		texts = append(texts, event.Text)
	}
	return texts, position
}

// TakeTold adds the unheard messages to the pending task, and returns them as one text. The next save stores that.
func (l *Ledger) TakeTold() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	texts, position := l.book.unheard(l.record)
	if len(texts) == 0 {
		return ""
	}
	text := l.book.Mask.Text(strings.Join(texts, "\n\n")) // the session may know more secrets than the teller
	l.record.Pending = strings.TrimSpace(l.record.Pending + "\n\n" + text)
	l.record.Heard = position
	return text
}

// Listen has [Book.Listening] hold. The caller looks for told messages once more after [Ledger.StopListening].
func (l *Ledger) Listen() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listening == nil {
		l.listening, _ = LockFolder(l.book.inboxDir(l.id), time.Second) // without the lock, a teller waits for the turn's end
	}
}

// StopListening ends [Ledger.Listen].
func (l *Ledger) StopListening() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listening != nil {
		_ = syscall.Flock(int(l.listening.Fd()), syscall.LOCK_UN) // a process that is being started may share the file for a moment
		_ = l.listening.Close()                                   // nothing was written
		l.listening = nil
	}
}
