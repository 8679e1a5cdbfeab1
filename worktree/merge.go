package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ErrConflict is wrapped by every [ConflictError].
var ErrConflict = errors.New("conflict")

// ConflictError says that work cannot be brought in. Nothing was changed.
type ConflictError struct {
	Paths []string
	// Uncommitted says that what is in the way has not been committed.
	Uncommitted bool
}

func (e *ConflictError) Unwrap() error { return ErrConflict }

func (e *ConflictError) Error() string {
	cause := "the session's changes conflict with yours"
	if e.Uncommitted {
		cause = "the session's changes would overwrite uncommitted ones"
	}
	return cause + ", so nothing was changed:\n  " + strings.Join(e.Paths, "\n  ")
}

// Landing records that a session's commit Head was merged, as the commit Into.
type Landing struct{ Head, Into string }

// MergeOptions say how a session's work becomes commits of the user's.
type MergeOptions struct {
	// Squash makes one commit with Message.
	Squash  bool
	Message string
	// Earlier is the session's last landing, if it had one.
	Earlier Landing
}

// Merge brings the session's work into the checkout's current branch, all or
// nothing. It reports false if the branch had it all.
func (w *Worktree) Merge(ctx context.Context, into *Repo, options MergeOptions) (Landing, bool, error) {
	c, err := into.lockCheckout(ctx)
	if err != nil {
		return Landing{}, false, err
	}
	defer c.release()
	merged, err := w.mergeCommit(ctx, into, c.head, options)
	if err != nil || merged == c.head {
		return Landing{w.head.commit, c.head.commit}, false, err
	}
	taken, err := w.snapshotChanges()
	if err != nil {
		return Landing{}, false, err
	}
	if err := c.advance(ctx, merged, taken, "merge "+BranchName(w.options.ID)); err != nil {
		return Landing{}, false, err
	}
	w.noteLanded()
	return Landing{w.head.commit, merged.commit}, true, nil
}

// snapshotChanges returns the uncommitted changes that the session started with.
func (w *Worktree) snapshotChanges() (items, error) {
	if !w.options.Base.Snapshot {
		return items{}, nil
	}
	parent, err := w.objects.firstParent(w.base.commit)
	if err != nil {
		return nil, err
	}
	return w.objects.diff(parent.tree, w.base.tree)
}

// noteLanded remembers how far the work has reached the user, who may commit it in any way.
func (w *Worktree) noteLanded() {
	_ = w.setRef("landed", w.head.commit) // without it, a later landing may conflict
}

func (w *Worktree) mergeCommit(ctx context.Context, into *Repo, ours revision, options MergeOptions) (revision, error) {
	if ours.commit != "" && into.descends(ctx, ours.commit, w.head.commit) {
		return ours, nil
	}
	earlier := options.Earlier
	if earlier.Head != "" && !into.descends(ctx, ours.commit, earlier.Into) {
		earlier = Landing{}
	}
	tree, err := w.mergedTree(ctx, into, ours, earlier)
	if err != nil || tree == ours.tree && (options.Squash || earlier.Head != "") {
		return ours, err
	}
	merge := commit{tree: tree, parents: []string{ours.commit}, message: options.Message}
	if !options.Squash {
		theirs, err := w.signHistory(ctx, into, ours.commit, earlier)
		if err != nil || ours.commit == "" || into.descends(ctx, theirs, ours.commit) {
			return revision{theirs, w.head.tree}, err
		}
		merge.parents = append(merge.parents, theirs)
		merge.message = fmt.Sprintf("Merge branch '%s'\n", BranchName(w.options.ID))
	}
	id, err := into.signedCommit(ctx, merge)
	return revision{id, tree}, err
}

func (w *Worktree) mergedTree(ctx context.Context, into *Repo, ours revision, earlier Landing) (string, error) {
	if ours.commit == "" || into.descends(ctx, w.head.commit, ours.commit) {
		return w.head.tree, nil
	}
	shared := w.sharedCommit(ctx, into, ours, earlier)
	if shared == "" || into.descends(ctx, ours.commit, shared) && into.descends(ctx, w.head.commit, shared) {
		return into.mergeTrees(ctx, ours.commit, w.head.commit)
	}
	return into.mergeFrom(ctx, shared, ours.tree, w.head.tree)
}

