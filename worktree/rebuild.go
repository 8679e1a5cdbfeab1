package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// HasCheckpoints reports whether the repository has those of a session.
func (r *Repo) HasCheckpoints(id string) bool {
	return r.objects.exists("refs/berth/" + id + "/checkpoint")
}

// HasCommit reports whether the repository has the commit with this id.
func (r *Repo) HasCommit(id string) bool { return id != "" && r.objects.exists(id+"^{commit}") }

// HasBranch reports whether a name is taken by a branch.
func (r *Repo) HasBranch(name string) bool { return r.objects.exists("refs/heads/" + name) }

// Reconnect has a session's worktree at dir find the repository again, after that has been moved.
// `git worktree repair` would touch the user's own worktrees too.
func (r *Repo) Reconnect(dir string) error {
	record := r.worktreeRecord(dir)
	if record == "" {
		return nil
	}
	err := os.WriteFile(filepath.Join(dir, ".git"), []byte("gitdir: "+record+"\n"), 0o666)
	if errors.Is(err, os.ErrNotExist) { // the next turn makes the worktree again
		return nil
	}
	return err
}

// Rebuild gives a session whose checkpoints have been lost with their repository
// two new ones: its base, and the files of its worktree. The paths in tracked count even if git ignores them.
// The session must have been opened without checkpoints.
func (w *Worktree) Rebuild(ctx context.Context, tracked []string) error {
	if err := w.Begin(ctx, nil); err != nil || !w.mirror.ready() {
		return err
	}
	if err := w.mirror.mark(w.first.tree); err != nil {
		return err
	}
	files, err := w.objects.all(w.first.tree)
	if err != nil {
		return err
	}
	tree, err := w.inspect(ctx, w.mirror.files(), w.first.tree, append(files.paths(), tracked...))
	if err != nil {
		return err
	}
	if tree != w.first.tree {
		if err := w.commit(tree, Edit); err != nil {
			return err
		}
	}
	return w.mirror.mark(tree)
}

// Repin is for a session whose refs have been lost while its objects are still there, as after
// a clone on the same disk. It makes head the session's again if it can. [Worktree.Publish] must follow.
func (w *Worktree) Repin(ctx context.Context, head string) error {
	_ = w.followCommit(ctx, head) // without its commits, the files become one
	return w.setRef("checkpoint", w.last.commit)
}
