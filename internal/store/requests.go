package store

import (
	"database/sql"
	"encoding/json"
	"errors"
)

// Enqueue stores a request that waits for a person, and returns its number. No other ever has the same.
func (s *Store) Enqueue(session *Session, request any) (number int64, err error) {
	err = s.scanRow(`INSERT INTO requests (session, request) VALUES (?, ?) RETURNING number`, []any{session.number, asJSON{request}}, &number)
	return number, s.explain(err)
}

// Requests visits those without an answer, oldest first.
func (s *Store) Requests(visit func(number int64, request []byte) error) error {
	return s.query(`SELECT number, request FROM requests WHERE answer IS NULL ORDER BY number`, nil, visit)
}

// Waiting reports whether a session has a request without an answer.
func (s *Store) Waiting(session *Session) (waiting bool) {
	_ = s.scanRow(`SELECT EXISTS (SELECT 1 FROM requests WHERE session = ? AND answer IS NULL)`, []any{session.number}, &waiting)
	return waiting
}

// Unanswered reports whether a request still waits.
func (s *Store) Unanswered(number int64) (waiting bool) {
	_ = s.scanRow(`SELECT EXISTS (SELECT 1 FROM requests WHERE number = ? AND answer IS NULL)`, []any{number}, &waiting)
	return waiting
}

// Answer gives a request its answer. It reports false if that has one already, or is gone.
func (s *Store) Answer(number int64, answer any) (taken bool, err error) {
	err = s.scanRow(`UPDATE requests SET answer = ? WHERE number = ? AND answer IS NULL RETURNING 1`, []any{asJSON{answer}, number}, new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, s.explain(err)
}

// Answered reads a request's answer, if it has one.
func (s *Store) Answered(number int64, answer any) (found bool, err error) {
	err = s.query(`SELECT number, answer FROM requests WHERE number = ? AND answer IS NOT NULL`, []any{number}, func(_ int64, text []byte) error {
		found = true
		return json.Unmarshal(text, answer)
	})
	return found, err
}

// Dequeue removes a session's requests.
func (s *Store) Dequeue(session *Session) error {
	return s.exec(`DELETE FROM requests WHERE session = ?`, session.number)
}
