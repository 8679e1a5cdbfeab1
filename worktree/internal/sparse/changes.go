package sparse

import (
	"context"
	"slices"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
)

// A Keeper is whoever changes the files of a folder.
type Keeper struct {
	// Skipped returns those of some paths that git in the folder leaves out of its working tree.
	Skipped func(ctx context.Context, paths []string) (map[string]bool, error)
	// IsUser says that every file in the folder counts, even one that has taken the place of a hidden file.
	IsUser bool
}

// Interpret turns the changes that a folder has to the visible part of a tree into changes to the whole tree.
//
// A file that git has put away has not been deleted. A new file is shown from now on. A file
// that would replace a hidden one is refused, unless git in the folder has brought that one out.
func (v *View) Interpret(ctx context.Context, keeper Keeper, tree string, changes git.Files) (git.Files, error) {
	if !v.IsSparse() || len(changes) == 0 {
		return changes, nil
	}
	kept, replaced := git.Files{}, map[string]git.Files{}
	var doubtful []string
	for path, now := range changes {
		if !now.Exists() {
			doubtful = append(doubtful, path)
			continue
		}
		hidden, err := v.hiddenInTheWay(tree, path)
		if err != nil {
			return nil, err
		}
		switch {
		case hidden[path] == now && keeper.IsUser: // which is no reason to write it to the sandbox
		case hidden[path] == now:
			v.except(path, true)
		case len(hidden) == 0 || keeper.IsUser:
			kept[path] = now
		default:
			replaced[path] = hidden
			doubtful = append(doubtful, hidden.Paths()...)
		}
	}
	// Where git gives no answer, a missing file has been deleted, and a hidden file stays hidden.
	var skipped map[string]bool
	answered := false
	if len(doubtful) > 0 {
		var err error
		skipped, err = keeper.Skipped(ctx, doubtful)
		answered = err == nil
	}
	for path, now := range changes {
		switch hidden := replaced[path]; {
		case !now.Exists() && skipped[path]:
			v.except(path, false)
		case !now.Exists():
			kept[path] = now
		case hidden == nil:
		case !answered || len(hidden.Filter(func(path string, i git.Entry) bool { return skipped[path] || git.IsSubmodule(path, i) })) > 0:
			v.Refused(path)
		default:
			kept[path] = now
		}
	}
	for path := range v.hidden(kept) {
		v.except(path, true)
	}
	return kept, ctx.Err()
}

// ReplacesHidden reports whether a file at a path would take the place of a hidden file of a tree.
func (v *View) ReplacesHidden(tree, path string) bool {
	hidden, _ := v.hiddenInTheWay(tree, path) // the next checkpoint reports a failure
	return len(hidden) > 0
}

// hiddenInTheWay returns the hidden files of a tree that are at a path, below it or above it.
func (v *View) hiddenInTheWay(tree, path string) (git.Files, error) {
	if !v.IsSparse() {
		return nil, nil
	}
	for place := path; place != ""; place, _ = change.Split(place) {
		found, err := v.objects.Lookup(tree, place)
		switch {
		case err != nil:
			return nil, err
		case !found.Exists():
		case found.Mode != git.ModeTree:
			return v.hidden(git.Files{place: found}), nil
		case place != path:
			return nil, nil
		default:
			below, err := v.objects.ListFiles(found.ID)
			files := git.Files{}
			for name, entry := range below {
				files[change.Join(path, name)] = entry
			}
			return v.hidden(files), err
		}
	}
	return nil, nil
}

// HiddenChanges returns the changes to hidden files between two trees. No folder tells of those.
func (v *View) HiddenChanges(before, after string) (git.Files, error) {
	if !v.IsSparse() {
		return git.Files{}, nil
	}
	changes, err := v.objects.Diff(before, after)
	return v.hidden(changes), err
}

// NotePutAway hides those of some files that git has put away before any look at the folder found them.
func (v *View) NotePutAway(ctx context.Context, keeper Keeper, files git.Files) {
	skipped, _ := keeper.Skipped(ctx, v.Shown(files).Paths()) // without an answer, a missing file has been deleted
	for path, isSkipped := range skipped {
		if isSkipped {
			v.except(path, false)
		}
	}
}

// PutAway returns the files that git has put away, as a commit's tree has them.
func (v *View) PutAway(tree string) (git.Files, error) {
	var paths []string
	for path, shown := range v.stored.Exceptions {
		if !shown {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	files, err := v.objects.LookupAll(tree, paths)
	for path, entry := range files {
		files[path] = entry.Leaf()
	}
	return files, err
}
