package restore

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/twins"
)

// uncoverer completes a write to a folder whose disk may take twins for one name.
// What the write has left missing or misspelled would otherwise pass for an edit.
type uncoverer struct {
	writer *Writer
	folder change.Files
	// tree is what the folder is to hold, and removed what the write has taken away.
	tree    string
	removed git.Files
}

// uncoverTwins follows a write of changes. The tree last may have them already, or not yet.
func (w *Writer) uncoverTwins(ctx context.Context, folder change.Files, last string, changes git.Files) error {
	u := uncoverer{writer: w, folder: folder, removed: changes.Filter(func(_ string, i git.Entry) bool { return !i.Exists() })}
	found, err := w.Twins.In(last)
	if err != nil || len(u.removed) == 0 && !found.Any {
		return err
	}
	if u.tree, err = w.Repo.Objects.EditTree(last, changes); err != nil {
		return err
	}
	if found, err = w.Twins.In(u.tree); err != nil {
		return err
	}
	written, err := u.restoreFiles(ctx, changes, found)
	if err != nil {
		return err
	}
	maps.Copy(written, changes)
	// Inner clashes come first, since a write there may take the place of a file further up.
	slices.SortStableFunc(found.Clashes, func(a, b []string) int { return strings.Count(b[0], "/") - strings.Count(a[0], "/") })
	for _, clash := range found.Clashes {
		if err := u.completeFolder(ctx, clash, written); err != nil {
			return err
		}
	}
	return u.renameFolders(ctx, changes)
}

// restoreFiles writes the files that had given way to removed twins, and returns them.
func (u uncoverer) restoreFiles(ctx context.Context, changes git.Files, found twins.Set) (git.Files, error) {
	covered, err := u.writer.Twins.Of(u.tree, u.removed)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(covered, func(path string, _ git.Entry) bool { return changes.Has(path) || found.WithFolder[path] })
	return covered, u.writeMissing(ctx, covered)
}

// completeFolder writes the rest of a folder, if a write into it has taken the place of a file.
func (u uncoverer) completeFolder(ctx context.Context, clash []string, written git.Files) error {
	inside := func(path string, i git.Entry) bool {
		return i.Exists() && strings.HasPrefix(twins.Fold(path), twins.Fold(clash[0])+"/")
	}
	if len(written.Filter(inside)) == 0 {
		return nil
	}
	files, err := u.read(ctx, clash)
	if err != nil || len(files) > 0 {
		return err
	}
	rivals, err := u.writer.Twins.Of(u.tree, git.Files{clash[0]: {}})
	if err != nil {
		return err
	}
	return u.writeMissing(ctx, rivals.Filter(inside))
}

// renameFolders gives a folder that only a twin is left of that twin's name. Writing a file there anew does that.
func (u uncoverer) renameFolders(ctx context.Context, changes git.Files) error {
	gone := git.Files{}
	for dir := range twins.Prefixes(u.removed) {
		if _, isFile := u.removed[dir]; isFile {
			continue
		}
		if now, err := u.writer.Repo.Objects.Lookup(u.tree, dir); err != nil {
			return err
		} else if !now.Exists() {
			gone[dir] = git.Entry{}
		}
	}
	left, err := u.writer.Twins.Of(u.tree, gone)
	if err != nil {
		return err
	}
	maps.DeleteFunc(left, func(path string, _ git.Entry) bool { return changes[path].Exists() })
	files, err := u.read(ctx, left.Paths())
	if err != nil {
		return err
	}
	unedited := left.Filter(func(path string, i git.Entry) bool { return files[path] == i })
	if len(unedited) == 0 {
		return nil
	}
	for dir := range gone {
		unedited[change.Join(dir, change.TempPrefix)] = git.Entry{} // a removal that names the old folder, and no file
	}
	return u.writer.Apply(ctx, u.folder, unedited, nil)
}

func (u uncoverer) writeMissing(ctx context.Context, wanted git.Files) error {
	files, err := u.read(ctx, wanted.Paths())
	if err != nil {
		return err
	}
	there := map[string]bool{}
	for path := range files {
		there[twins.Fold(path)] = true
	}
	return u.writer.Apply(ctx, u.folder, wanted.Filter(func(path string, _ git.Entry) bool { return !there[twins.Fold(path)] }), nil)
}

// read returns the files that the folder has at paths. One that cannot be read has no mode.
func (u uncoverer) read(ctx context.Context, paths []string) (git.Files, error) {
	files := git.Files{}
	if len(paths) == 0 {
		return files, nil
	}
	return files, u.folder.Fetch(ctx, paths, func(f change.File, _ io.Reader) error {
		if f.Mode != change.Gone {
			files[f.Path] = u.writer.Extras.EntryOf(f)
		}
		return nil
	})
}
