package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/hint"
)

// ErrNoRepository is returned by Find for a folder that is in none.
var ErrNoRepository = errors.New("not in a git repository")

// Repo is a repository, seen from one of its checkouts.
type Repo struct {
	// Top is the checkout's folder, or empty for a bare repository.
	Top string
	// Prefix is the folder below Top that the repository was found from.
	Prefix string
	// Common is the git directory that all the repository's checkouts share.
	Common string
	Hash   change.Hash

	// GitDir is the checkout's own git directory.
	GitDir  string
	Git     Runner
	Objects *Objects
	// Config returns git's settings by key, as they were when it was first called.
	Config func() map[string]string
	// AlsoIgnored has paths that count as ignored, whatever the user's rules say.
	AlsoIgnored []string

	borrowed bool
}

// Find returns the repository that dir is in. The caller closes it.
func Find(ctx context.Context, dir string) (*Repo, error) { return find(ctx, Runner{Dir: dir}) }

// FindAmong returns the first repository that one of dirs is in and that accept takes, or nil. The caller closes it.
func FindAmong(ctx context.Context, dirs []string, accept func(*Repo) bool) *Repo {
	for _, dir := range dirs {
		repo, err := Find(ctx, dir)
		if err == nil && accept(repo) {
			return repo
		}
		repo.Close()
	}
	return nil
}

func find(ctx context.Context, g Runner) (*Repo, error) {
	// Without a checkout, git fails at --show-toplevel, after printing the rest.
	output, err := g.Output(ctx, "rev-parse", "--path-format=absolute",
		"--git-common-dir", "--git-dir", "--show-object-format", "--show-toplevel", "--show-prefix")
	lines := strings.Split(output, "\n")
	switch {
	case err != nil && strings.Contains(err.Error(), "not a git repository (or any"):
		return nil, ErrNoRepository
	case err != nil && len(lines) != 3:
		return nil, err
	case err != nil:
		lines = append(lines, "", "")
	case len(lines) != 5:
		return nil, hint.Errorf("cannot make out the repository at %q", g.Dir).
			Hint("Berth needs git 2.39 or later, and a path without line breaks")
	}
	r := &Repo{Common: lines[0], GitDir: lines[1], Hash: change.Hash(lines[2]), Top: lines[3], Prefix: strings.TrimSuffix(lines[4], "/")}
	r.Git = Runner{Dir: cmp.Or(r.Top, r.GitDir), env: g.env}
	if r.Top == "" {
		r.Git = r.Git.WithEnv("GIT_DIR=" + r.GitDir)
	}
	r.Objects = newObjects(r.Git, &reader{git: r.Git}, filepath.Join(r.Common, "objects"), r.Hash)
	r.Config = sync.OnceValue(r.readConfig)
	r.Objects.partial = r.IsPartial
	return r, nil
}

// Borrow returns the repository for another user, who shares its git process and what is known of its settings.
// Closing the borrowed repository leaves that process running.
func (r *Repo) Borrow() *Repo {
	borrowed := *r
	borrowed.borrowed = true
	return &borrowed
}

// Private returns the bare repository at dir, and makes it if need be. It
// records the work of a session that started outside any repository.
func Private(ctx context.Context, dir string) (*Repo, error) {
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
		if err := (Runner{}).Run(ctx, "init", "--quiet", "--bare", "--template=", dir); err != nil {
			return nil, err
		}
	}
	return find(ctx, Runner{Dir: dir}.WithEnv("GIT_DIR="+dir)) // named, as safe.bareRepository may demand
}

// Close ends the git processes that the repository keeps running. A nil repository has none.
func (r *Repo) Close() {
	if r != nil && !r.borrowed {
		r.Objects.reader.close()
	}
}

// Has reports whether a commit has a file at path.
func (r *Repo) Has(commit, path string) bool {
	file, err := r.lookup(commit, path)
	return err == nil && file.IsFile()
}

func (r *Repo) lookup(commit, path string) (Entry, error) {
	tree, err := r.Objects.TreeOf(commit)
	if err != nil {
		return Entry{}, err
	}
	return r.Objects.Lookup(tree, path)
}

