package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// ErrConflict is wrapped by every [ConflictError].
var ErrConflict = errors.New("conflict")

// ConflictError says that work cannot be brought in. Nothing was changed.
type ConflictError struct {
	Paths []string
	// Uncommitted says that what is in the way has not been committed.
	Uncommitted bool
	// Inseparable says that the work cannot be committed without those uncommitted changes.
	Inseparable bool
	// Since is set where only the commits after this one were to land, because the branch lacks it.
	Since string
}

func (e *ConflictError) Unwrap() error { return ErrConflict }

func (e *ConflictError) Error() string {
	cause := "the session's changes conflict with yours"
	if e.Inseparable {
		cause = "the session's changes build on your uncommitted ones"
	} else if e.Uncommitted {
		cause = "the session's changes would overwrite uncommitted ones"
	}
	return cause + ", so nothing was changed:\n  " + strings.Join(e.Paths, "\n  ")
}

// movedAside ends the name that git gives a file whose path a folder has taken.
var movedAside = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`~[0-9a-f]{40,64}$`)
})

// MergeTrees merges two commits, without a working tree.
func (r *Repo) MergeTrees(ctx context.Context, ours, theirs string) (string, error) {
	fields, err := r.Objects.writing(r.Git).List(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories", ours, theirs)
	switch {
	case ExitedWithOne(err) && len(fields) > 0:
		for i, path := range fields {
			fields[i] = movedAside().ReplaceAllString(path, "")
		}
		return "", &ConflictError{Paths: slices.Compact(fields[1:])}
	case err != nil:
		return "", err
	}
	return fields[0], nil
}

// MergeFrom merges two trees as changes to the commit base.
func (r *Repo) MergeFrom(ctx context.Context, base, ours, theirs string) (string, error) {
	return r.MergeSharing(ctx, Revision{Tree: ours}, Revision{Tree: theirs}, base)
}

// MergeSharing merges two revisions as if both had the shared commits in their
// history. The changes of those commits are therefore not brought into ours.
func (r *Repo) MergeSharing(ctx context.Context, ours, theirs Revision, shared ...string) (string, error) {
	left, right, err := r.commitSides(ours, theirs, shared...)
	if err != nil {
		return "", err
	}
	return r.MergeTrees(ctx, left, right)
}

// commitSides makes a throwaway commit of each side of a merge. Those set the merge base, for which git 2.39 has no option.
func (r *Repo) commitSides(ours, theirs Revision, shared ...string) (left, right string, err error) {
	if left, err = r.Objects.CommitAsBerth(ours.Tree, "Ours", append([]string{ours.Commit}, shared...)...); err != nil {
		return "", "", err
	}
	right, err = r.Objects.CommitAsBerth(theirs.Tree, "Theirs", append([]string{theirs.Commit}, shared...)...)
	return left, right, err
}

// Pick returns the commits with the given ids, each with the tree that its change gives on top of the commit before.
// The first goes on top of tree. A merge counts as one change, and a commit that changes nothing there is dropped.
func (r *Repo) Pick(ctx context.Context, ids []string, tree string) (picks []Commit, err error) {
	for _, id := range ids {
		pick, err := r.Objects.ReadCommit(id)
		if err != nil {
			return nil, err
		}
		if pick.Tree, err = r.MergeFrom(ctx, pick.FirstParent(), tree, pick.Tree); err != nil {
			return nil, err
		}
		if pick.Tree != tree {
			picks = append(picks, pick)
			tree = pick.Tree
		}
	}
	return picks, nil
}

// IsMidOperation reports whether the checkout is in the middle of a merge, a rebase, a cherry-pick or a revert.
func (r *Repo) IsMidOperation() bool {
	return slices.ContainsFunc([]string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(r.GitDir, name))
		return err == nil
	})
}

// HasUnresolved reports whether the checkout's index has conflicts, as after a stash that did not apply.
func (r *Repo) HasUnresolved(ctx context.Context) (bool, error) {
	entries, err := r.Git.Output(ctx, "ls-files", "--unmerged")
	return entries != "", err
}
