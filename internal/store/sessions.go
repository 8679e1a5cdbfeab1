package store

import (
	"encoding/json"
	"time"
)

// Session is the state of a session. Its JSON form is part of the store's
// format: fields may be added, but none changes its name or meaning.
type Session struct {
	number int64

	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	// Title is the beginning of the first task or command.
	Title string `json:"title"`
	State string `json:"state"`

	// Repo is the repository's git directory or, with Private, the folder that was in none.
	Repo    string `json:"repo"`
	Private bool   `json:"private,omitempty"`
	// Checkout is the user's folder, and Dir where commands start, relative to it.
	Checkout string `json:"checkout"`
	Dir      string `json:"dir,omitempty"`
	InPlace  bool   `json:"in_place,omitempty"`
	// Project is the folder on an SSH host that the session works in. It then has no checkpoints.
	Project string `json:"project,omitempty"`
	// Image is the one that the repository asks for.
	Image string `json:"image,omitempty"`
	Setup Script `json:"setup,omitzero"`

	Model string `json:"model,omitempty"`
	// Pinned are the settings, as KEY=VALUE, by which a command line chose the model.
	Pinned   []string `json:"pinned,omitempty"`
	Toolsets []string `json:"toolsets,omitempty"`
	Backend  string   `json:"backend"`
	Confined bool     `json:"confined"`
	Network  string   `json:"network"`
	// Terminal holds the settings that a later turn's sandbox keeps.
	Terminal []Setting `json:"terminal,omitempty"`
	// Sandboxes are those that may still exist, with the one in use last.
	// MovedAt counts the checkpoints that there were when that took over.
	Sandboxes []Sandbox `json:"sandboxes,omitempty"`
	MovedAt   int       `json:"moved_at,omitempty"`
	// Unsaved says that the one in use may hold commits or files that no checkpoint has.
	Unsaved bool `json:"unsaved,omitempty"`

	Base string `json:"base"`
	// Snapshot says that Base holds the checkout's uncommitted changes.
	Snapshot bool   `json:"snapshot,omitempty"`
	Head     string `json:"head"`
	Branch   string `json:"branch,omitempty"`
	Worktree string `json:"worktree,omitempty"`
	// MergedHead was last merged, as the commit MergedInto.
	MergedHead string `json:"merged_head,omitempty"`
	MergedInto string `json:"merged_into,omitempty"`
	// Removed says that the session's files and checkpoints are gone.
	Removed bool `json:"removed,omitempty"`
	// Known counts the checkpoints that the model has made or been told of.
	Known int `json:"known,omitempty"`

	StopReason string    `json:"stop_reason,omitempty"`
	StopDetail string    `json:"stop_detail,omitempty"`
	Answer     string    `json:"answer,omitempty"`
	Changed    []Changed `json:"changed,omitempty"`
	Flags      []Flag    `json:"flags,omitempty"`

	// Granted has digests of what the user has approved for the whole session.
	Granted []string `json:"granted,omitempty"`
	Denied  []Denial `json:"denied,omitempty"`

	Turns        int `json:"turns"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	CachedTokens int `json:"cached_tokens"`
	// Cost is in dollars, and nil where none is known. Seconds counts the time of all turns with a model.
	Cost    *float64 `json:"cost,omitempty"`
	Seconds float64  `json:"seconds,omitempty"`
	// Pending is a task that the conversation does not have yet.
	Pending string `json:"pending,omitempty"`
}

// Script is commands that Berth runs for a session.
type Script struct {
	Lines []string `json:"lines,omitempty"`
	// Typed says that they are the user's own, and Masked that a secret was taken out of them.
	Typed  bool `json:"typed,omitempty"`
	Masked bool `json:"masked,omitempty"`
}

// Setting is one key with its value. Typed says that it was on the command line.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Typed bool   `json:"typed,omitempty"`
}

// Sandbox is a place where a session has run.
type Sandbox struct {
	Backend string `json:"backend"`
	// Address and Shape are in forms of the backend's own. A sandbox of another shape replaces this one.
	Address json.RawMessage `json:"address,omitempty"`
	Shape   json.RawMessage `json:"shape,omitempty"`
	// Expires says that the sandbox removes itself.
	Expires bool `json:"expires,omitempty"`
}

// Is reports whether both are the same place.
func (s Sandbox) Is(other Sandbox) bool {
	return s.Backend == other.Backend && string(s.Address) == string(other.Address)
}

// Changed is one file of a session's work.
type Changed struct {
	Path       string `json:"path"`
	Status     string `json:"status"`
	Insertions int    `json:"insertions,omitempty"`
	Deletions  int    `json:"deletions,omitempty"`
}

// Flag is a change that deserves a look before it is merged.
type Flag struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Blob is the content in which a secret of that Kind was found.
	Blob string `json:"blob,omitempty"`
	Kind string `json:"kind,omitempty"`
}

// Denial is a command that the policy did not let run.
type Denial struct {
	Command string `json:"command"`
	Reason  string `json:"reason"`
}

// Create stores a new session.
func (s *Store) Create(session *Session) error {
	state, err := json.Marshal(session)
	if err != nil {
		return err
	}
	row := s.db.QueryRow(`INSERT INTO sessions (id, repo, state) VALUES (?, ?, ?) RETURNING number`, session.ID, session.Repo, string(state))
	return s.explain(row.Scan(&session.number))
}

// WithPrefix returns the sessions whose id begins with prefix, in order of id.
func (s *Store) WithPrefix(prefix string, limit int) ([]Session, error) {
	return s.sessions(`WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT ?2`, prefix, limit)
}

// Newest returns a repository's sessions, or with no repository all, newest
// first. A negative limit is none.
func (s *Store) Newest(repo string, limit int) ([]Session, error) {
	if repo == "" {
		return s.sessions(`ORDER BY number DESC LIMIT ?`, limit)
	}
	return s.sessions(`WHERE repo = ? ORDER BY number DESC LIMIT ?`, repo, limit)
}

func (s *Store) sessions(clause string, args ...any) (sessions []Session, err error) {
	err = s.query(`SELECT number, state FROM sessions `+clause, args, func(number int64, state []byte) error {
		sessions = append(sessions, Session{number: number})
		return json.Unmarshal(state, &sessions[len(sessions)-1])
	})
	return sessions, err
}

// query visits rows of a number and a text.
func (s *Store) query(query string, args []any, visit func(number int64, text []byte) error) error {
	rows, err := s.db.Query(query, args...)
	if err != nil {
		return s.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var number int64
		var text []byte
		if err := rows.Scan(&number, &text); err != nil {
			return s.explain(err)
		}
		if err := visit(number, text); err != nil {
			return s.explain(err)
		}
	}
	return s.explain(rows.Err())
}
