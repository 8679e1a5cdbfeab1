package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	var snapshot string
	if w.options.Base.Snapshot {
		snapshot = w.base.tree
	}
	err = c.advance(ctx, merged, snapshot, "merge "+BranchName(w.options.ID))
	return Landing{w.head.commit, merged.commit}, true, err
}

func (w *Worktree) mergeCommit(ctx context.Context, into *Repo, ours revision, options MergeOptions) (revision, error) {
	theirs := w.head.commit
	if ours.commit != "" && into.descends(ctx, ours.commit, theirs) {
		return ours, nil
	}
	// After a squash, git no longer sees how far the session was merged.
	landed := options.Earlier.Head
	if landed != "" && !into.descends(ctx, ours.commit, options.Earlier.Into) {
		landed = ""
	}
	forward := ours.commit == "" || into.descends(ctx, theirs, ours.commit)
	tree, err := w.head.tree, error(nil)
	switch {
	case landed != "" && !forward:
		tree, err = into.mergeFrom(ctx, landed, ours.tree, theirs)
	case !forward:
		tree, err = into.mergeTrees(ctx, ours.commit, theirs)
	}
	if err != nil || tree == ours.tree && (options.Squash || landed != "") {
		return ours, err
	}

	merged := revision{tree: tree}
	if options.Squash {
		merged.commit, err = into.signedCommit(ctx, commit{tree: tree, parents: []string{ours.commit}, message: options.Message})
		return merged, err
	}
	if merged.commit, err = w.signHistory(ctx, into, ours.commit); err == nil && !forward {
		message := fmt.Sprintf("Merge branch '%s'\n", BranchName(w.options.ID))
		merged.commit, err = into.signedCommit(ctx, commit{tree: tree, parents: []string{ours.commit, merged.commit}, message: message})
	}
	return merged, err
}

// mergeTrees merges two commits, without a working tree.
func (r *Repo) mergeTrees(ctx context.Context, ours, theirs string) (string, error) {
	fields, err := r.git.list(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories", ours, theirs)
	switch {
	case saidNo(err) && len(fields) > 0:
		return "", &ConflictError{Paths: slices.Compact(fields[1:])}
	case err != nil:
		return "", err
	}
	return fields[0], nil
}

// mergeFrom merges into a tree what the commit theirs has changed since base.
func (r *Repo) mergeFrom(ctx context.Context, base, tree, theirs string) (string, error) {
	// A throwaway commit sets the merge base, for which git 2.39 has no option.
	ours, err := r.objects.writeCommit(tree, berth, berth, "Merge base", base)
	if err != nil {
		return "", err
	}
	return r.mergeTrees(ctx, ours, theirs)
}

// signHistory returns the session's head, with its commits made anew and signed if the user signs.
func (w *Worktree) signHistory(ctx context.Context, into *Repo, ours string) (string, error) {
	if !into.enabled("commit.gpgsign") {
		return w.head.commit, nil
	}
	args := []string{"rev-list", "--reverse", "--topo-order", w.head.commit, "--not", "--exclude=berth/*", "--branches", "--remotes", "--tags"}
	if ours != "" {
		args = append(args, ours)
	}
	commits, err := into.git.run(ctx, args...)
	if err != nil {
		return "", err
	}
	signed := map[string]string{}
	for id := range strings.FieldsSeq(commits) {
		c, err := w.objects.readCommit(id)
		if err != nil {
			return "", err
		}
		for i, parent := range c.parents {
			c.parents[i] = cmp.Or(signed[parent], parent)
		}
		if signed[id], err = into.signedCommit(ctx, c); err != nil {
			return "", err
		}
	}
	return cmp.Or(signed[w.head.commit], w.head.commit), nil
}

// signedCommit commits in the user's name, with a signature if the user signs.
func (r *Repo) signedCommit(ctx context.Context, c commit) (string, error) {
	if !r.enabled("commit.gpgsign") {
		return r.userCommit(c.tree, c.message, c.parents...)
	}
	name, rest, _ := strings.Cut(cmp.Or(c.author, r.user("author").now()), " <")
	email, date, _ := strings.Cut(rest, "> ")
	committer := r.user("committer")
	g := r.git.input(c.message).with("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+email, "GIT_AUTHOR_DATE=@"+date,
		"GIT_COMMITTER_NAME="+committer.name, "GIT_COMMITTER_EMAIL="+committer.email)
	g.terminal = true
	args := []string{"commit-tree", "--gpg-sign", c.tree}
	for _, parent := range c.parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	id, err := g.run(ctx, args...)
	if err != nil {
		return "", fmt.Errorf("cannot sign the commits, so nothing was changed: %w"+
			"\nhint: set up your signing key, turn off commit.gpgSign, or use `berth apply`", err)
	}
	return id, nil
}

// Apply brings what the session added to its base into the checkout's files,
// uncommitted, all or nothing. It reports false if they had it all.
func (w *Worktree) Apply(ctx context.Context, into *Repo) (bool, error) {
	c, err := into.lockCheckout(ctx)
	if err != nil {
		return false, err
	}
	defer c.release()
	changes, err := w.objects.diff(w.base.tree, w.head.tree)
	if err != nil {
		return false, err
	}
	if err := c.index.do(ctx, "add", "--update"); err != nil && c.head.commit != "" {
		return false, err
	}
	current, err := c.readFiles(ctx, changes.paths())
	if err != nil {
		return false, err
	}
	merged, err := into.mergeFrom(ctx, w.base.commit, current, w.head.commit)
	if err != nil || merged == current {
		return false, err
	}
	return true, c.writeFiles(ctx, current, merged)
}
