package worktree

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
	"time"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/filelock"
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

	gitDir  string
	git     git
	objects *objects
	config  func() map[string]string
}

// Find returns the repository that dir is in. The caller closes it.
func Find(ctx context.Context, dir string) (*Repo, error) { return find(ctx, git{dir: dir}) }

func find(ctx context.Context, g git) (*Repo, error) {
	// Without a checkout, git fails at --show-toplevel, after printing the rest.
	output, err := g.run(ctx, "rev-parse", "--path-format=absolute",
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
		return nil, hint.Errorf("cannot make out the repository at %q", g.dir).
			Hint("Berth needs git 2.39 or later, and a path without line breaks")
	}
	r := &Repo{Common: lines[0], gitDir: lines[1], Hash: change.Hash(lines[2]), Top: lines[3], Prefix: strings.TrimSuffix(lines[4], "/")}
	r.git = git{dir: cmp.Or(r.Top, r.gitDir)}
	if r.Top == "" {
		r.git = r.git.with("GIT_DIR=" + r.gitDir)
	}
	r.objects = newObjects(r.git, filepath.Join(r.Common, "objects"), r.Hash)
	r.config = sync.OnceValue(r.readConfig)
	return r, nil
}

// Private returns the bare repository at dir, and makes it if need be. It
// records the work of a session that started outside any repository.
func Private(ctx context.Context, dir string) (*Repo, error) {
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
		if err := (git{}).do(ctx, "init", "--quiet", "--bare", "--template=", dir); err != nil {
			return nil, err
		}
	}
	return find(ctx, git{dir: dir}.with("GIT_DIR="+dir)) // named, as safe.bareRepository may demand
}

// Close ends the git processes that the repository keeps running.
func (r *Repo) Close() { r.objects.close() }

func (r *Repo) readConfig() map[string]string {
	// A configuration that git cannot read has already failed Find.
	items, _ := r.git.query(context.Background(), "config", "--list", "-z")
	config := map[string]string{}
	for _, item := range splitNUL(items) {
		key, value, hasValue := strings.Cut(item, "\n")
		if !hasValue {
			value = "true"
		}
		config[key] = value
	}
	return config
}

func (r *Repo) enabled(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(r.config()[key]))
}

// commit returns the commit that a name stands for, or nothing.
func (r *Repo) commit(ctx context.Context, name string) string {
	id, err := r.git.query(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return ""
	}
	return id
}

func (r *Repo) descends(ctx context.Context, commit, from string) bool {
	if commit == from {
		return true
	}
	_, err := r.git.query(ctx, "merge-base", "--is-ancestor", from, commit)
	return err == nil
}

// Knows reports whether the repository has a branch or checkpoints of a session with this id.
func (r *Repo) Knows(id string) bool {
	return r.objects.exists("refs/heads/"+BranchName(id)) || r.objects.exists("refs/berth/"+id+"/checkpoint")
}

// OnBranch reports whether the checkout is on the named branch.
func (r *Repo) OnBranch(ctx context.Context, name string) bool {
	ref, _ := r.git.run(ctx, "symbolic-ref", "--quiet", "HEAD")
	return ref == "refs/heads/"+name
}

// Has reports whether a commit has a file at path.
func (r *Repo) Has(commit, path string) bool {
	file, err := r.lookup(commit, path)
	return err == nil && file.isFile()
}

func (r *Repo) lookup(commit, path string) (item, error) {
	tree, err := r.objects.treeOf(commit)
	if err != nil {
		return item{}, err
	}
	return r.objects.lookup(tree, path)
}

// ReadFile returns the beginning of a file in a commit, following links within the commit.
func (r *Repo) ReadFile(commit, name string, limit int64) (string, bool) {
	for range 8 {
		file, err := r.lookup(commit, name)
		if err != nil || !file.file(name).Exists() {
			break
		}
		text, err := r.objects.readStart(file.id, limit)
		if err != nil || file.isFile() {
			return string(text), err == nil
		}
		name = path.Join(path.Dir(name), string(text))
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

// IgnoreRules returns the rules that do not come from the checkout's own files.
func (r *Repo) IgnoreRules() []byte {
	global, _ := os.ReadFile(r.userFile("core.excludesfile", "ignore")) // either may be missing
	local, _ := os.ReadFile(filepath.Join(r.Common, "info", "exclude"))
	return slices.Concat(global, []byte("\n"), local, []byte("\n"))
}

// userFile returns the absolute path of the file that a setting names. Where the
// setting is absent, that is the file of this name in git's own folder of settings.
func (r *Repo) userFile(key, name string) string {
	home, _ := os.UserHomeDir()
	file, isSet := r.config()[key]
	switch {
	case !isSet:
		file = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", name)
	case file == "":
		return os.DevNull
	case strings.HasPrefix(file, "~/"):
		file = filepath.Join(home, file[2:])
	case strings.HasPrefix(file, "~") || strings.HasPrefix(file, "%("):
		file, _ = r.git.query(context.Background(), "config", "--type=path", key) // git itself fails on a path that it cannot expand
	}
	return absolute(r.git.dir, file)
}

// objectDirs returns the repository's object folder and those that it borrows from.
func (r *Repo) objectDirs() []string {
	dirs := []string{r.objects.dir}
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

// person is an author or a committer.
type person struct{ name, email string }

var berth = person{"Berth", "berth@localhost"}

// user returns who git would say the author or the committer is, or Berth
// where git has not been told.
func (r *Repo) user(role string) person {
	config, variable := r.config(), "GIT_"+strings.ToUpper(role)
	plain := strings.NewReplacer("<", "", ">", "", "\n", " ")
	return person{
		name:  plain.Replace(cmp.Or(os.Getenv(variable+"_NAME"), config[role+".name"], config["user.name"], berth.name)),
		email: plain.Replace(cmp.Or(os.Getenv(variable+"_EMAIL"), config[role+".email"], config["user.email"], os.Getenv("EMAIL"), berth.email)),
	}
}

func (p person) now() string {
	t := time.Now()
	return fmt.Sprintf("%s <%s> %d %s", p.name, p.email, t.Unix(), t.Format("-0700"))
}

// userCommit writes an unsigned commit in the user's name.
func (r *Repo) userCommit(tree, message string, parents ...string) (string, error) {
	return r.objects.writeCommit(tree, r.user("author"), r.user("committer"), message, parents...)
}

// lockWorktrees keeps Berth processes from changing or reading the list of
// worktrees at the same time: git fails on one that is half made.
func (r *Repo) lockWorktrees() (unlock func(), err error) {
	wait := filelock.Wait{What: "the list of the worktrees of " + r.Common}
	lock, err := wait.LockBriefly(context.Background(), r.Common, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return lock.Release, nil
}
