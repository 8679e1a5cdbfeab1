package prepare

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/home"
)

// A note is what the host knows of one environment, wherever that is kept. It is a cache: without
// its note, an environment still serves. The time of the note's file is that of the environment's last use.
type note struct {
	dir, key string
	used     time.Time

	Repo, Checkout string
	Sandbox        store.Sandbox
	Settings       Settings
	// Inputs is the plan's digest.
	Inputs string
	// Failure is that of the last preparation. Network is a digest of the hosts that it could reach.
	Failure  *hint.Flat `json:",omitempty"`
	FailedAt time.Time  `json:",omitzero"`
	Network  string
}

// notesDir returns the folder with a repository's notes. For no repository, it returns the folder of all those.
func notesDir(berthHome home.Dir, repo string) string {
	return berthHome.Path("environments", home.RepoKey(repo))
}

func (n *note) path(ending string) string { return filepath.Join(n.dir, n.key+ending) }

func (n *note) openLock() (*os.File, error) {
	if err := os.MkdirAll(n.dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(n.path(".lock"), os.O_RDWR|os.O_CREATE, 0o600)
}

// readNote returns nil for a file that is missing or damaged.
func readNote(path string) *note {
	n := &note{dir: filepath.Dir(path), key: strings.TrimSuffix(filepath.Base(path), ".json")}
	info, statErr := os.Stat(path)
	content, err := os.ReadFile(path)
	if statErr != nil || err != nil || json.Unmarshal(content, n) != nil {
		return nil
	}
	n.used = info.ModTime()
	return n
}

// stored returns the note as its file has it.
func (n *note) stored() *note { return readNote(n.path(".json")) }

// failure returns how the environment's last preparation has failed, if it has.
func (n *note) failure() error {
	if n == nil || n.Failure == nil {
		return nil
	}
	return *n.Failure
}

// save writes the note, with the result of a preparation. If it cannot, the next session only does more work.
func (n *note) save(failure error) {
	if failure != nil {
		n.Failure = new(hint.Flatten(failure))
		n.FailedAt = time.Now()
	}
	content, _ := json.Marshal(n) // plain values always encode
	_ = userfile.Replace(n.path(".json"), content, 0o600)
}

// touch notes that the environment has been used.
func (n *note) touch() {
	if now := time.Now(); os.Chtimes(n.path(".json"), now, now) != nil {
		n.save(nil)
	}
}

func (n *note) forget() {
	_ = os.Remove(n.path(".json")) // there may be none
}
