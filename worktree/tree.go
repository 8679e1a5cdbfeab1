package worktree

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/backends/change"
)

// Git's modes.
const (
	modeTree       = 0o040000
	modeRegular    = 0o100644
	modeExecutable = 0o100755
	modeSymlink    = 0o120000
	modeSubmodule  = 0o160000
)

const maxCachedTrees = 8192

// item is what a tree has at a path. The zero item stands for nothing.
type item struct {
	mode uint32
	id   string
}

// items maps paths to what is there, or is to be there.
type items map[string]item

func (s items) paths() []string { return slices.Sorted(maps.Keys(s)) }

func (s items) where(keep func(path string, i item) bool) items {
	kept := items{}
	for path, i := range s {
		if keep(path, i) {
			kept[path] = i
		}
	}
	return kept
}

func isSubmodule(_ string, i item) bool { return i.mode == modeSubmodule }

func (i item) exists() bool { return i.mode != 0 }
func (i item) isFile() bool { return i.mode == modeRegular || i.mode == modeExecutable }

var gitModes = map[change.Mode]uint32{change.Regular: modeRegular, change.Executable: modeExecutable, change.Symlink: modeSymlink}

func itemOf(f change.File) item {
	if !f.Exists() {
		return item{}
	}
	return item{gitModes[f.Mode], f.ID}
}

// file returns the item as a folder has it, in which a submodule is nothing.
func (i item) file(path string) change.File {
	for mode, gitMode := range gitModes {
		if gitMode == i.mode {
			return change.File{Path: path, Mode: mode, ID: i.id}
		}
	}
	return change.File{Path: path}
}

type treeEntry struct {
	name string
	item
}

// sortName is what git orders a tree by.
func (e treeEntry) sortName() string {
	if e.mode == modeTree {
		return e.name + "/"
	}
	return e.name
}

// readTree returns entries that must not be changed. The empty id is the empty tree.
func (o *objects) readTree(id string) ([]treeEntry, error) {
	trees, err := o.readTrees([]string{id})
	return trees[0], err
}

// readTrees asks git for those that are not in the cache, many at a time.
func (o *objects) readTrees(ids []string) ([][]treeEntry, error) {
	trees := make([][]treeEntry, len(ids))
	var lacking []string
	var places []int
	o.mu.Lock()
	for i, id := range ids {
		entries, cached := o.trees[id]
		if trees[i] = entries; !cached && id != "" {
			lacking, places = append(lacking, id), append(places, i)
		}
	}
	o.mu.Unlock()
	return trees, o.readWhole(lacking, func(i int, data []byte) error {
		entries, err := parseTree(lacking[i], data)
		if err == nil {
			trees[places[i]] = entries
			o.cacheTree(lacking[i], entries)
		}
		return err
	})
}

func parseTree(id string, data []byte) (entries []treeEntry, err error) {
	for len(data) > 0 {
		header, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(header), " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || len(rest) < len(id)/2 {
			return nil, fmt.Errorf("the tree %s is damaged", id)
		}
		if mode&^0o777 == modeRegular&^0o777 { // old versions of git kept more bits
			mode = modeRegular | (mode&0o100>>6)*0o111
		}
		entries = append(entries, treeEntry{name, item{uint32(mode), hex.EncodeToString(rest[:len(id)/2])}})
		data = rest[len(id)/2:]
	}
	return entries, nil
}

func (o *objects) cacheTree(id string, entries []treeEntry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.trees) >= maxCachedTrees {
		clear(o.trees)
	}
	o.trees[id] = entries
}

