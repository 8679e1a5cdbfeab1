// Package sparse keeps a session that began in a sparse checkout to that checkout's cone.
//
// Checkpoints and commits always hold whole trees. The sandbox and the worktree get
// the visible part of a tree, and what changes there is put back into the whole.
package sparse

import (
	"maps"
	"path/filepath"
	"sync"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/state"
)

// A View says which files a session's folders have. Without a cone, and if it is nil, it shows all files.
// Only Visible and HiddenIn may be called at the same time.
type View struct {
	// Refused hears of each file that was written where a hidden file is, and that no checkpoint takes.
	Refused func(path string)

	objects *git.Objects
	file    string
	stored  stored
	unsaved bool

	mu sync.Mutex
	// inCone has, for folders of trees, the tree of their files in the cone.
	inCone map[folder]string
	// last is the newest answer of Visible.
	last struct{ whole, visible string }
}

// stored is the part of a view that is stored with gob. A session without that file shows all files.
type stored struct {
	// Settled says that the session has chosen its Cone, which may be none.
	Settled bool
	Cone    *git.Cone
	// Exceptions overrule the cone. A path is true once the session has met its file,
	// and false while git in the sandbox or the worktree has put the file away.
	Exceptions map[string]bool
}

type folder struct{ path, tree string }

// Load reads the view from a session's folder.
func Load(stateDir string, objects *git.Objects) (*View, error) {
	v := &View{objects: objects, file: filepath.Join(stateDir, "sparse"), inCone: map[folder]string{}}
	v.stored.Exceptions = map[string]bool{}
	return v, state.Load(v.file, &v.stored)
}

// Save stores the view, if it has changed.
func (v *View) Save() error {
	if !v.unsaved {
		return nil
	}
	err := state.Save(v.file, v.stored)
	v.unsaved = err != nil
	return err
}

// Choose gives a new session its cone, which may be nil. It does nothing once the view is settled.
func (v *View) Choose(cone *git.Cone) {
	if !v.stored.Settled && cone != nil {
		v.stored.Cone = cone
		v.stored.Settled = true
		v.unsaved = true
	}
}

// Settle keeps the view from getting another cone than it has.
func (v *View) Settle() { v.stored.Settled = true }

// Inherit gives a new session the view of its parent, and shows what its own base has beyond the parent's.
func (v *View) Inherit(parent *View, parentsBase, base string) error {
	v.stored = parent.stored
	v.stored.Settled = true
	v.stored.Exceptions = maps.Clone(parent.stored.Exceptions)
	v.unsaved = true
	v.ForgetPutAway()
	if err := v.ShowChanges(parentsBase, base); err != nil {
		return err
	}
	return v.Save()
}

// IsSparse reports whether the view has a cone.
func (v *View) IsSparse() bool { return v != nil && v.stored.Cone != nil }

// InConeMode reports whether the view has a cone that is made of folders.
func (v *View) InConeMode() bool { return v.IsSparse() && v.stored.Cone.ConeMode }

// Patterns returns the text of git's file for the cone, or nothing if there is no cone.
func (v *View) Patterns() string {
	if !v.IsSparse() {
		return ""
	}
	if v.stored.Cone.Patterns == "" {
		return "\n"
	}
	return v.stored.Cone.Patterns
}

// Hides reports whether the session's folders lack the file at a path.
func (v *View) Hides(path string) bool {
	if !v.IsSparse() {
		return false
	}
	if shown, excepted := v.stored.Exceptions[path]; excepted {
		return !shown
	}
	return !v.stored.Cone.Has(path)
}

// HidesCommitted reports whether a file is hidden, and is just as a commit's tree has it.
func (v *View) HidesCommitted(tree, path string, file git.Entry) bool {
	if !v.Hides(path) {
		return false
	}
	committed, err := v.objects.Lookup(tree, path)
	return err == nil && committed == file
}

// Shown returns files without the hidden ones.
func (v *View) Shown(files git.Files) git.Files {
	if !v.IsSparse() {
		return files
	}
	return files.Filter(func(path string, _ git.Entry) bool { return !v.Hides(path) })
}