// ReadFile returns the beginning of a file in a commit, following links within the commit.
// It downloads no file that a sparse checkout leaves out.
func (r *Repo) ReadFile(commit, name string, limit int64) (string, bool) {
	for range 8 {
		file, err := r.lookup(commit, name)
		if err != nil || !file.File(name).Exists() || r.wouldDownloadHidden(name, file) {
			break
		}
		text, err := r.Objects.ReadStart(file.ID, limit)
		if err != nil || file.IsFile() {
			return text, err == nil
		}
		name = path.Join(path.Dir(name), text)
	}
	return "", false
}

// Elsewhere returns the repository's folders other than this checkout: its
// git directory and, seen from a linked worktree, the main checkout.
func (r *Repo) Elsewhere() []string {
	if main, ok := strings.CutSuffix(r.Common, "/.git"); ok && main != r.Top {
		return []string{r.Common, main}
	}
	return []string{r.Common}
}

// ObjectDirs returns the repository's object folder and those that it borrows from.
func (r *Repo) ObjectDirs() []string {
	dirs := []string{r.Objects.Dir()}
	for i := 0; i < len(dirs); i++ {
		alternates, _ := os.ReadFile(filepath.Join(dirs[i], "info", "alternates"))
		for line := range strings.Lines(string(alternates)) {
			dir, err := filepath.EvalSymlinks(absolute(dirs[i], strings.TrimSpace(line)))
			if err == nil && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// CheckWritable returns why a session could not record its work, and writes nothing to the repository.
func (r *Repo) CheckWritable() error {
	const write = 2
	if err := syscall.Access(r.Objects.Dir(), write); err != nil {
		return hint.Errorf("cannot write to %s: %w", r.Objects.Dir(), err).
			Hint("sessions' branches are written there; use a clone of your own")
	}
	index, err := r.newIndex(func(Index) error { return nil })
	index.Remove()
	return err
}

// FetchFiles returns a tree's files, with their blobs at hand.
func (r *Repo) FetchFiles(ctx context.Context, tree string) (Files, error) {
	if r.IsPartial() {
		// A diff has a partial clone fetch all that it lacks at once.
		empty, err := r.Objects.EditTree("", nil)
		if err == nil {
			err = r.comparing().Run(ctx, "diff-tree", "-r", "--shortstat", empty, tree)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot fetch the files that this partial clone lacks: %w", err)
		}
	}
	return r.Objects.ListFiles(tree)
}

// Submodule returns the user's clone of the submodule at path, if it has the commit.
func (r *Repo) Submodule(ctx context.Context, path, commit string) *Repo {
	if clone := r.submoduleAt(ctx, path, commit); clone != nil {
		return clone
	}
	// A session may have renamed the submodule.
	tree, _ := r.Objects.TreeOf("HEAD") // there may be no commit yet
	if here, _ := r.Objects.Lookup(tree, path); here.Mode == ModeSubmodule {
		return nil
	}
	files, _ := r.Objects.ListFiles(tree)
	for name, file := range files {
		if file.Mode == ModeSubmodule && file.ID == commit {
			return r.submoduleAt(ctx, name, commit)
		}
	}
	return nil
}

func (r *Repo) submoduleAt(ctx context.Context, path, commit string) *Repo {
	// A linked worktree often has not checked out what the main one has.
	dirs := []string{absolute(r.Git.Dir, path), filepath.Join(r.Common, "..", path), filepath.Join(r.Common, "modules", path)}
	return FindAmong(ctx, dirs, func(sub *Repo) bool { return sub.Common != r.Common && sub.HasCommit(commit) })
}

// StoredSubmodule returns the clone of a submodule that the checkout's git directory has under a name, or nil.
// It follows no .git in the checkout's folder, where a session that works in place may have made one.
func (r *Repo) StoredSubmodule(ctx context.Context, name string) *Repo {
	dir := filepath.Join(r.GitDir, "modules", name)
	sub, _ := find(ctx, Runner{Dir: dir}.WithEnv("GIT_DIR="+dir)) // the user may never have cloned it
	return sub
}

// Import copies a commit, with its history, from another repository.
func (r *Repo) Import(ctx context.Context, from *Repo, commit string) error {
	return from.Git.WithInput(commit+"\n").Run(ctx, "pack-objects", "--revs", "--quiet", r.Objects.Dir()+"/pack/pack")
}
