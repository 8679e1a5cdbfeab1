package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/berth/berth/internal/filelock"
)

func (s *Store) wait() filelock.Wait {
	return filelock.Wait{What: "the session store " + s.path, Progress: s.path + "-wal"}
}

// withTurn runs use once no other process is in its way, and delays Ctrl-Z
// until it has ended. SQLite's own wait would name no holder. SQLite refuses
// a statement or a transaction at its start, so use may be run again.
func (s *Store) withTurn(use func() error) error {
	return s.wait().Until(context.Background(), func() (bool, error) {
		s.using.Lock()
		defer s.using.Unlock()
		defer filelock.DelayStop()()
		if err := use(); !isBusy(err) {
			return true, err
		}
		return false, nil
	}, s.path+"-shm", s.path)
}

func isBusy(err error) bool {
	cause, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	const primary = 0xff // the rest of a code says more about its cause
	code := cause.Code() & primary
	return code == sqlite3.SQLITE_BUSY || code == sqlite3.SQLITE_PROTOCOL
}

func (s *Store) transact(do func(*sql.Tx) error) error {
	return s.withTurn(func() error {
		tx, err := s.db.Begin()
		if err != nil {
			return err
		}
		if err := do(tx); err != nil {
			_ = tx.Rollback() // SQLite may have done so already
			return err
		}
		return tx.Commit()
	})
}

// exec runs a statement that returns no rows.
func (s *Store) exec(statement string, args ...any) error {
	return s.explain(s.withTurn(func() error {
		_, err := s.db.Exec(statement, args...)
		return err
	}))
}

// asJSON is an argument of a statement that is stored as the text of its JSON.
type asJSON struct{ value any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.value)
	return string(text), err
}

// scanRow runs a statement that returns one value.
func (s *Store) scanRow(statement string, args []any, value any) error {
	return s.withTurn(func() error { return s.db.QueryRow(statement, args...).Scan(value) })
}

func (s *Store) rows(query string, args []any, visit func(*sql.Rows) error) error {
	return s.explain(s.withTurn(func() error {
		rows, err := s.db.Query(query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := visit(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	}))
}
