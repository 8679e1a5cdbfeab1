package git

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

const maxCachedTrees = 8192

// A TreeEntry is a file or a folder in one tree.
type TreeEntry struct {
	Name string
	Entry
}

// sortName is what git orders a tree by.
func (e TreeEntry) sortName() string {
	if e.Mode == ModeTree {
		return e.Name + "/"
	}
	return e.Name
}

// ReadTree returns the entries of a tree, which the caller must not change. The empty id is the empty tree.
func (o *Objects) ReadTree(id string) ([]TreeEntry, error) {
	trees, err := o.readTrees([]string{id})
	return trees[id], err
}

// readTrees returns the entries of each tree, by its id. It reads those that are not in the cache many at a time.
func (o *Objects) readTrees(ids []string) (map[string][]TreeEntry, error) {
	found := map[string][]TreeEntry{}
	var lacking []string
	o.mu.Lock()
	for _, id := range ids {
		entries, cached := o.trees[id]
		if !cached && id != "" {
			lacking = append(lacking, id)
		}
		found[id] = entries
	}
	o.mu.Unlock()
	err := o.format.readTrees(lacking, func(id string, entries []TreeEntry) {
		found[id] = entries
		o.cacheTree(id, entries)
	})
	return found, err
}

func (o *Objects) cacheTree(id string, entries []TreeEntry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.trees) >= maxCachedTrees {
		clear(o.trees)
	}
	o.trees[id] = entries
}

func (o *Objects) writeTree(byName Files) (string, error) {
	entries := make([]TreeEntry, 0, len(byName))
	for name, i := range byName {
		entries = append(entries, TreeEntry{name, i})
	}
	slices.SortFunc(entries, func(a, b TreeEntry) int { return strings.Compare(a.sortName(), b.sortName()) })
	id, err := o.format.writeTree(entries)
	if err == nil {
		o.cacheTree(id, entries)
	}
	return id, err
}

func (o *Objects) byName(tree string) (Files, error) {
	entries, err := o.ReadTree(tree)
	byName := make(Files, len(entries))
	for _, e := range entries {
		byName[e.Name] = e.Entry
	}
	return byName, err
}

// EditTree returns tree with the changes made, and writes only the trees above
// them. A file takes the place of a folder, and a folder that of a file.
func (o *Objects) EditTree(tree string, changes Files) (string, error) {
	if len(changes) == 0 && tree != "" {
		return tree, nil
	}
	byName, err := o.edited(tree, changes)
	if err != nil {
		return "", err
	}
	return o.writeTree(byName)
}

func (o *Objects) edited(tree string, changes Files) (Files, error) {
	byName, err := o.byName(tree)
	if err != nil {
		return nil, err
	}
	below := map[string]Files{}
	for path, i := range changes {
		switch name, rest, nested := strings.Cut(path, "/"); {
		case nested && below[name] == nil:
			below[name] = Files{rest: i}
		case nested:
			below[name][rest] = i
		case i.Exists():
			byName[name] = i
		case byName[name].Mode != ModeTree:
			delete(byName, name)
		}
	}
	for name, changes := range below {
		if err := o.editBelow(byName, name, changes); err != nil {
			return nil, err
		}
	}
	return byName, nil
}

func (o *Objects) editBelow(parent Files, name string, changes Files) error {
	inner, err := o.edited(parent[name].Subtree(), changes)
	switch {
	case err != nil:
	case len(inner) > 0:
		var id string
		id, err = o.writeTree(inner)
		parent[name] = Entry{ModeTree, id}
	case parent[name].Mode == ModeTree:
		delete(parent, name)
	}
	return err
}

// Diff returns the changes that make one tree of another.
func (o *Objects) Diff(from, to string) (Files, error) {
	changes := Files{}
	return changes, o.diffInto(changes, "", from, to)
}

// ListFiles returns the files and submodules of a tree. It reads a level at a time.
func (o *Objects) ListFiles(tree string) (Files, error) {
	files := Files{}
	for dirs, ids := []string{""}, []string{tree}; len(ids) > 0; {
		trees, err := o.readTrees(ids)
		if err != nil {
			return nil, err
		}
		above, level := dirs, ids
		dirs, ids = nil, nil
		for i, id := range level {
			for _, e := range trees[id] {
				if path := change.Join(above[i], e.Name); e.Mode == ModeTree {
					dirs = append(dirs, path)
					ids = append(ids, e.ID)
				} else {
					files[path] = e.Entry
				}
			}
		}
	}
	return files, nil
}

func (o *Objects) diffInto(changes Files, dir, from, to string) error {
	if from == to {
		return nil
	}
	before, err := o.byName(from)
	if err != nil {
		return err
	}
	after, err := o.byName(to)
	if err != nil {
		return err
	}
	for name, now := range Compare(before, after) {
		if before[name].Leaf() != now.Leaf() {
			changes[change.Join(dir, name)] = now.Leaf()
		}
		if before[name].Subtree() != now.Subtree() {
			if err := o.diffInto(changes, change.Join(dir, name), before[name].Subtree(), now.Subtree()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Lookup returns what a tree has at path, or the submodule that path lies in.
func (o *Objects) Lookup(tree, path string) (Entry, error) {
	name, rest, nested := strings.Cut(path, "/")
	entries, err := o.ReadTree(tree)
	at := slices.IndexFunc(entries, func(e TreeEntry) bool { return e.Name == name })
	switch {
	case at < 0:
		return Entry{}, err
	case !nested || entries[at].Mode == ModeSubmodule:
		return entries[at].Entry, nil
	}
	return o.Lookup(entries[at].Subtree(), rest)
}

// LookupAll returns what a tree has at each path. It reads each folder once, however many of the paths lie in it.
func (o *Objects) LookupAll(tree string, paths []string) (Files, error) {
	found, folders := Files{}, map[string]Files{}
	for _, path := range paths {
		dir, name := filepath.Split(path)
		if folders[dir] == nil {
			folder, err := Entry{ModeTree, tree}, error(nil)
			if dir != "" {
				folder, err = o.Lookup(tree, strings.TrimSuffix(dir, "/"))
			}
			if err == nil {
				folders[dir], err = o.byName(folder.Subtree())
			}
			if err != nil {
				return nil, err
			}
		}
		found[path] = folders[dir][name]
	}
	return found, nil
}
