package session

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// watchForRepositories returns a function that tells the user of each .git that
// has appeared in their folder since. No diff shows one, and git run there obeys it.
func (t *turn) watchForRepositories() (report func()) {
	if !t.layout.Borrowed || t.layout.Remote {
		return func() {}
	}
	folder := t.client.folderOf(t.snapshot())
	before := t.client.gitDirs(folder)
	return func() {
		for _, dir := range t.client.gitDirs(folder) {
			if !slices.Contains(before, dir) {
				t.notify(fmt.Sprintf("the session made %s, which diff and undo leave out; read its config and hooks before you run git there", dir))
			}
		}
	}
}

// gitDirs finds those below the top of a folder, and outside Berth's home.
func (c *Client) gitDirs(top string) (found []string) {
	_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, _ error) error {
		if d == nil || d.Name() != ".git" && path != c.config.Home {
			return nil
		}
		if d.Name() == ".git" && filepath.Dir(path) != top {
			found = append(found, path)
		}
		if d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return found
}
