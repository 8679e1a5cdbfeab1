package sparse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/worktree/inside"
)

// pathsInALine is how many paths one shell line is given, since a line has a limit.
const pathsInALine = 256

// SandboxIndex is the index of git in a sandbox. The zero value is that of no sandbox.
type SandboxIndex struct{ sandbox inside.Sandbox }

// IndexOf returns the index of git in a sandbox.
func IndexOf(sandbox inside.Sandbox) SandboxIndex { return SandboxIndex{sandbox} }

// Skipped returns those of some paths that git leaves out of the workspace.
func (x SandboxIndex) Skipped(ctx context.Context, paths []string) (map[string]bool, error) {
	if x.sandbox.GitDir == nil {
		return nil, errors.New("the sandbox has no git directory")
	}
	skipped := map[string]bool{}
	for some := range slices.Chunk(paths, pathsInALine) {
		listing, err := inside.Output(ctx, x.sandbox, "test -f .git/index && "+inside.Git+"--literal-pathspecs ls-files -z -t -- "+shell.Quote(some...))
		if err != nil {
			return nil, err
		}
		maps.Copy(skipped, git.ParseSkipped(listing))
	}
	return skipped, nil
}

// Unskip has git look at the files at some paths again.
func (x SandboxIndex) Unskip(ctx context.Context, paths []string) {
	x.pipe(ctx, paths, "update-index --no-skip-worktree")
}

// pipe gives a git command those of some paths that the index has.
func (x SandboxIndex) pipe(ctx context.Context, paths []string, command string) {
	if x.sandbox.GitDir == nil {
		return
	}
	for some := range slices.Chunk(paths, pathsInALine) {
		list := inside.Git + "--literal-pathspecs ls-files -z -- " + shell.Quote(some...)
		_ = x.sandbox.Shell(ctx, list+" | "+inside.Git+command+" -z --stdin", io.Discard) // the sandbox may have no git
	}
}

// BringOutStaged has git in the sandbox write the hidden files that its index has otherwise than the commit head, as
// after `git merge --squash`. It returns their paths, and those of the hidden files that have been removed from the index.
func (v *View) BringOutStaged(ctx context.Context, x SandboxIndex, head string) (changed, removed []string) {
	if x.sandbox.GitDir == nil {
		return nil, nil
	}
	// The sandbox lacks a head that Berth has rewritten.
	line := fmt.Sprintf("test -f .git/index && { %[1]s %[2]s -- || %[1]s HEAD --; }", inside.Git+"diff-index --cached --name-status --no-renames --ignore-submodules -z", head)
	var added []string
	for items := git.SplitNUL(inside.PartialOutput(ctx, x.sandbox, line)); len(items) >= 2; items = items[2:] {
		switch status, path := items[0], items[1]; {
		case !git.Allowed(git.Entry{}.File(path)):
		case !v.Hides(path) && status == "A":
			added = append(added, path)
		case !v.Hides(path):
		case status == "D":
			removed = append(removed, path)
		default:
			changed = append(changed, path)
		}
	}
	// A new file may have been put away before any look at the workspace found it.
	skipped, _ := x.Skipped(ctx, added) // git has just listed them
	changed = append(changed, slices.DeleteFunc(added, func(path string) bool { return !skipped[path] })...)
	x.Unskip(ctx, changed)
	x.pipe(ctx, changed, "checkout-index --quiet")
	return changed, removed
}

// DeletedUnseen returns the hidden files that were brought out and deleted by one command, so that no report has named them.
// An index can also lose its marks by accident, so only the files count that the sandbox's own cone now has.
func (v *View) DeletedUnseen(ctx context.Context, x SandboxIndex) (paths []string) {
	if x.sandbox.GitDir == nil {
		return nil
	}
	missing := git.SplitNUL(inside.PartialOutput(ctx, x.sandbox, inside.Git+"ls-files -z --deleted"))
	missing = slices.DeleteFunc(missing, func(path string) bool { return !v.Hides(path) || !git.Allowed(git.Entry{}.File(path)) })
	if len(missing) == 0 {
		return nil
	}
	line := fmt.Sprintf(`if [ "$(%s config --type=bool core.sparseCheckout)" = false ]; then echo '/*'; else cat .git/%s; fi`, inside.Git, git.SparseFile)
	cone := &git.Cone{Patterns: inside.PartialOutput(ctx, x.sandbox, line)}
	return slices.DeleteFunc(missing, func(path string) bool { return !cone.Has(path) })
}
