package store

import (
	"database/sql"
	"encoding/json"
	"errors"
)

// Create stores a new session.
func (s *Store) Create(session *Session) error {
	return s.explain(s.scanRow(`INSERT INTO sessions (id, repo, parent, state) VALUES (?, ?, ?, ?) RETURNING number`,
		[]any{session.ID, session.Repo, session.Parent, asJSON{session}}, &session.number))
}

// Delete removes a session and its events.
func (s *Store) Delete(session *Session) error {
	return s.explain(s.transact(func(tx *sql.Tx) error {
		_, events := tx.Exec(`DELETE FROM events WHERE session = ?`, session.number)
		_, record := tx.Exec(`DELETE FROM sessions WHERE number = ?`, session.number)
		return errors.Join(events, record)
	}))
}

// Promote puts a child in its parent's place. The parent and its other children become its own.
func (s *Store) Promote(child, parent string) error {
	return s.exec(`UPDATE sessions SET parent = iif(id = ?1, '', ?1) WHERE parent = ?2 OR id = ?2`, child, parent)
}

// WithPrefix returns the sessions whose id begins with prefix, in order of id.
func (s *Store) WithPrefix(prefix string, limit int) ([]Session, error) {
	return s.sessions(`WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT ?2`, prefix, limit)
}

// Newest returns a repository's sessions, or with no repository all, newest
// first and children aside. A negative limit is none.
func (s *Store) Newest(repo string, limit int) ([]Session, error) {
	if repo == "" {
		return s.sessions(`WHERE parent = '' ORDER BY number DESC LIMIT ?`, limit)
	}
	return s.sessions(`WHERE repo = ? AND parent = '' ORDER BY number DESC LIMIT ?`, repo, limit)
}

// Children returns those of a session, oldest first.
func (s *Store) Children(id string) ([]Session, error) {
	return s.sessions(`WHERE parent = ? ORDER BY number`, id)
}

func (s *Store) sessions(clause string, args ...any) (sessions []Session, err error) {
	const columns = `number, parent, EXISTS (SELECT 1 FROM sessions child WHERE child.parent = sessions.id), state`
	err = s.rows(`SELECT `+columns+` FROM sessions `+clause, args, func(rows *sql.Rows) error {
		var session Session
		var state []byte
		if err := rows.Scan(&session.number, &session.Parent, &session.HasChildren, &state); err != nil {
			return err
		}
		sessions = append(sessions, session)
		return json.Unmarshal(state, &sessions[len(sessions)-1])
	})
	return sessions, err
}

// query visits rows of a number and a text.
func (s *Store) query(query string, args []any, visit func(number int64, text []byte) error) error {
	return s.rows(query, args, func(rows *sql.Rows) error {
		var number int64
		var text []byte
		if err := rows.Scan(&number, &text); err != nil {
			return err
		}
		return visit(number, text)
	})
}
