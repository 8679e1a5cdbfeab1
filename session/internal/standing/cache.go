package standing

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/home"
)

// A cache has the findings on one repository's sessions, by their ids. Its file may be deleted at any time.
// Of two processes that save it at once, one loses its findings, and makes them again.
type cache struct {
	Accounts    map[string]finding[account]    `json:"accounts"`
	Comparisons map[string]finding[Comparison] `json:"comparisons"`

	path    string
	changed bool
}

// A finding holds for as long as its key is the same.
type finding[T any] struct {
	Key   string `json:"key"`
	Value T      `json:"value"`
}

// digest returns the key for a finding that depends on the parts.
func digest(parts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

func (r *Reader) cacheOf(record store.Session) *cache {
	if c := r.caches[record.Repo]; c != nil {
		return c
	}
	c := &cache{path: r.opener.Book.Home.Path("status", home.RepoKey(record.Repo))}
	text, _ := os.ReadFile(c.path) // there may be none
	if json.Unmarshal(text, c) != nil || c.Accounts == nil || c.Comparisons == nil {
		c.Accounts = map[string]finding[account]{}
		c.Comparisons = map[string]finding[Comparison]{}
	}
	r.caches[record.Repo] = c
	return c
}

// save stores the findings, without those on sessions that have been removed.
func (c *cache) save(dirs home.Dir) {
	if !c.changed {
		return
	}
	dropRemoved(c.Accounts, dirs)
	dropRemoved(c.Comparisons, dirs)
	text, _ := json.Marshal(c)                // it has only plain values
	_ = userfile.Replace(c.path, text, 0o600) // the next look makes the findings again
}

func dropRemoved[T any](findings map[string]finding[T], dirs home.Dir) {
	maps.DeleteFunc(findings, func(id string, _ finding[T]) bool {
		_, err := os.Stat(dirs.Session(id))
		return err != nil
	})
}
