package store

import (
	"database/sql"
	"encoding/json"
)

// Event is one entry of a session's log.
type Event struct {
	Type string
	JSON []byte
	// Message is what the event adds to the conversation, or replaces it with, if anything.
	Message []byte
}

// Save stores a session's state together with new events, all or nothing.
func (s *Store) Save(session *Session, events ...Event) error {
	return s.explain(s.transact(func(tx *sql.Tx) error { return s.saveIn(tx, session, events) }))
}

func (s *Store) saveIn(tx *sql.Tx, session *Session, events []Event) error {
	for _, e := range events {
		message := sql.NullString{String: string(e.Message), Valid: e.Message != nil}
		if _, err := tx.Stmt(s.insertEvent).Exec(session.number, e.Type, string(e.JSON), message); err != nil {
			return err
		}
	}
	_, err := tx.Stmt(s.updateSession).Exec(asJSON{session}, session.number)
	return err
}

// Events returns some of a session's events after a position, which is 0 at
// first, and the position after them. With a type, it returns only those.
func Events[E any](s *Store, session *Session, eventType string, after int64, limit int) (events []E, position int64, err error) {
	position = after
	err = s.query(`SELECT number, event FROM events WHERE session = ?1 AND number > ?2 AND ?3 IN ('', type) ORDER BY number LIMIT ?4`,
		[]any{session.number, after, eventType, limit}, func(number int64, text []byte) error {
			position = number
			return decodeOnto(&events, text)
		})
	return events, position, err
}

// Conversation visits, in order, what a session's events have done to its
// conversation. An event of the type compression or reset replaces the conversation, and any other adds to it.
func (s *Store) Conversation(session *Session, compression, reset string, visit func(text []byte, replaces bool) error) error {
	return s.query(`SELECT type IN (?2, ?3), message FROM events WHERE session = ?1 AND message IS NOT NULL ORDER BY number`,
		[]any{session.number, compression, reset}, func(replaces int64, text []byte) error { return visit(text, replaces != 0) })
}

func decodeOnto[T any](list *[]T, text []byte) error {
	var value T
	err := json.Unmarshal(text, &value)
	*list = append(*list, value)
	return err
}
