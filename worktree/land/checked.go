package land

import (
	"errors"

	"github.com/berth/berth/internal/git"
)

// A check takes long, so the checkout is not locked for it. A merge stops at a tree that is unchecked, the caller
// checks that tree, and the next merge works the tree out again under the lock. If it is another by then, that merge stops too.

// ErrSwitched says that the checkout has left [MergeOptions.Branch].
var ErrSwitched = errors.New("your checkout has switched to another branch since the merge began")

// An UncheckedError says that a merge would commit a tree which has not been checked. Nothing was changed.
type UncheckedError struct {
	// Merged has that tree. Its commit is in the repository, and on no branch.
	Merged git.Revision
	// Into is the tip of the user's branch. It is empty on a branch without commits.
	Into string
}

func (*UncheckedError) Error() string { return "the merged files have not been checked" }

// requireChecked returns an [UncheckedError] unless a tree may land. The tree that the branch has already needs no check.
func (m *merge) requireChecked(tree string) error {
	if m.options.Checked == nil || tree == m.ours.Tree || m.options.Checked(tree) {
		return nil
	}
	commit, err := m.into.CommitAsUser(tree, "Merge the work of "+m.work.Line.ID, m.ours.Commit)
	if err = errors.Join(err, m.into.Objects.Sync()); err != nil {
		return err
	}
	return &UncheckedError{Merged: git.Revision{Commit: commit, Tree: tree}, Into: m.ours.Commit}
}