func (o *objects) writeTree(byName items) (string, error) {
	entries := make([]treeEntry, 0, len(byName))
	for name, i := range byName {
		entries = append(entries, treeEntry{name, i})
	}
	slices.SortFunc(entries, func(a, b treeEntry) int { return strings.Compare(a.sortName(), b.sortName()) })
	var data []byte
	for _, e := range entries {
		data = strconv.AppendUint(data, uint64(e.mode), 8)
		data = append(append(append(data, ' '), e.name...), 0)
		data, _ = hex.AppendDecode(data, []byte(e.id)) // ids come from git or from a hash
	}
	id, err := o.write("tree", data)
	if err == nil {
		o.cacheTree(id, entries)
	}
	return id, err
}

func (o *objects) byName(tree string) (items, error) {
	entries, err := o.readTree(tree)
	byName := make(items, len(entries))
	for _, e := range entries {
		byName[e.name] = e.item
	}
	return byName, err
}

// edit returns tree with the changes made, and writes only the trees above
// them. A file takes the place of a folder, and a folder that of a file.
func (o *objects) edit(tree string, changes items) (string, error) {
	if len(changes) == 0 && tree != "" {
		return tree, nil
	}
	byName, err := o.edited(tree, changes)
	if err != nil {
		return "", err
	}
	return o.writeTree(byName)
}

func (o *objects) edited(tree string, changes items) (items, error) {
	byName, err := o.byName(tree)
	if err != nil {
		return nil, err
	}
	below := map[string]items{}
	for path, i := range changes {
		switch name, rest, nested := strings.Cut(path, "/"); {
		case nested && below[name] == nil:
			below[name] = items{rest: i}
		case nested:
			below[name][rest] = i
		case i.exists():
			byName[name] = i
		case byName[name].mode != modeTree:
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

func (o *objects) editBelow(parent items, name string, changes items) error {
	inner, err := o.edited(parent[name].tree(), changes)
	switch {
	case err != nil:
	case len(inner) > 0:
		var id string
		id, err = o.writeTree(inner)
		parent[name] = item{modeTree, id}
	case parent[name].mode == modeTree:
		delete(parent, name)
	}
	return err
}

func (i item) tree() string {
	if i.mode == modeTree {
		return i.id
	}
	return ""
}

func (i item) leaf() item {
	if i.mode == modeTree {
		return item{}
	}
	return i
}

// diff returns the changes that make one tree of another.
func (o *objects) diff(from, to string) (items, error) {
	changes := items{}
	return changes, o.diffInto(changes, "", from, to)
}

// all returns the files and submodules of a tree. It reads a level at a time.
func (o *objects) all(tree string) (items, error) {
	files := items{}
	for dirs, ids := []string{""}, []string{tree}; len(ids) > 0; {
		trees, err := o.readTrees(ids)
		if err != nil {
			return nil, err
		}
		above := dirs
		dirs, ids = nil, nil
		for i, entries := range trees {
			for _, e := range entries {
				if path := change.Join(above[i], e.name); e.mode == modeTree {
					dirs, ids = append(dirs, path), append(ids, e.id)
				} else {
					files[path] = e.item
				}
			}
		}
	}
	return files, nil
}

func (o *objects) diffInto(changes items, dir, from, to string) error {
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
	for name := range before {
		if !after[name].exists() {
			after[name] = item{}
		}
	}
	for name, now := range after {
		if before[name].leaf() != now.leaf() {
			changes[change.Join(dir, name)] = now.leaf()
		}
		if before[name].tree() != now.tree() {
			if err := o.diffInto(changes, change.Join(dir, name), before[name].tree(), now.tree()); err != nil {
				return err
			}
		}
	}
	return nil
}

// lookup returns what a tree has at path, or the submodule that path lies in.
func (o *objects) lookup(tree, path string) (item, error) {
	name, rest, nested := strings.Cut(path, "/")
	entries, err := o.readTree(tree)
	at := slices.IndexFunc(entries, func(e treeEntry) bool { return e.name == name })
	switch {
	case at < 0:
		return item{}, err
	case !nested || entries[at].mode == modeSubmodule:
		return entries[at].item, nil
	}
	return o.lookup(entries[at].tree(), rest)
}
