package leftout

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/worktree/internal/state"
)

// Folder is the folder, in a session's own, that has the copies of left-out work.
const Folder = "left-out"

// Item is work in the sandbox that does not reach the session's branch.
type Item struct {
	// Path is that of a file, or the name of a branch or a stash.
	Path   string
	Reason string
	// Copy is a file on this machine that holds the work, if there is one. For commits it is a git bundle.
	Copy string
}

// omissionKind says why work is left out. Its values are stored.
type omissionKind int

const (
	ignoredFile omissionKind = iota + 1
	submoduleFile
	// refusedFile is too large, cannot be read, or has a path that git refuses.
	refusedFile
	sideBranch
	stash
	// overHiddenFile was written where a sparse checkout hides another file.
	overHiddenFile
)

// copiedKinds are the kinds of file of which a copy is kept.
var copiedKinds = []omissionKind{ignoredFile, submoduleFile, overHiddenFile}

// An omission is one piece of work that is left out.
type omission struct {
	Kind         omissionKind
	Path, Reason string
	// ID names the file's content, or the commit.
	ID string
	// Submodule is the folder of the submodule that has the commit, if any. Base is the commit that is recorded for it.
	Submodule, Base string
	// Copy is relative to the folder of copies.
	Copy string
	// Detached says that the sandbox no longer has the work, so that the copy is all there is.
	Detached bool
	// ModelKnows and UserKnows say who has been told.
	ModelKnows, UserKnows bool
}

// key identifies an omission. The names of stashes shift, so commits go by their id.
func (o omission) key() string {
	switch o.Kind {
	case stash:
		return "\x00" + o.ID
	case sideBranch:
		return "\x00" + o.ID + o.Path
	}
	return o.Path
}

// omissionList is the list of a session's work that is left out. It lies in the
// session's own folder with copies of that work, since a sandbox may expire.
// Its exported fields are stored with gob.
type omissionList struct {
	dir string
	// dirty says that the list must be saved. grown says that only Writes has changed, which can wait for the end of the turn.
	dirty, grown bool

	Items map[string]omission
	// Writes has the files that a file tool has written, each with the id of the content
	// that it was last seen with. Such a file is work, even where git ignores it.
	Writes map[string]string
}

func loadOmissions(stateDir string) (*omissionList, error) {
	o := &omissionList{dir: filepath.Join(stateDir, Folder), Items: map[string]omission{}, Writes: map[string]string{}}
	return o, state.Load(filepath.Join(o.dir, "list"), o)
}

// save writes the list if it has changed.
func (o *omissionList) save() error {
	if !o.dirty {
		return nil
	}
	if err := os.MkdirAll(o.dir, 0o700); err != nil {
		return err
	}
	if err := state.Save(filepath.Join(o.dir, "list"), o); err != nil {
		return err
	}
	o.dirty = false
	o.grown = false
	return nil
}

// written reports whether a file tool has written the file at a path.
func (o *omissionList) written(path string) bool {
	_, found := o.Writes[path]
	return found
}

// noteWrite records a file that a file tool has written.
func (o *omissionList) noteWrite(path, id string) {
	o.Writes[path] = id
	o.grown = true
}

// noteContent records the content of a file, if a file tool has written that file.
func (o *omissionList) noteContent(path, id string) {
	if old, found := o.Writes[path]; found && old != id {
		o.noteWrite(path, id)
	}
}

// has reports whether a file in the sandbox is listed.
func (o *omissionList) has(path string) bool {
	item, listed := o.Items[path]
	return listed && !item.Detached
}

// put adds an omission or brings it up to date. Nobody is told of the same one twice.
func (o *omissionList) put(item omission) {
	old, known := o.Items[item.key()]
	if known && !old.Detached {
		item.ModelKnows = item.ModelKnows || old.ModelKnows
		item.UserKnows = item.UserKnows || old.UserKnows
	}
	if item != old {
		o.Items[item.key()] = item
		o.dirty = true
	}
}

// drop removes an omission with its copy.
func (o *omissionList) drop(item omission) {
	delete(o.Items, item.key())
	o.dirty = true
	if item.Copy != "" {
		_ = os.Remove(filepath.Join(o.dir, item.Copy)) // it goes with the session's folder in any case
	}
}

// sorted returns the omissions that keep accepts, in order of path.
func (o *omissionList) sorted(keep func(omission) bool) []omission {
	items := slices.DeleteFunc(slices.Collect(maps.Values(o.Items)), func(item omission) bool { return !keep(item) })
	slices.SortFunc(items, func(a, b omission) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.ID, b.ID)) })
	return items
}

// inSandbox returns the omissions of some kinds that the sandbox is taken to have.
func (o *omissionList) inSandbox(kinds ...omissionKind) []omission {
	return o.sorted(func(item omission) bool { return !item.Detached && slices.Contains(kinds, item.Kind) })
}
