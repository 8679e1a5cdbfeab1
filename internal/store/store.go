// Package store keeps sessions, their events and their conversations in one
// SQLite file, which any number of processes may use at once.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/hint"
)

// migrations[n] takes the schema from version n to n+1. A released one never changes.
var migrations = []string{`
	CREATE TABLE sessions (
		number INTEGER PRIMARY KEY AUTOINCREMENT,
		id     TEXT NOT NULL UNIQUE,
		repo   TEXT NOT NULL,
		parent TEXT NOT NULL, -- an id, or empty
		state  TEXT NOT NULL  -- Session, as JSON
	);
	CREATE INDEX sessions_by_repo ON sessions (repo, parent, number);
	CREATE INDEX sessions_by_parent ON sessions (parent, number);
	CREATE TABLE events (
		number  INTEGER PRIMARY KEY,
		session INTEGER NOT NULL REFERENCES sessions,
		type    TEXT NOT NULL,
		event   TEXT NOT NULL, -- as "log --json" prints it
		message TEXT           -- what the event adds to the conversation, as JSON
	);
	CREATE INDEX events_by_session ON events (session, number);
	CREATE TABLE requests ( -- only while they wait for a person
		number  INTEGER PRIMARY KEY AUTOINCREMENT,
		session INTEGER NOT NULL REFERENCES sessions,
		request TEXT NOT NULL,
		answer  TEXT
	);
`}

// Store is an open store.
type Store struct {
	// db is used only within withTurn.
	db   *sql.DB
	path string
	// using gives the one connection to one goroutine at a time.
	using sync.Mutex
	// The statements of every step are prepared once. BenchmarkSave shows what that saves.
	insertEvent, updateSession *sql.Stmt
}

// Open opens the store at path, and makes or upgrades it if need be.
func Open(path string) (*Store, error) {
	s := &Store{path: path}
	if err := s.open(); err != nil {
		if s.db != nil {
			_ = s.Close() // the first error is the one to report
		}
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Store) open() error {
	// SQLite does not wait for its turn when it first switches a file to WAL.
	lock, err := s.wait().LockBriefly(context.Background(), s.path+".lock", os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer lock.Release()
	// Made here for its mode. A file that exists is not opened, as closing it would drop SQLite's locks.
	if file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close() // nothing was written
	}

	// With synchronous=NORMAL a commit survives any process's death; Sync makes it survive the machine's.
	options := "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)"
	// A session mostly appends, and any other process's write empties the cache. By default it grows to 2 MB in each process.
	options += "&_pragma=cache_size(-128)" // in KiB
	if s.db, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: s.path, RawQuery: options}).String()); err != nil {
		return err
	}
	s.db.SetMaxOpenConns(1)
	if err := s.migrate(); err != nil {
		return err
	}
	return s.withTurn(s.prepare)
}

func (s *Store) prepare() (err error) {
	if s.insertEvent, err = s.db.Prepare(`INSERT INTO events (session, type, event, message) VALUES (?, ?, ?, ?)`); err == nil {
		s.updateSession, err = s.db.Prepare(`UPDATE sessions SET state = ? WHERE number = ?`)
	}
	return err
}

var errNewer = errors.New("a newer version of Berth has written it")

func (s *Store) migrate() error {
	var version int
	if err := s.scanRow(`PRAGMA user_version`, nil, &version); err != nil {
		return err
	}
	if version > len(migrations) {
		return errNewer
	}
	for ; version < len(migrations); version++ {
		err := s.transact(func(tx *sql.Tx) error {
			_, err := tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d;", migrations[version], version+1))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Sync puts all that has been stored on the disk.
func (s *Store) Sync() error {
	log, err := os.Open(s.path + "-wal")
	if err != nil {
		return s.explain(err)
	}
	return s.explain(errors.Join(log.Sync(), log.Close()))
}

// Check runs SQLite's own test of the file.
func (s *Store) Check() error {
	var result string
	if err := s.scanRow(`PRAGMA quick_check(1)`, nil, &result); err != nil || result == "ok" {
		return s.explain(err)
	}
	return s.explain(errors.New(result))
}

// Close closes the store.
func (s *Store) Close() error {
	defer filelock.DelayStop()() // the last process to close the file locks it, to empty the log
	return s.db.Close()
}

func (s *Store) explain(err error) error {
	cure := "check the disk's free space and the file's permissions; if it is damaged, move it away, and the branches stay"
	switch {
	case err == nil, errors.As(err, new(*filelock.BusyError)):
		return err
	case errors.Is(err, errNewer):
		cure = "upgrade Berth, or set BERTH_HOME to another folder"
	}
	if cause, ok := errors.AsType[*sqlite.Error](err); ok && cause.Code() == sqlite3.SQLITE_FULL {
		err = syscall.ENOSPC // as the writes of files report it
	}
	return hint.Errorf("cannot use the session store %s: %w", s.path, err).Hint("%s", cure)
}
