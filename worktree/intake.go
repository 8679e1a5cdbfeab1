package worktree

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/berth/berth/backends/change"
)

// inspect returns the tree of a folder's files, in which those tracked count in
// spite of ignore rules. It fetches only what differs from the tree like.
func (w *Worktree) inspect(ctx context.Context, folder change.Files, like string, tracked []string) (string, error) {
	want, err := w.objects.all(like)
	if err != nil {
		return "", err
	}
	have, err := w.list(ctx, folder, tracked, want)
	if err != nil {
		return "", err
	}
	changes, err := w.fetch(ctx, folder, like, compare(want, have))
	if err != nil {
		return "", err
	}
	return w.objects.edit(like, changes)
}

// fetch stores the content of changes to tree, and returns them as they are by then.
func (w *Worktree) fetch(ctx context.Context, folder change.Files, tree string, changes items) (items, error) {
	var wanted []string
	for path, i := range changes {
		if i.exists() {
			wanted = append(wanted, path)
			delete(changes, path)
		}
	}
	if len(wanted) == 0 {
		return changes, nil
	}
	slices.Sort(wanted)
	return changes, folder.Fetch(ctx, wanted, w.intake(changes, tree))
}

// compare returns the changes that make one set of files of another.
func compare(from, to items) items {
	changes := maps.Clone(to)
	for path, i := range from {
		changes[path] = to[path]
		if to[path] == i {
			delete(changes, path)
		}
	}
	return changes
}

// list returns a folder's files as a tree would hold them. What the folder
// cannot speak for, such as a submodule or an unreadable file, is as in want.
func (w *Worktree) list(ctx context.Context, folder change.Files, tracked []string, want items) (items, error) {
	files, err := w.look(ctx, folder, tracked, want)
	return files.have, err
}

// look is list, with what else was found out on the way.
func (w *Worktree) look(ctx context.Context, folder change.Files, tracked []string, want items) (listing, error) {
	files, err := listLike(ctx, folder, tracked, want)
	if err != nil {
		return listing{}, err
	}
	have, kept := make(items, len(files)), map[string]bool{}
	for path := range want.where(isSubmodule) {
		kept[path] = true
	}
	for _, f := range files {
		switch {
		case len(kept) > 0 && under(f.Path, kept):
		case w.accept(f):
			have[f.Path] = w.extras.itemOf(f)
		default:
			kept[f.Path] = true
		}
	}
	for path, i := range want {
		if len(kept) > 0 && under(path, kept) {
			have[path] = i
		}
	}
	maps.DeleteFunc(have, func(_ string, i item) bool { return !i.exists() })
	found := listing{folder: folder, have: have, want: want, folds: map[bool]bool{}}
	err = found.respell(ctx)
	return found, err
}

// listLike tells a folder at the other end of a stream what it is expected to hold, which it then need not send.
func listLike(ctx context.Context, folder change.Files, tracked []string, want items) ([]change.File, error) {
	far, ok := folder.(interface {
		ListLike(ctx context.Context, tracked []string, like []change.File) ([]change.File, error)
	})
	if !ok {
		return folder.List(ctx, tracked)
	}
	like := make([]change.File, 0, len(want))
	for path, i := range want {
		like = append(like, i.file(path))
	}
	return far.ListLike(ctx, tracked, like)
}

// under reports whether path or a folder above it is in the set.
func under(path string, set map[string]bool) bool {
	for ; path != ""; path, _ = change.Split(path) {
		if set[path] {
			return true
		}
	}
	return false
}

func allowed(f change.File) bool { return f.Check() == nil }

// accept reports whether a file may go into a checkpoint.
func (w *Worktree) accept(f change.File) bool {
	problem := f.Problem
	if err := f.Check(); err != nil {
		problem = err.Error()
	} else if f.Mode != change.Unreadable {
		return !w.extras.Included[f.Path]
	}
	if f.Mode != change.Gone {
		problem = fmt.Sprintf("%.200s", problem)
		w.refused[f.Path] = problem
		w.notifyLeftOut(f.Path, problem)
	}
	return false
}

// shortPath quotes a path, without the middle of a long one.
func shortPath(path string) string {
	const end = 100
	if len(path) > 2*end {
		path = path[:end] + "..." + path[len(path)-end:]
	}
	return strconv.Quote(path)
}

// intake stores the files that it is given as changes to tree. The content's
// own hash names it, whatever the sender says.
func (w *Worktree) intake(changes items, tree string) change.Visit {
	return func(f change.File, content io.Reader) error {
		if !w.accept(f) {
			return nil
		}
		old, err := w.objects.lookup(tree, f.Path)
		if err != nil {
			return err
		}
		now := w.extras.itemOf(f)
		switch {
		case old.mode == modeSubmodule:
			w.suspects[f.Path] = true
			return nil
		case now == old.leaf():
			return nil
		case now.exists() && now.id == f.ID: // and not a stand-in
			now.id, err = w.storeContent(f, content)
		}
		if now.id != "" || !f.Exists() {
			changes[f.Path] = now
		}
		return err
	}
}

// storeContent returns no id for a link that no file system could hold.
func (w *Worktree) storeContent(f change.File, content io.Reader) (string, error) {
	if f.Mode != change.Symlink {
		return w.objects.writeBlob(content)
	}
	const longest = 4000
	target, err := io.ReadAll(io.LimitReader(content, longest+1))
	if err != nil || len(target) == 0 || len(target) > longest || slices.Contains(target, 0) {
		return "", err
	}
	return w.objects.write("blob", target)
}
