package worktree

import (
	"context"
	"path/filepath"
	"strings"
)

// Version is a file as a session leaves it, or as one of its commits has it.
type Version struct {
	Path string
	// Blob is its content, and Before that of the path at the base. Either is empty where there is no file.
	Blob, Before string
	// Deleted, Link and Submodule are for what is no file.
	Deleted, Link, Submodule bool
	// Moved says that the base has the same content, under a path that has changed.
	Moved bool
	// Commit is set if only the history has this version.
	Commit string
}

// Outgoing is all that a merge would bring into the user's repository.
type Outgoing struct {
	// Versions has the result first, by path, and then the history.
	Versions []Version
	// Messages are those of the commits, by their ids.
	Messages map[string]string
}

// Outgoing reads it from objects alone, up to the last checkpoint.
func (w *Worktree) Outgoing(ctx context.Context) (out Outgoing, err error) {
	from, to, err := w.outgoingTrees(ctx)
	if err != nil {
		return out, err
	}
	list := versionList{objects: w.objects, base: from, seen: map[[2]string]bool{}, old: map[string]bool{}}
	if err := list.add(from, to, ""); err != nil {
		return out, err
	}
	commits, err := w.ownCommits(ctx)
	if err != nil {
		return out, err
	}
	out.Messages = map[string]string{}
	for _, id := range commits {
		if out.Messages[id], err = list.addCommit(id); err != nil {
			return out, err
		}
	}
	for i, v := range list.versions {
		list.versions[i].Moved = v.Blob != "" && list.old[v.Blob]
	}
	out.Versions = list.versions
	return out, nil
}

// outgoingTrees is result, with the uncommitted changes that a merge would bring along.
func (w *Worktree) outgoingTrees(ctx context.Context) (from, to string, err error) {
	from, to, err = w.result(ctx)
	if !w.options.InPlace {
		from = w.bases.committed.tree
	}
	return from, to, err
}

func (w *Worktree) ownCommits(ctx context.Context) ([]string, error) {
	if w.options.InPlace || w.head == w.bases.committed {
		return nil, nil
	}
	return w.repo.commitsBetween(ctx, w.head.commit, []string{w.bases.committed.commit}, "--topo-order")
}

type versionList struct {
	objects  *objects
	base     string
	versions []Version
	// seen has the paths with their blobs, and old the blobs that those paths have at the base.
	seen map[[2]string]bool
	old  map[string]bool
}

func (l *versionList) addCommit(id string) (message string, err error) {
	c, err := l.objects.readCommit(id)
	if err != nil {
		return "", err
	}
	parent, err := l.objects.firstParent(id)
	if err != nil {
		return "", err
	}
	return c.message, l.add(parent.tree, c.tree, id)
}

func (l *versionList) add(from, to, commit string) error {
	changes, err := l.objects.diff(from, to)
	if err != nil {
		return err
	}
	before, err := l.objects.lookupAll(l.base, changes.paths())
	for _, path := range changes.paths() {
		now := changes[path]
		if l.seen[[2]string{path, now.id}] || commit != "" && (!now.isFile() || now == before[path]) {
			continue
		}
		v := Version{Path: path, Deleted: !now.exists(), Link: now.mode == modeSymlink, Submodule: now.mode == modeSubmodule, Commit: commit}
		if now.isFile() {
			v.Blob = now.id
		}
		if before[path].isFile() {
			v.Before = before[path].id
		}
		l.seen[[2]string{path, now.id}], l.old[v.Before], l.versions = true, true, append(l.versions, v)
	}
	return err
}

// lookupAll reads each folder once, however many of the paths lie in it.
func (o *objects) lookupAll(tree string, paths []string) (items, error) {
	found, folders := items{}, map[string]items{}
	for _, path := range paths {
		dir, name := filepath.Split(path)
		if folders[dir] == nil {
			folder, err := item{modeTree, tree}, error(nil)
			if dir != "" {
				folder, err = o.lookup(tree, strings.TrimSuffix(dir, "/"))
			}
			if err == nil {
				folders[dir], err = o.byName(folder.tree())
			}
			if err != nil {
				return nil, err
			}
		}
		found[path] = folders[dir][name]
	}
	return found, nil
}
