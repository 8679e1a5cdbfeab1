package worktree

import (
	"context"
	"io"
	"strconv"
)

// Touched has a line for each file that the session has changed. It starts no program.
func (w *Worktree) Touched() (lines []string) {
	changes, _ := w.workedChanges() // the next checkpoint reports a failure
	for _, path := range changes.paths() {
		status := "modified"
		if before, _ := w.objects.lookup(w.first.tree, path); !changes[path].exists() {
			status = "deleted"
		} else if !before.leaf().exists() {
			status = "added"
		}
		lines = append(lines, status+" "+strconv.Quote(path))
	}
	return lines
}

// Diff writes the session's work as a patch that `git apply` takes, or as a stat.
func (w *Worktree) Diff(ctx context.Context, out io.Writer, stat bool) error {
	from, to, err := w.result(ctx)
	if err != nil {
		return err
	}
	return w.DiffCheckpoints(ctx, out, from, to, stat)
}

// DiffCheckpoints writes the changes between two checkpoints as a patch that `git apply` takes, or as a stat.
func (w *Worktree) DiffCheckpoints(ctx context.Context, out io.Writer, from, to string, stat bool) error {
	if stat {
		return w.repo.diff(ctx, out, "--stat", from, to)
	}
	return w.repo.diff(ctx, out, "--binary", from, to)
}

// Edits writes what has changed between two checkpoints, for a person to read.
func (r *Repo) Edits(ctx context.Context, out io.Writer, from, to string) error {
	return r.diff(ctx, out, "--unified=2", from, to)
}

func (r *Repo) diff(ctx context.Context, out io.Writer, format, from, to string) error {
	return r.git.set("core.quotePath=false").stream(ctx, out, "diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv",
		"--ignore-submodules=none", format, from, to)
}
