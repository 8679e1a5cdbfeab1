package worktree

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// uncoverer completes a write to a folder whose disk may take twins for one name.
// What the write has left missing or misspelled would otherwise pass for an edit.
type uncoverer struct {
	w      *Worktree
	folder change.Files
	// tree is what the folder is to hold, and removed what the write has taken away.
	tree    string
	removed items
}

// uncoverTwins follows a write of changes. The last checkpoint may have them already, or not yet.
func (w *Worktree) uncoverTwins(ctx context.Context, folder change.Files, changes items) error {
	u := uncoverer{w: w, folder: folder, removed: changes.where(func(_ string, i item) bool { return !i.exists() })}
	found, err := w.objects.twinsIn(w.last.tree)
	if err != nil || len(u.removed) == 0 && !found.any {
		return err
	}
	if u.tree, err = w.objects.edit(w.last.tree, changes); err != nil {
		return err
	}
	if found, err = w.objects.twinsIn(u.tree); err != nil {
		return err
	}
	written, err := u.restoreFiles(ctx, changes, found)
	if err != nil {
		return err
	}
	maps.Copy(written, changes)
	// Inner clashes come first, since a write there may take the place of a file further up.
	slices.SortStableFunc(found.clashes, func(a, b []string) int { return strings.Count(b[0], "/") - strings.Count(a[0], "/") })
	for _, clash := range found.clashes {
		if err := u.completeFolder(ctx, clash, written); err != nil {
			return err
		}
	}
	return u.renameFolders(ctx, changes)
}

// restoreFiles writes the files that had given way to removed twins, and returns them.
func (u uncoverer) restoreFiles(ctx context.Context, changes items, found twins) (items, error) {
	covered, err := u.w.objects.twinsOf(u.tree, u.removed)
	if err != nil {
		return nil, err
	}
	covered = covered.where(func(path string, _ item) bool {
		_, changed := changes[path]
		return !changed && !found.withFolder[path]
	})
	return covered, u.writeMissing(ctx, covered)
}

// completeFolder writes the rest of a folder, if a write into it has taken the place of a file.
func (u uncoverer) completeFolder(ctx context.Context, clash []string, written items) error {
	inside := func(path string, i item) bool {
		return i.exists() && strings.HasPrefix(foldName(path), foldName(clash[0])+"/")
	}
	if len(written.where(inside)) == 0 {
		return nil
	}
	files, err := u.read(ctx, clash)
	if err != nil || len(files) > 0 {
		return err
	}
	rivals, err := u.w.objects.twinsOf(u.tree, items{clash[0]: {}})
	if err != nil {
		return err
	}
	return u.writeMissing(ctx, rivals.where(inside))
}

// renameFolders gives a folder that only a twin is left of that twin's name. Writing a file there anew does that.
func (u uncoverer) renameFolders(ctx context.Context, changes items) error {
	gone := items{}
	for dir := range prefixes(u.removed) {
		if _, isFile := u.removed[dir]; isFile {
			continue
		}
		if now, err := u.w.objects.lookup(u.tree, dir); err != nil {
			return err
		} else if !now.exists() {
			gone[dir] = item{}
		}
	}
	left, err := u.w.objects.twinsOf(u.tree, gone)
	if err != nil {
		return err
	}
	maps.DeleteFunc(left, func(path string, _ item) bool { return changes[path].exists() })
	files, err := u.read(ctx, left.paths())
	if err != nil {
		return err
	}
	unedited := left.where(func(path string, i item) bool { return files[path] == i })
	if len(unedited) == 0 {
		return nil
	}
	for dir := range gone {
		unedited[change.Join(dir, change.TempPrefix)] = item{} // a removal that names the old folder, and no file
	}
	return u.w.apply(ctx, u.folder, unedited, nil)
}

func (u uncoverer) writeMissing(ctx context.Context, wanted items) error {
	files, err := u.read(ctx, wanted.paths())
	if err != nil {
		return err
	}
	there := byFoldedName(files)
	return u.w.apply(ctx, u.folder, wanted.where(func(path string, _ item) bool { return !there[foldName(path)] }), nil)
}

// read returns the files that the folder has at paths. One that cannot be read has no mode.
func (u uncoverer) read(ctx context.Context, paths []string) (items, error) {
	files := items{}
	if len(paths) == 0 {
		return files, nil
	}
	return files, u.folder.Fetch(ctx, paths, func(f change.File, _ io.Reader) error {
		if f.Mode != change.Gone {
			files[f.Path] = u.w.extras.itemOf(f)
		}
		return nil
	})
}

func byFoldedName(files items) map[string]bool {
	names := map[string]bool{}
	for path := range files {
		names[foldName(path)] = true
	}
	return names
}
