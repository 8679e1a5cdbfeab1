package prepare

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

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
	// Failures are those of the last preparation. Limits is a digest of the hosts that it could reach and the time that it had.
	Failures Failures  `json:",omitempty"`
	FailedAt time.Time `json:",omitzero"`
	Limits   string
	// Repeats says that the script has built ignored files that were not kept, so that each sandbox must run it again.
	Repeats bool `json:",omitempty"`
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

// stored returns the note as its file has it. Without a file, nothing is known to have failed, or to have been kept whole.
func (n *note) stored() *note { return cmp.Or(readNote(n.path(".json")), &note{Repeats: true}) }

// save writes the note, with the result of a preparation. If it cannot, the next session only does more work.
func (n *note) save(built Built) {
	n.Failures = built.Failures
	n.Repeats = built.Repeats
	if built.Failures != nil {
		n.FailedAt = time.Now()
	}
	content, _ := json.Marshal(n) // plain values always encode
	_ = userfile.Replace(n.path(".json"), content, 0o600)
}

// touch notes that the environment has been used.
func (n *note) touch() {
	if now := time.Now(); os.Chtimes(n.path(".json"), now, now) != nil {
		n.save(Built{Repeats: true})
	}
}

func (n *note) forget() {
	_ = os.Remove(n.path(".json")) // there may be none
}
