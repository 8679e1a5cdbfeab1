package worktree

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/berth/berth/backends/change"
)

// listing is a folder's files beside those that it is expected to hold.
type listing struct {
	folder     change.Files
	have, want items
	// hidden are the wanted paths that the disk has no room for, because it holds a twin.
	hidden []string
	// folds says whether the disk finds a name in another case (true) and in another normal form (false), once asked.
	folds map[bool]bool
}

// respell corrects have for a disk that takes twins for one name. A wanted file
// that lies under a twin's spelling, or has given way to a twin, has not changed.
// A name that has only changed its case is still a rename.
func (l *listing) respell(ctx context.Context) error {
	missing := l.want.where(func(path string, _ item) bool { return !l.have[path].exists() }).paths()
	if len(missing) == 0 || len(l.have) == 0 {
		return nil
	}
	listed, wanted := byFoldedPrefix(l.have), map[nameIn]bool{}
	for path := range prefixes(l.want) {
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
func (l *listing) finds(ctx context.Context, file, alias string) (bool, error) {
	byCase := norm.NFD.String(file) != norm.NFD.String(alias)
	// Any other case tells as much. A disk on FUSE may still know the alias as the file or folder that it was.
	dir, name := change.Split(file)
	for _, other := range []string{strings.ToLower(name), strings.ToUpper(name)} {
		if byCase && other != name && foldName(other) == foldName(name) && !l.have[alias].exists() {
			alias = change.Join(dir, other)
		}
	}
	if l.have[alias].exists() {
		return false, nil
	}
	if found, asked := l.folds[byCase]; asked {
		return found, nil
	}
	err := l.folder.Fetch(ctx, []string{alias}, func(f change.File, _ io.Reader) error {
		l.folds[byCase] = f.Exists()
		return nil
	})
	return l.folds[byCase], err
}

func (l *listing) hide(path string) {
	l.have[path] = l.want[path]
	l.hidden = append(l.hidden, path)
}

// share gives a listed file to one of the wanted paths that lead to it, and hides the others.
func (l *listing) share(file string, paths []string) {
	content := l.have[file]
	delete(l.have, file)
	if l.want[file].exists() {
		paths = append(paths, file)
	}
	owner := ownerOf(file, content, paths, l.want)
	for _, path := range paths {
		if path != owner {
			l.hide(path)
		}
	}
	l.have[owner] = content
}

// ownerOf returns which of several twins a file on a disk is: one that had this
// content before, or else the one that was written last under the file's name.
func ownerOf(file string, content item, paths []string, before items) string {
	rank := func(path string) (rank int) {
		if before[path] == content {
			rank += 2
		}
		if filepath.Base(path) == filepath.Base(file) {
			rank++
		}
		return rank
	}
	return slices.MaxFunc(paths, func(a, b string) int {
		if rank(a) != rank(b) {
			return rank(a) - rank(b)
		}
		return strings.Compare(a, b)
	})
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
	return nameIn{foldName(dir), norm.NFD.String(name)}
}

// prefixes returns the paths of files and of the folders above them.
func prefixes(files items) map[string]bool {
	all := map[string]bool{}
	for path := range files {
		for ; path != "" && !all[path]; path, _ = change.Split(path) {
			all[path] = true
		}
	}
	return all
}

// foldedPrefixes has a file at or below each folded path.
type foldedPrefixes map[string]string

func byFoldedPrefix(files items) foldedPrefixes {
	all := foldedPrefixes{}
	for path := range files {
		all[foldName(path)] = path
		for dir, _ := change.Split(foldName(path)); dir != "" && all[dir] == ""; dir, _ = change.Split(dir) {
			all[dir] = path
		}
	}
	return all
}

// meet returns a file that would stand in the way of path: at it, below it or
// above it. The alias is that file, spelled like path as far as both go.
func (p foldedPrefixes) meet(path string) (file, alias string) {
	for prefix := path; prefix != ""; prefix, _ = change.Split(prefix) {
		if file = p[foldName(prefix)]; file == "" {
			continue
		}
		below := strings.Split(file, "/")[strings.Count(prefix, "/")+1:]
		if prefix != path && len(below) > 0 {
			break // they only share a folder
		}
		return file, strings.Join(append([]string{prefix}, below...), "/")
	}
	return "", ""
}

// mayBeMisspelled reports whether changes that a folder has reported could be
// the disk's doing, so that only a listing of all files can tell.
func (w *Worktree) mayBeMisspelled(tree string, changes items) (bool, error) {
	if len(changes) == 0 {
		return false, nil
	}
	for path, now := range changes {
		if !hasTwoForms(path) {
			continue
		}
		if before, err := w.objects.lookup(tree, path); err != nil || before.exists() != now.exists() {
			return true, err
		}
	}
	found, err := w.objects.twinsIn(tree)
	return found.any, err
}

// reportTwins tells the user of the clashes in the last checkpoint, if a disk has no room for them.
// sandboxFolds says that the sandbox's disk is known to have none.
func (w *Worktree) reportTwins(sandboxFolds bool) error {
	found, err := w.objects.twinsIn(w.last.tree)
	if err != nil || len(found.clashes) == 0 {
		return err
	}
	first := found.clashes[0]
	if !sandboxFolds && !w.repo.IgnoresCase() && !takesForOne(w.options.StateDir, first[0], first[1]) {
		return nil
	}
	more := ""
	if len(found.clashes) > 1 {
		more = fmt.Sprintf(" (%d such clashes in all)", len(found.clashes))
	}
	w.notify(fmt.Sprintf("%s and %s are one name on a disk that ignores case or Unicode form%s; "+
		"a folder there shows only one of them, and the other is kept as it is", shortPath(first[0]), shortPath(first[1]), more))
	return nil
}

// takesForOne tries whether the disk of dir has one entry for two paths.
func takesForOne(dir, path, twin string) bool {
	trial, err := os.MkdirTemp(dir, "names-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(trial)
	if os.MkdirAll(filepath.Join(trial, path), 0o700) != nil {
		return false
	}
	_, err = os.Lstat(filepath.Join(trial, twin))
	return err == nil
}

// overlookTwins has git in the sandbox leave alone the files that its disk has
// no room for. It would otherwise commit their twins' content in their place.
func (w *Worktree) overlookTwins(ctx context.Context, sandbox Sandbox, found twins) error {
	if len(found.clashes) == 0 {
		return nil
	}
	want, err := w.objects.all(w.last.tree)
	if err != nil {
		return err
	}
	files, err := w.look(ctx, sandbox.Workspace, want.paths(), want)
	if err != nil {
		return err
	}
	overlook(ctx, sandbox, files.hidden)
	return w.reportTwins(len(files.hidden) > 0)
}

// IgnoresCase reports whether git ignores letter case in the checkout, as it does on a Mac's disk.
func (r *Repo) IgnoresCase() bool { return r.enabled("core.ignorecase") }

// withoutTwinChanges returns tree, which git has made of the checkout, less the
// changes to head that only come from the disk having one file for several.
func (r *Repo) withoutTwinChanges(head, tree string) (string, error) {
	found, err := r.objects.twinsIn(head)
	if err != nil || len(found.clashes) == 0 || !takesForOne(r.gitDir, found.clashes[0][0], found.clashes[0][1]) {
		return tree, err
	}
	before, err := r.objects.all(head)
	if err != nil {
		return "", err
	}
	after, err := r.objects.all(tree)
	if err != nil {
		return "", err
	}
	restored := items{}
	for _, clash := range found.clashes {
		maps.Copy(restored, r.settleClash(clash, before, after))
	}
	return r.objects.edit(tree, restored)
}

// settleClash returns the files of a clash as the checkout means them, from what git has made of them.
func (r *Repo) settleClash(clash []string, before, after items) items {
	dir, name := change.Split(clash[0])
	entries, _ := os.ReadDir(filepath.Join(r.Top, dir))
	at := slices.IndexFunc(entries, func(e os.DirEntry) bool { return foldName(e.Name()) == foldName(name) })
	if at < 0 {
		return nil // the user has removed them all
	}
	settled, files := items{}, []string{}
	var content item
	for _, twin := range clash {
		isFile := before[twin].exists()
		if isFile == entries[at].IsDir() { // it has given way
			maps.Copy(settled, before.where(func(path string, _ item) bool { return change.Within(path, twin) }))
		} else if isFile && after[twin].exists() {
			files = append(files, twin)
			settled[twin] = before[twin]
			if after[twin] != before[twin] {
				content = after[twin]
			}
		}
	}
	if content.exists() {
		settled[ownerOf(entries[at].Name(), content, files, before)] = content
	}
	return settled
}

// precomposed returns changes with the new names in the composed form, as git
// on a Mac stores them under core.precomposeUnicode. The changes lead to tree.
func (w *Worktree) precomposed(changes items, tree string) items {
	if !w.repo.enabled("core.precomposeunicode") {
		return changes
	}
	has := func(tree, path string) bool {
		i, _ := w.objects.lookup(tree, path) // the edit that follows reports a failure
		return i.leaf().exists()
	}
	composed := maps.Clone(changes)
	for path, i := range changes {
		if name := norm.NFC.String(path); name != path && !has(w.base.tree, path) && !has(tree, name) {
			delete(composed, path)
			composed[name] = i
		}
	}
	return composed
}

// followTwins returns tree with what the commits since before have done to files
// in a clash. The sandbox's disk may not show those files, so no listing would tell.
func (w *Worktree) followTwins(before, tree string) (string, error) {
	var clashing []string
	for _, committed := range []string{before, w.head.tree} {
		found, err := w.objects.twinsIn(committed)
		if err != nil {
			return "", err
		}
		clashing = append(clashing, slices.Concat(found.clashes...)...)
	}
	if len(clashing) == 0 {
		return tree, nil
	}
	changes, err := w.objects.diff(before, w.head.tree)
	if err != nil {
		return "", err
	}
	return w.objects.edit(tree, changes.where(func(path string, _ item) bool {
		return slices.ContainsFunc(clashing, func(twin string) bool { return change.Within(path, twin) })
	}))
}
