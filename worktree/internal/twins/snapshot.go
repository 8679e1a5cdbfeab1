package twins

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
)

// WithoutFalseChanges returns tree, which git has made of the checkout, less the
// changes to head that only come from the disk having one file for several.
func WithoutFalseChanges(repo *git.Repo, head, tree string) (string, error) {
	found, err := (&Finder{Objects: repo.Objects}).In(head)
	if err != nil || len(found.Clashes) == 0 || !TakesForOne(repo.GitDir, found.Clashes[0][0], found.Clashes[0][1]) {
		return tree, err
	}
	before, err := repo.Objects.ListFiles(head)
	if err != nil {
		return "", err
	}
	after, err := repo.Objects.ListFiles(tree)
	if err != nil {
		return "", err
	}
	restored := git.Files{}
	for _, clash := range found.Clashes {
		maps.Copy(restored, settleClash(repo, clash, before, after))
	}
	return repo.Objects.EditTree(tree, restored)
}

// settleClash returns the files of a clash as the checkout means them, from what git has made of them.
func settleClash(repo *git.Repo, clash []string, before, after git.Files) git.Files {
	dir, name := change.Split(clash[0])
	entries, _ := os.ReadDir(filepath.Join(repo.Top, dir))
	at := slices.IndexFunc(entries, func(e os.DirEntry) bool { return Fold(e.Name()) == Fold(name) })
	if at < 0 {
		return nil // the user has removed them all
	}
	settled, files := git.Files{}, []string{}
	var content git.Entry
	for _, twin := range clash {
		isFile := before[twin].Exists()
		if isFile == entries[at].IsDir() { // it has given way
			maps.Copy(settled, before.Filter(func(path string, _ git.Entry) bool { return change.Within(path, twin) }))
		} else if isFile && after[twin].Exists() {
			files = append(files, twin)
			settled[twin] = before[twin]
			if after[twin] != before[twin] {
				content = after[twin]
			}
		}
	}
	if content.Exists() {
		settled[ownerOf(entries[at].Name(), content, files, before)] = content
	}
	return settled
}
