package twins

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
)

// Listing is a folder's files beside those that it is expected to hold.
type Listing struct {
	Folder     change.Files
	Have, Want git.Files
	// Hidden are the wanted paths that the disk has no room for, because it holds a twin.
	Hidden []string
	// folds says whether the disk finds a name in another case (true) and in another normal form (false), once asked.
	folds map[bool]bool
}

// Respell corrects Have for a disk that takes twins for one name. A wanted file
// that lies under a twin's spelling, or has given way to a twin, has not changed.
// A name that has only changed its case is still a rename.
func (l *Listing) Respell(ctx context.Context) error {
	missing := l.Want.Filter(func(path string, _ git.Entry) bool { return !l.Have[path].Exists() }).Paths()
	if len(missing) == 0 || len(l.Have) == 0 {
		return nil
	}
	l.folds = map[bool]bool{}
	listed, wanted := byFoldedPrefix(l.Have), map[nameIn]bool{}
	for path := range Prefixes(l.Want) {
		wanted[nameOf(path)] = true
	}
	sharing := map[string][]string{} // the missing paths, by the listed file that they lead to
	replaced := map[string]string{}  // the listed files that have taken the place of missing paths
	for _, path := range missing {
		file, alias := listed.meet(path)
		if file == alias {
			replaced[path] = file
			continue
		}
		if isRecased(file, alias, wanted) {
			continue
		}
		switch found, err := l.finds(ctx, file, alias); {
		case err != nil:
			return err
		case found && alias == path:
			sharing[file] = append(sharing[file], path)
		case found:
			l.hide(path)
		}
	}
	for path, file := range replaced {
		if len(sharing[file]) > 0 { // that is a wanted file, in a folder of another spelling
			l.hide(path)
		}
	}
	for file, paths := range sharing {
		l.share(file, paths)
	}
	return nil
}

// finds reports whether the disk finds a listed file under an alias.
func (l *Listing) finds(ctx context.Context, file, alias string) (bool, error) {
	byCase := norm.NFD.String(file) != norm.NFD.String(alias)
	// Any other case tells as much. A disk on FUSE may still know the alias as the file or folder that it was.
	dir, name := change.Split(file)
	for _, other := range []string{strings.ToLower(name), strings.ToUpper(name)} {
		if byCase && other != name && Fold(other) == Fold(name) && !l.Have[alias].Exists() {
			alias = change.Join(dir, other)
		}
	}
	if l.Have[alias].Exists() {
		return false, nil
	}
	if found, asked := l.folds[byCase]; asked {
		return found, nil
	}
	err := l.Folder.Fetch(ctx, []string{alias}, func(f change.File, _ io.Reader) error {
		l.folds[byCase] = f.Exists()
		return nil
	})
	return l.folds[byCase], err
}

func (l *Listing) hide(path string) {
	l.Have[path] = l.Want[path]
	l.Hidden = append(l.Hidden, path)
}

// share gives a listed file to one of the wanted paths that lead to it, and hides the others.
func (l *Listing) share(file string, paths []string) {
	content := l.Have[file]
	delete(l.Have, file)
	if l.Want[file].Exists() {
		paths = append(paths, file)
	}
	owner := ownerOf(file, content, paths, l.Want)
	for _, path := range paths {
		if path != owner {
			l.hide(path)
		}
	}
	l.Have[owner] = content
}

// ownerOf returns which of several twins a file on a disk is: one that had this
// content before, or else the one that was written last under the file's name.
func ownerOf(file string, content git.Entry, paths []string, before git.Files) string {
	rank := func(path string) (rank int) {
		if before[path] == content {
			rank += 2
		}
		if filepath.Base(path) == filepath.Base(file) {
			rank++
		}
		return rank
	}
	return slices.MaxFunc(paths, func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
}

// isRecased reports whether a listed file is its alias with a name in another case, which no wanted path has there.
func isRecased(file, alias string, wanted map[nameIn]bool) bool {
	for file != alias {
		dir, name := change.Split(file)
		aliasDir, aliasName := change.Split(alias)
		if norm.NFD.String(name) != norm.NFD.String(aliasName) && !wanted[nameOf(file)] {
			return true
		}
		file, alias = dir, aliasDir
	}
	return false
}

// A nameIn is a name in a folder, however that folder is spelled.
type nameIn struct{ folder, name string }

func nameOf(path string) nameIn {
	dir, name := change.Split(path)
	return nameIn{Fold(dir), norm.NFD.String(name)}
}
