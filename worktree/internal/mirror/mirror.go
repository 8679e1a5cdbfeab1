// Package mirror keeps a session's worktree on the host: a copy of the last checkpoint
// that Berth writes, the user may edit, and no confined sandbox can reach.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/intake"
	"github.com/berth/berth/worktree/internal/restore"
	"github.com/berth/berth/worktree/internal/sparse"
)

// Options describe the worktree of one session.
type Options struct {
	Repo *git.Repo
	// Dir is the worktree's folder. StateDir is the session's folder for notes.
	Dir, StateDir string
	// Base is the commit that the session began on.
	Base   string
	Reader *intake.Reader
	Writer *restore.Writer
	Extras *extras.Extras
	View   *sparse.View
}

// Mirror is a session's worktree. A nil mirror, which a session that works in place has, is never ready.
// The trees that it writes and marks have only the files that the view shows.
type Mirror struct {
	Options
	folder *change.Folder
	// lent says that a sandbox works in the folder itself. usersFiles are the user's own files from before that.
	lent       bool
	usersFiles []string
	// trees are those that Berth wrote the files from: one, or more after an
	// update that was cut short, or none while the first filling is not done.
	// A file that is in none of them was changed by hand.
	trees []string

	filling *filling
}

// Open returns a session's worktree, which need not exist yet.
func Open(options Options) *Mirror {
	m := &Mirror{Options: options}
	if marker, err := os.ReadFile(m.marker()); err == nil && m.Exists() {
		m.trees = strings.Fields(string(marker))
	}
	return m
}

func (m *Mirror) marker() string { return filepath.Join(m.StateDir, "worktree-trees") }

// Folder returns the worktree's files.
func (m *Mirror) Folder() *change.Folder {
	if m.folder == nil {
		m.folder = change.Open(m.Dir, change.Options{
			Hash: m.Repo.Hash, Ignore: m.Repo.IgnoreRules(), IgnoreCase: m.Repo.IgnoresCase(),
			Cache: filepath.Join(m.StateDir, "worktree-files"),
		})
	}
	return m.folder
}

// Exists reports whether the folder holds anything. An empty one is no edit: it is gone.
func (m *Mirror) Exists() bool {
	dir, err := os.Open(m.Dir)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

// Ready reports whether the folder is filled, and not being filled.
func (m *Mirror) Ready() bool {
	if m == nil {
		return false
	}
	if m.filling != nil {
		select {
		case <-m.filling.done:
			_ = m.Wait() // the end of the turn tries again, and reports a failure
		default:
			return false
		}
	}
	if !m.Exists() { // the user has removed it
		m.trees = nil
	}
	return len(m.trees) > 0
}

// Close stops a filling, and saves what is known of the files.
func (m *Mirror) Close() error {
	if m == nil {
		return nil
	}
	m.Stop()
	if m.folder == nil || len(m.trees) == 0 {
		return nil
	}
	return m.folder.Close()
}

func (m *Mirror) fill(ctx context.Context, tree string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	files, err := m.Repo.Objects.ListFiles(tree)
	if err != nil {
		return err
	}
	if err := m.Erase(); err != nil {
		return err
	}
	if err := m.register(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("cannot make the session's worktree: %w", err)
	}
	if err := m.Writer.Apply(ctx, m.Folder(), files, nil); err != nil {
		return err
	}
	for path := range files.Filter(git.IsSubmodule) {
		if git.Allowed(change.File{Path: path}) {
			_ = os.MkdirAll(filepath.Join(m.Dir, path), 0o777) // or git would call it deleted
		}
	}
	return m.Mark(tree)
}

// Erase removes the folder and git's record of it. `git worktree remove` would
// run git on the agent's files, and `prune` would touch the user's own worktrees.
func (m *Mirror) Erase() error {
	m.trees = nil
	m.folder = nil
	if err := errors.Join(os.RemoveAll(m.marker()), change.RemoveAll(m.Dir)); err != nil {
		return err
	}
	return m.unregister()
}

// Mark notes the trees that the files were written from. It overwrites the marker with one write,
// and blanks the rest. Replacing or truncating the marker would have ext4 go to the disk, twice a step.
func (m *Mirror) Mark(trees ...string) error {
	m.trees = trees
	marker, err := os.OpenFile(m.marker(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := marker.Stat()
	if err == nil {
		_, err = fmt.Fprintf(marker, "%-*s", int(info.Size()), strings.Join(trees, "\n"))
	}
	return errors.Join(err, marker.Close())
}

// pending returns what an update to tree would write.
func (m *Mirror) pending(tree string) (git.Files, error) {
	pending := git.Files{}
	for _, from := range m.trees {
		changes, err := m.Repo.Objects.Diff(from, tree)
		if err != nil {
			return nil, err
		}
		maps.Copy(pending, changes)
	}
	return pending, nil
}

// Update brings the files to a tree.
func (m *Mirror) Update(ctx context.Context, tree string) error {
	changes, err := m.pending(tree)
	if err != nil || len(changes) == 0 {
		return err
	}
	if err := m.Mark(append(m.trees, tree)...); err != nil {
		return err
	}
	if err := m.Writer.Write(ctx, m.Folder(), tree, changes, nil); err != nil {
		return fmt.Errorf("cannot update the worktree %s: %w", m.Dir, err)
	}
	return m.Mark(tree)
}
