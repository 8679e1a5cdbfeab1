package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// register makes the folder, empty, as a worktree of the repository.
func (m *mirror) register(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(m.dir), 0o700); err != nil {
		return err
	}
	unlock, err := m.w.repo.lockWorktrees()
	if err != nil {
		return err
	}
	defer unlock()
	// Relative paths would give the repository an extension that older versions of git refuse.
	return m.w.repo.git.set("worktree.useRelativePaths=false").do(ctx, "worktree", "add", "--quiet", "--detach", "--no-checkout", m.dir, m.w.base.commit)
}

// unregister removes git's record of the worktree.
func (m *mirror) unregister() error {
	unlock, err := m.w.repo.lockWorktrees()
	if err != nil {
		return err
	}
	defer unlock()
	return os.RemoveAll(m.gitDir())
}

// registerAgain makes a worktree of a folder that has lost its .git or git's
// record of it. Git takes only an empty folder, so the files step aside.
func (m *mirror) registerAgain(ctx context.Context) error {
	aside := m.dir + ".aside"
	if err := m.unregister(); err != nil {
		return err
	}
	if err := os.Rename(m.dir, aside); err != nil {
		return err
	}
	err := m.register(context.WithoutCancel(ctx))
	if err == nil {
		err = os.Rename(filepath.Join(m.dir, ".git"), filepath.Join(aside, ".git"))
	}
	return errors.Join(err, os.RemoveAll(m.dir), os.Rename(aside, m.dir))
}

// gitDir returns the folder in which git keeps the worktree's HEAD and index, or nothing.
func (m *mirror) gitDir() string { return m.w.repo.worktreeRecord(m.dir) }

// worktreeRecord is gitDir for the worktree at dir. Git names a record after its worktree, with a number if that name is taken.
func (r *Repo) worktreeRecord(dir string) string {
	parent, _ := filepath.EvalSymlinks(filepath.Dir(dir))
	name := filepath.Base(dir)
	isOwn := func(record string) bool {
		link, _ := os.ReadFile(filepath.Join(record, "gitdir"))
		return absolute(record, strings.TrimSpace(string(link))) == filepath.Join(parent, name, ".git")
	}
	plain := filepath.Join(r.Common, "worktrees", name)
	if isOwn(plain) {
		return plain
	}
	entries, _ := os.ReadDir(filepath.Dir(plain))
	for _, entry := range entries {
		record := filepath.Join(filepath.Dir(plain), entry.Name())
		if !strings.HasPrefix(entry.Name(), name) {
			continue
		}
		// A git that was killed may have made the record, and not yet said whose it is.
		link, _ := os.ReadFile(filepath.Join(record, "gitdir"))
		if halfMade := len(link) == 0 && record == plain; halfMade || isOwn(record) {
			return record
		}
	}
	return ""
}

// head returns the commit that the worktree is at, or nothing if it is not registered.
func (m *mirror) head(ctx context.Context) string {
	dir := m.gitDir()
	if _, err := os.Lstat(filepath.Join(m.dir, ".git")); err != nil || dir == "" {
		return ""
	}
	return m.w.repo.commit(ctx, "worktrees/"+filepath.Base(dir)+"/HEAD")
}

// setHead moves the worktree's HEAD and index. Git runs away from its files.
func (m *mirror) setHead(ctx context.Context, commit string) error {
	switch m.head(ctx) {
	case commit:
		return nil
	case "":
		if err := m.registerAgain(ctx); err != nil {
			return err
		}
	}
	dir := m.gitDir()
	if dir == "" {
		return errors.New("git has no record of it")
	}
	g := git{dir: dir}.with("GIT_DIR="+dir, "GIT_WORK_TREE="+dir)
	if err := g.readTree(ctx, commit); err != nil {
		return err
	}
	return g.do(ctx, "update-ref", "--no-deref", "HEAD", commit)
}
