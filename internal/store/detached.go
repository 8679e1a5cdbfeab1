package store

import (
	"database/sql"
	"errors"
	"time"
)

// Detached says that another machine has run turns of a session, and how much of them this machine has.
// That machine's own record of the session has only Turn and, as Fetched, the count of the events that came with it.
type Detached struct {
	// Sandbox says how to reach that machine, and Host names it.
	Sandbox Sandbox `json:"sandbox,omitzero"`
	Host    string  `json:"host,omitempty"`
	// Turn identifies the last turn that was sent there, at the time Sent. A child that began there has none.
	Turn string    `json:"turn,omitempty"`
	Sent time.Time `json:"sent,omitzero"`
	// Agents names the agents whose keys have gone with that turn.
	Agents []string `json:"agents,omitempty"`
	// Away says that the turn was going on when this machine last looked.
	Away bool `json:"away,omitempty"`
	// RanHere says that this machine has run a turn since, and ModelRanHere that a model has worked in one of those.
	RanHere      bool `json:"ran_here,omitempty"`
	ModelRanHere bool `json:"model_ran_here,omitempty"`

	// Fetched counts the other machine's events that this machine has, and Checkpoint is its commit for the last checkpoint among them.
	Fetched    int    `json:"fetched,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`
	// Digest stands for the last report that was taken in whole.
	Digest string `json:"digest,omitempty"`
	// Listening says that the session looks for told messages.
	Listening bool `json:"listening,omitempty"`
	// Requests has the number on this machine for each request that waits there, by its id there.
	Requests map[string]int64 `json:"requests,omitempty"`
	// LeftOut is the work that the sandbox there has left out.
	LeftOut []LeftOut `json:"left_out,omitempty"`
}

// IsAway reports whether another machine drives the session, as far as this machine knows.
func (s Session) IsAway() bool { return s.Detached != nil && s.Detached.Away }

// EditDetached changes a copy of Detached, since earlier copies of the record point to that too.
func (s *Session) EditDetached(edit func(*Detached)) {
	if s.Detached != nil {
		s.Detached = new(*s.Detached)
		edit(s.Detached)
	}
}

// Away returns the sessions for which [Session.IsAway] holds.
func (s *Store) Away() ([]Session, error) {
	return s.sessions(`WHERE state LIKE '%"away":true%' AND state ->> '$.detached.away' ORDER BY number`) // LIKE is far quicker than parsing each state
}

// errEnough ends a query early.
var errEnough = errors.New("enough rows")

// Rows returns a session's events as they are stored, from the one with the index skip. It stops
// once they have used up room, which is in bytes, and then reports that there are more.
func (s *Store) Rows(session *Session, skip int, room *int) (events []Event, more bool, err error) {
	err = s.rows(`SELECT type, event, message FROM events WHERE session = ? ORDER BY number LIMIT -1 OFFSET ?`, []any{session.number, skip}, func(rows *sql.Rows) error {
		if *room <= 0 {
			return errEnough
		}
		var e Event
		err := rows.Scan(&e.Type, &e.JSON, &e.Message)
		*room -= len(e.JSON) + len(e.Message)
		events = append(events, e)
		return err
	})
	if errors.Is(err, errEnough) {
		return events, true, nil
	}
	return events, false, err
}

// Replace stores a session with its events, in the place of any that has its id.
func (s *Store) Replace(session *Session, events []Event) error {
	return s.explain(s.transact(func(tx *sql.Tx) error {
		const upsert = `INSERT INTO sessions (id, repo, parent, state) VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET repo = excluded.repo RETURNING number`
		if err := tx.QueryRow(upsert, session.ID, session.Repo, session.Parent, asJSON{session}).Scan(&session.number); err != nil {
			return err
		}
		if _, err := tx.Exec(`DELETE FROM events WHERE session = ?`, session.number); err != nil {
			return err
		}
		return s.saveIn(tx, session, events)
	}))
}

// CountUpTo counts a session's events of a type up to a position. Unlike the position, the count is the same in a copy of the session.
func (s *Store) CountUpTo(session *Session, eventType string, position int64) (count int, err error) {
	err = s.scanRow(`SELECT count(*) FROM events WHERE session = ? AND type = ? AND number <= ?`, []any{session.number, eventType, position}, &count)
	return count, s.explain(err)
}

// PositionAfter is the inverse of [Store.CountUpTo].
func (s *Store) PositionAfter(session *Session, eventType string, count int) (position int64, err error) {
	err = s.scanRow(`SELECT coalesce(max(number), 0) FROM (SELECT number FROM events WHERE session = ? AND type = ? ORDER BY number LIMIT ?)`,
		[]any{session.number, eventType, max(count, 0)}, &position)
	return position, s.explain(err)
}
