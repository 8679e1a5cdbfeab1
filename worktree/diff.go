package worktree

import (
	"context"
	"io"
	"strconv"
	"strings"
)

// Changed is one file of a session's work.
type Changed struct {
	Path string
	// Status is added, modified or deleted.
	Status string
	// Insertions and Deletions count lines, and are zero for a binary file.
	Insertions, Deletions int
}

// Changed lists what the session has changed, up to its last checkpoint.
func (w *Worktree) Changed(ctx context.Context) ([]Changed, error) {
	from, to, err := w.result(ctx)
	if err != nil || from == to {
		return nil, err
	}
	// First ":modes ids status" and a path for each file, then "insertions deletions path" for each.
	fields, err := w.repo.git.list(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--raw", "--numstat", from, to)
	changed := make([]Changed, len(fields)/3)
	for i := range changed {
		c := Changed{Path: fields[2*i+1], Status: "modified"}
		if strings.HasSuffix(fields[2*i], " A") {
			c.Status = "added"
		} else if strings.HasSuffix(fields[2*i], " D") {
			c.Status = "deleted"
		}
		counts := strings.Split(fields[2*len(changed)+i], "\t")
		c.Insertions, _ = strconv.Atoi(counts[0])
		c.Deletions, _ = strconv.Atoi(counts[1])
		changed[i] = c
	}
	return changed, err
}

// Diff writes the session's work as a patch that `git apply` takes, or as a stat.
func (w *Worktree) Diff(ctx context.Context, out io.Writer, stat bool) error {
	from, to, err := w.result(ctx)
	if err != nil {
		return err
	}
	format := "--binary"
	if stat {
		format = "--stat"
	}
	return w.repo.git.stream(ctx, out, "-c", "core.quotePath=false", "diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv",
		"--ignore-submodules=none", format, from, to)
}

// Merged reports whether the session's work is on one of the user's branches,
// as its own commits or squashed, or amounts to nothing.
func (w *Worktree) Merged(ctx context.Context, last Landing) bool {
	if w.head.tree == w.base.tree {
		return true
	}
	work := w.head.commit
	if last.Head == work {
		work = last.Into
	}
	holders, _ := w.repo.git.run(ctx, "for-each-ref", "--contains", work, "--format=%(refname)", "refs/heads")
	for ref := range strings.FieldsSeq(holders) {
		if !strings.HasPrefix(ref, "refs/heads/berth/") {
			return true
		}
	}
	// On a session's branch, HEAD proves nothing.
	if branch, _ := w.repo.git.run(ctx, "symbolic-ref", "--quiet", "HEAD"); branch == "" || strings.HasPrefix(branch, "refs/heads/berth/") {
		return false
	}
	return w.squashedInto(ctx, w.repo.commit(ctx, "HEAD"))
}

// squashedInto reports whether a merge would add nothing to tip, or to one of
// the commits on the way to it: later ones may have changed the same lines.
func (w *Worktree) squashedInto(ctx context.Context, tip string) bool {
	changes, err := w.objects.diff(w.base.tree, w.head.tree)
	if err != nil || tip == "" {
		return false
	}
	touching, _ := w.repo.git.with("GIT_LITERAL_PATHSPECS=1").run(ctx,
		"rev-list", "--max-count=50", tip, "^"+w.base.commit, "--", changes.paths()[0])
	for _, commit := range append([]string{tip}, strings.Fields(touching)...) {
		tree, err := w.objects.treeOf(commit)
		if err != nil {
			return false
		}
		if merged, err := w.repo.mergeFrom(ctx, w.base.commit, tree, w.head.commit); err == nil && merged == tree {
			return true
		}
	}
	return false
}
