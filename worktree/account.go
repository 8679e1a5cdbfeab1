package worktree

import (
	"context"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// Changed is one file that differs between two trees.
type Changed struct {
	Path string
	// Status is added, modified or deleted.
	Status string
	// Insertions and Deletions count lines, and are zero for a binary file.
	Insertions, Deletions int
}

// Account is a session's work, up to its last checkpoint. The patch, the review
// and each way of landing compare the same two trees as the account does.
type Account struct {
	// Base is the commit that the work sits on. A rebase moves it.
	Base string
	// Committed is the commit below the uncommitted changes that the session began with. Without those, it is Base.
	Committed string
	// Changed is the session's own work.
	Changed []Changed
	// BeganWith is the user's uncommitted changes, which a merge commits too.
	BeganWith []Changed
}

// Account returns what the session has changed.
func (w *Worktree) Account(ctx context.Context) (Account, error) {
	account := Account{Base: w.bases.work.commit, Committed: w.bases.committed.commit}
	from, to, err := w.result(ctx)
	if err != nil {
		return account, err
	}
	if account.Changed, err = w.repo.changed(ctx, from, to); err != nil {
		return account, err
	}
	account.BeganWith, err = w.repo.changed(ctx, w.bases.committed.tree, w.bases.work.tree)
	return account, err
}

// HasCommits reports whether the session's head has commits of its own.
func (w *Worktree) HasCommits() bool { return w.head != w.base && w.head != w.bases.work }

// result returns the trees before and after the session's work, as git would commit them.
func (w *Worktree) result(ctx context.Context) (from, to string, err error) {
	if w.options.InPlace && w.first.commit != "" {
		return w.first.tree, w.last.tree, nil
	}
	if w.cleaned.to == "" || w.cleaned.from != w.last.tree {
		if w.cleaned.to, err = w.cleanTree(ctx); err != nil {
			return "", "", err
		}
		w.cleaned.from = w.last.tree
	}
	return w.bases.work.tree, w.cleaned.to, nil
}

// cleanTree returns the base with the changes of all checkpoints, as `git add` would store them.
func (w *Worktree) cleanTree(ctx context.Context) (string, error) {
	changes, err := w.workedChanges()
	if err != nil {
		return "", err
	}
	attrs, err := w.repo.attributesIn(ctx, w.last.tree, changes)
	if err != nil {
		return "", err
	}
	for path, i := range changes {
		if !i.isFile() || i.id == w.extras.StandIns[path].Blob || w.cameWithRebase(path, i) {
			continue
		}
		if changes[path], err = w.clean(ctx, path, i, attrs[path]); err != nil {
			return "", err
		}
	}
	return w.objects.edit(w.base.tree, w.precomposed(changes, w.last.tree))
}

// changed lists the files that differ between two trees. The empty id is the empty tree.
func (r *Repo) changed(ctx context.Context, from, to string) ([]Changed, error) {
	if from == to {
		return nil, nil
	}
	from, err := r.objects.edit(from, nil)
	if err != nil {
		return nil, err
	}
	// First ":modes ids status" and a path for each file, then "insertions deletions path" for each.
	fields, err := r.git.list(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--raw", "--numstat", from, to)
	if err != nil {
		return nil, hint.Errorf("cannot compare the session's files: %w", err).
			Hint("`git fsck` names what the repository has lost")
	}
	changed := make([]Changed, len(fields)/3)
	for i := range changed {
		c := Changed{Path: fields[2*i+1], Status: "modified"}
		if strings.HasSuffix(fields[2*i], " A") {
			c.Status = "added"
		} else if strings.HasSuffix(fields[2*i], " D") {
			c.Status = "deleted"
		}
		insertions, rest, _ := strings.Cut(fields[2*len(changed)+i], "\t")
		deletions, _, _ := strings.Cut(rest, "\t")
		c.Insertions, _ = strconv.Atoi(insertions) // a binary file has dashes
		c.Deletions, _ = strconv.Atoi(deletions)
		changed[i] = c
	}
	return changed, nil
}
