package leftout

import (
	"context"
	"slices"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
)

// listUsedSubmodules prints the folder of a submodule for the reflog of its HEAD, and for that of its stash. Berth itself writes neither.
const listUsedSubmodules = `top=$(pwd -P); find .git/modules -name objects -prune -o \( -path '*/logs/HEAD' -o -path '*/logs/refs/stash' \) -print | ` +
	`while IFS= read -r log; do dir=$(git --git-dir="${log%/logs/*}" rev-parse --show-toplevel) && printf '%s\0' "${dir#"$top"/}"; done`

// usedSubmodules returns the submodules in which the agent has committed, stashed or switched.
func (t *Tracker) usedSubmodules(ctx context.Context, sandbox inside.Sandbox, clones submoduleClones) (used []checkout) {
	if t.files.InUsersFolder() { // where the host must not follow a .git
		return nil
	}
	tree := t.line.Head.Tree
	if modules, _ := t.repo.Objects.Lookup(tree, ".gitmodules"); !modules.Exists() { // the next checkpoint reports a failure
		return nil
	}
	dirs := git.SplitNUL(inside.PartialOutput(ctx, sandbox, listUsedSubmodules))
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	for _, dir := range dirs[:min(len(dirs), maxSideWork)] {
		if !git.Allowed(change.File{Path: dir}) {
			continue
		}
		if found, clone := clones.find(ctx, t.repo, tree, dir); found.Mode == git.ModeSubmodule && clone != nil {
			used = append(used, checkout{dir: dir, repo: clone, base: found.ID})
		}
	}
	return used
}

// submoduleClones has the user's clones of submodules by their commits, and nil for one that the user lacks.
type submoduleClones map[string]*git.Repo

// lookup returns the file that a tree has at a path, also inside its submodules.
func (c submoduleClones) lookup(ctx context.Context, repo *git.Repo, tree, name string) git.Entry {
	if found, _ := c.find(ctx, repo, tree, name); found.Mode != git.ModeSubmodule {
		return found.Leaf()
	}
	return git.Entry{}
}

// find returns what a tree has at a path, also inside its submodules. For a submodule, it also returns the user's clone of that.
// It stops at a submodule that the user lacks.
func (c submoduleClones) find(ctx context.Context, repo *git.Repo, tree, name string) (git.Entry, *git.Repo) {
	for {
		found, _ := repo.Objects.Lookup(tree, name) // what cannot be read counts as changed
		if found.Mode != git.ModeSubmodule {
			return found, nil
		}
		top := name
		for dir, _ := change.Split(top); dir != ""; dir, _ = change.Split(dir) {
			if above, _ := repo.Objects.Lookup(tree, dir); above == found {
				top = dir
			}
		}
		if _, tried := c[found.ID]; !tried {
			c[found.ID] = repo.Submodule(ctx, top, found.ID)
		}
		if repo = c[found.ID]; repo == nil || top == name {
			return found, repo
		}
		tree, _ = repo.Objects.TreeOf(found.ID)
		name = name[len(top)+1:]
	}
}

func (c submoduleClones) close() {
	for _, repo := range c {
		repo.Close()
	}
}