func (v *View) hidden(files git.Files) git.Files {
	return files.Filter(func(path string, _ git.Entry) bool { return v.Hides(path) })
}

// Show has the view show some files from now on, and returns the paths of those that were hidden.
// A submodule stays hidden, and so does a file that a partial clone has not downloaded.
func (v *View) Show(files git.Files) ([]string, error) {
	atHand, err := v.objects.Downloaded(v.hidden(files))
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(atHand, git.IsSubmodule)
	for path := range atHand {
		v.except(path, true)
	}
	return atHand.Paths(), nil
}

// ShowChanges is Show for the files that differ between two trees.
func (v *View) ShowChanges(from, to string) error {
	if !v.IsSparse() {
		return nil
	}
	changes, err := v.objects.Diff(from, to)
	if err != nil {
		return err
	}
	_, err = v.Show(changes)
	return err
}

// ForgetPutAway is for a sandbox that is about to be filled, and so gets the whole cone again.
func (v *View) ForgetPutAway() {
	for path, shown := range v.stored.Exceptions {
		if !shown {
			delete(v.stored.Exceptions, path)
			v.changed()
		}
	}
}

func (v *View) except(path string, shown bool) {
	v.stored.Exceptions[path] = shown
	v.changed()
}

func (v *View) changed() {
	v.unsaved = true
	v.last.whole = ""
}

// Visible returns a tree without the hidden files.
func (v *View) Visible(tree string) (string, error) {
	if !v.IsSparse() || tree == "" {
		return tree, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.last.whole == tree {
		return v.last.visible, nil
	}
	visible, err := v.partInCone(folder{"", tree}, false)
	if err != nil {
		return "", err
	}
	exceptions := git.Files{}
	for path := range v.stored.Exceptions {
		exceptions[path] = git.Entry{}
	}
	found, err := v.objects.LookupAll(tree, v.Shown(exceptions).Paths())
	if err != nil {
		return "", err
	}
	for path, entry := range found {
		exceptions[path] = entry.Leaf()
	}
	if visible, err = v.objects.EditTree(visible, exceptions); err != nil {
		return "", err
	}
	v.last.whole = tree
	v.last.visible = visible
	return visible, nil
}

// partInCone returns the tree of a folder's files in the cone, or nothing if there are none. Inside says whether the folder is in the cone.
func (v *View) partInCone(dir folder, inside bool) (string, error) {
	if part, known := v.inCone[dir]; known {
		return part, nil
	}
	entries, err := v.objects.ReadTree(dir.tree)
	if err != nil {
		return "", err
	}
	kept, whole := git.Files{}, true
	for _, entry := range entries {
		path, part := change.Join(dir.path, entry.Name), entry.Entry
		wanted, decided := v.stored.Cone.Match(path, entry.Mode == git.ModeTree)
		if !decided {
			wanted = inside
		}
		if entry.Mode == git.ModeTree {
			if part.ID, err = v.partInCone(folder{path, entry.ID}, wanted); err != nil {
				return "", err
			}
			wanted = part.ID != ""
		}
		if wanted {
			kept[entry.Name] = part
		}
		whole = whole && wanted && part == entry.Entry
	}
	part := ""
	if whole {
		part = dir.tree
	} else if len(kept) > 0 {
		if part, err = v.objects.EditTree("", kept); err != nil {
			return "", err
		}
	}
	v.inCone[dir] = part
	return part, nil
}

// HiddenIn returns the paths of a commit's hidden files.
func (v *View) HiddenIn(commit string) ([]string, error) {
	if !v.IsSparse() {
		return nil, nil
	}
	tree, err := v.objects.TreeOf(commit)
	if err != nil {
		return nil, err
	}
	visible, err := v.Visible(tree)
	if err != nil {
		return nil, err
	}
	hidden, err := v.objects.Diff(visible, tree)
	return hidden.Paths(), err
}