// sharedCommit returns the newest of the session's commits whose changes ours
// has. History does not show that after a squash, an apply, an amendment, or
// the user's own commit of what the session took as a snapshot.
func (w *Worktree) sharedCommit(ctx context.Context, into *Repo, ours revision, earlier Landing) string {
	held := func(commit string) bool {
		tree, err := into.mergeTrees(ctx, ours.commit, commit)
		return err == nil && tree == ours.tree
	}
	switch landed := into.commit(ctx, w.ref("landed")); {
	case landed != "" && landed != earlier.Head && held(landed):
		return landed
	case earlier.Head == "" && w.options.Base.Snapshot && held(w.base.commit):
		return w.base.commit
	}
	return earlier.Head
}

// movedAside ends the name that git gives a file whose path a folder has taken.
var movedAside = regexp.MustCompile(`~[0-9a-f]{40,64}$`)

// mergeTrees merges two commits, without a working tree.
func (r *Repo) mergeTrees(ctx context.Context, ours, theirs string) (string, error) {
	fields, err := r.git.list(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories", ours, theirs)
	switch {
	case saidNo(err) && len(fields) > 0:
		for i, path := range fields {
			fields[i] = movedAside.ReplaceAllString(path, "")
		}
		return "", &ConflictError{Paths: slices.Compact(fields[1:])}
	case err != nil:
		return "", err
	}
	return fields[0], nil
}

// mergeFrom merges two trees as changes to the commit base.
func (r *Repo) mergeFrom(ctx context.Context, base, ours, theirs string) (string, error) {
	// Throwaway commits set the merge base, for which git 2.39 has no option.
	left, err := r.objects.writeCommit(ours, berth, berth, "Ours", base)
	if err != nil {
		return "", err
	}
	right, err := r.objects.writeCommit(theirs, berth, berth, "Theirs", base)
	if err != nil {
		return "", err
	}
	return r.mergeTrees(ctx, left, right)
}

// holds reports whether a tree has all that work has changed since the session's base.
func (w *Worktree) holds(ctx context.Context, tree string, work revision) bool {
	merged, err := w.repo.mergeFrom(ctx, w.base.commit, tree, work.tree)
	return err == nil && merged == tree
}

// Apply brings what the session added to its base into the checkout's files,
// uncommitted, all or nothing. It reports false if they had it all.
func (w *Worktree) Apply(ctx context.Context, into *Repo) (bool, error) {
	c, err := into.lockCheckout(ctx)
	if err != nil {
		return false, err
	}
	defer c.release()
	landed, err := w.objects.revision(cmp.Or(into.commit(ctx, w.ref("landed")), w.base.commit))
	if err != nil {
		return false, err
	}
	current, err := w.checkoutTree(ctx, c, landed.tree, w.head.tree)
	if err != nil {
		return false, err
	}
	if landed != w.base && !w.holds(ctx, current, landed) {
		landed = w.base
	}
	merged, err := into.mergeFrom(ctx, landed.commit, current, w.head.tree)
	if err != nil || merged == current {
		return false, err
	}
	// With no commit to hold them, files that a sparse checkout leaves out would be lost.
	c.index.git = c.index.set("core.sparseCheckout=false")
	if err := c.writeFiles(ctx, current, merged); err != nil {
		return false, err
	}
	w.noteLanded()
	return true, nil
}

// checkoutTree returns the checkout's tracked files as they are on disk, with
// any others at the paths where the trees differ from the base.
func (w *Worktree) checkoutTree(ctx context.Context, c *checkout, trees ...string) (string, error) {
	touched := items{}
	for _, tree := range trees {
		if err := w.objects.diffInto(touched, "", w.base.tree, tree); err != nil {
			return "", err
		}
	}
	if err := c.index.do(ctx, "add", "--update"); err != nil && c.head.commit != "" {
		return "", err
	}
	return c.readFiles(ctx, touched.paths())
}
