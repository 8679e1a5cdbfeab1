package box

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/berth/berth/session/internal/home"
)

// nestedRepositories are the .git entries below the top of a folder. No diff shows such an entry, and git obeys it when it is run there.
type nestedRepositories struct {
	top, berthHome string
	atStart        []string
}

// watchForRepositories notes the repositories in the user's folder, if commands are to change that folder itself.
func (b *Box) watchForRepositories() {
	if !b.layout.Borrowed || b.layout.Remote {
		return
	}
	berthHome := b.options.Settings.Home
	nested := &nestedRepositories{top: home.Dir(berthHome).Files(b.ledger.Record()), berthHome: berthHome}
	nested.atStart = nested.find()
	b.change(func(s *state) { s.repositories = nested })
}

// ReportRepositories tells the user of each repository that has appeared in their folder since the start.
func (b *Box) ReportRepositories() {
	nested := b.current().repositories
	if nested == nil {
		return
	}
	for _, dir := range nested.find() {
		if !slices.Contains(nested.atStart, dir) {
			b.ledger.Notify(fmt.Sprintf("the session made %s, which diff and undo leave out; read its config and hooks before you run git there", dir))
		}
	}
}

// find does not look into Berth's home.
func (n *nestedRepositories) find() (found []string) {
	_ = filepath.WalkDir(n.top, func(path string, d fs.DirEntry, _ error) error {
		if d == nil || d.Name() != ".git" && path != n.berthHome {
			return nil
		}
		if d.Name() == ".git" && filepath.Dir(path) != n.top {
			found = append(found, path)
		}
		if d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return found
}
