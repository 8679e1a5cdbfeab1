package store

// Append stores an event of a session, and leaves its state as it is. It needs no lock on the session.
// An event of a session that is not stored is dropped.
func (s *Store) Append(id string, e Event) error {
	return s.exec(`INSERT INTO events (session, type, event) SELECT number, ?, ? FROM sessions WHERE id = ?`, e.Type, string(e.JSON), id)
}

// PositionOfLast returns the position of a session's latest event of a type, or 0 if it has none.
func (s *Store) PositionOfLast(session *Session, eventType string) (position int64, err error) {
	err = s.scanRow(`SELECT coalesce((SELECT number FROM events WHERE session = ? AND type = ? ORDER BY number DESC LIMIT 1), 0)`,
		[]any{session.number, eventType}, &position)
	return position, s.explain(err)
}
