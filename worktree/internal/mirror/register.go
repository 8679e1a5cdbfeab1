package mirror

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/git"
)

// register makes the folder, empty, as a worktree of the repository.
func (m *Mirror) register(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(m.Dir), 0o700); err != nil {
		return err
	}
	// Relative paths would give the repository an extension that older versions of git refuse.
	g := m.Repo.Git.WithConfig("worktree.useRelativePaths=false")
	return m.Repo.WithWorktreesLocked(func() error {
		return g.Run(ctx, "worktree", "add", "--quiet", "--detach", "--no-checkout", m.Dir, m.Base)
	})
}

// unregister removes git's record of the worktree.
func (m *Mirror) unregister() error {
	return m.Repo.WithWorktreesLocked(func() error { return os.RemoveAll(m.gitDir()) })
}

// registerAgain makes a worktree of a folder that has lost its .git or git's
// record of it. Git takes only an empty folder, so the files step aside.
func (m *Mirror) registerAgain(ctx context.Context) error {
	aside := m.Dir + ".aside"
	if err := m.unregister(); err != nil {
		return err
	}
	if err := os.Rename(m.Dir, aside); err != nil {
		return err
	}
	err := m.register(context.WithoutCancel(ctx))
	if err == nil {
		err = os.Rename(filepath.Join(m.Dir, ".git"), filepath.Join(aside, ".git"))
	}
	return errors.Join(err, os.RemoveAll(m.Dir), os.Rename(aside, m.Dir))
}

// gitDir returns the folder in which git keeps the worktree's HEAD and index, or nothing.
func (m *Mirror) gitDir() string { return m.Repo.WorktreeRecord(m.Dir) }

// Head returns the commit that the worktree is at, or nothing if it is not registered.
func (m *Mirror) Head() string {
	dir := m.gitDir()
	if _, err := os.Lstat(filepath.Join(m.Dir, ".git")); err != nil || dir == "" {
		return ""
	}
	return m.Repo.Resolve("worktrees/" + filepath.Base(dir) + "/HEAD")
}

// SetHead moves the worktree's HEAD and index. Git runs away from its files.
func (m *Mirror) SetHead(ctx context.Context, commit string) error {
	switch m.Head() {
	case commit:
		return nil
	case "":
		if err := m.registerAgain(ctx); err != nil {
			return err
		}
	}
	g, err := m.git()
	if err != nil {
		return err
	}
	hidden, err := m.View.HiddenIn(commit)
	if err != nil {
		return err
	}
	if err := g.ReadTree(ctx, commit); err != nil {
		return err
	}
	if err := g.Skip(ctx, hidden); err != nil {
		return err
	}
	return g.Run(ctx, "update-ref", "--no-deref", "HEAD", commit)
}

// git returns git with the worktree's HEAD and index, and away from its files.
func (m *Mirror) git() (git.Runner, error) {
	dir := m.gitDir()
	if dir == "" {
		return git.Runner{}, errors.New("git has no record of it")
	}
	return git.Runner{Dir: dir}.WithEnv("GIT_DIR="+dir, "GIT_WORK_TREE="+dir), nil
}
