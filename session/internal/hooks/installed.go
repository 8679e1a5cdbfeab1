package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree/inside"
)

// The most that is copied to a sandbox for one hook.
const (
	mostFiles = 500
	mostBytes = 16 << 20
)

// otherHooks begin the names of git's other hooks. Those never go to a sandbox, since a hook that deploys or notifies may hold a token.
var otherHooks = strings.Fields("applypatch-msg pre-applypatch pre-merge-commit prepare-commit-msg post- pre-rebase pre-push pre-receive update reference-transaction")

// A hook is all that git runs for one event.
type hook struct {
	name string
	// lines are shell lines, each of which takes the hook's arguments.
	lines []string
	// files are the hook's program and its helpers.
	files []file
	// obstacle, if set, says why the files cannot go to a sandbox.
	obstacle string
}

type file struct {
	path    string
	mode    change.Mode
	content string
}

// Installed returns the names of the user's hooks that Berth would run.
func Installed(ctx context.Context, s *work.Session, hasSecret func(string) bool) (names []string) {
	installed, _ := findInstalled(ctx, s.Repo, s.Record().Base, hasSecret) // hooks that cannot be read would not run
	for _, found := range installed {
		names = append(names, found.name)
	}
	return names
}

// findInstalled reads the hooks from the user's repository. Base is a commit whose files the sandbox has anyway.
func findInstalled(ctx context.Context, repo *git.Repo, base string, hasSecret func(string) bool) (installed []hook, err error) {
	configured, err := repo.Hooks(ctx)
	if err != nil {
		return nil, err
	}
	c := collector{repo: repo, base: base, hasSecret: hasSecret, hostDir: configured.Dir}
	// A folder in the checkout keeps its place, since its hooks find the repository's files from there.
	c.dir = cmp.Or(c.inCheckout(configured.Dir), ".git/hooks")
	for _, name := range []string{preCommit, commitMsg} {
		found := hook{name: name}
		for _, line := range configured.Commands[name] {
			if name == commitMsg { // git adds this only if there are arguments, so a line for pre-commit may end in "done" or "fi"
				line += ` "$@"`
			}
			found.lines = append(found.lines, shell.Quote("sh", "-c", line, name))
			if hasSecret(line) {
				found.obstacle = "its command holds a secret"
			}
		}
		// Git passes over a hook that is not executable.
		if info, err := os.Stat(filepath.Join(configured.Dir, name)); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			found.lines = append(found.lines, shell.Quote("./"+path.Join(c.dir, name)))
			if found.files, err = c.collect(name); err != nil {
				found.obstacle = err.Error()
			}
		}
		if len(found.lines) > 0 {
			installed = append(installed, found)
		}
	}
	return installed, nil
}

// A collector gathers the files of one hook.
type collector struct {
	repo      *git.Repo
	base      string
	hasSecret func(string) bool
	// hostDir is the hooks' folder on this machine, and dir its place in the workspace.
	hostDir, dir string

	files []file
	size  int64
	// texts has the content of every file so far, also of those that the sandbox has anyway.
	texts []string
}

// inCheckout returns the path in the checkout that a path leads to, or nothing if it leads elsewhere or into the git directory.
func (c *collector) inCheckout(hostPath string) string {
	target, err := filepath.EvalSymlinks(hostPath)
	if err != nil || c.repo.Top == "" {
		return ""
	}
	relative, err := filepath.Rel(c.repo.Top, target)
	if first, _, _ := strings.Cut(relative, "/"); err != nil || !filepath.IsLocal(relative) || first == ".git" {
		return ""
	}
	return relative
}

// collect returns a hook's program, its parts such as pre-commit.d, and whatever any of those names in the hooks' folder.
func (c collector) collect(name string) ([]file, error) {
	entries, err := os.ReadDir(c.hostDir)
	if err != nil {
		return nil, err
	}
	isNeeded := func(entry fs.DirEntry) bool {
		other := entry.Name()
		isOtherHook := slices.ContainsFunc(otherHooks, func(start string) bool { return strings.HasPrefix(other, start) && path.Ext(other) == "" })
		if isOtherHook || other == ".git" || strings.HasSuffix(other, ".sample") || strings.HasPrefix(other, ".env") {
			return false
		}
		named := regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(strings.TrimSuffix(strings.ToValidUTF8(other, ""), ".py")) + `($|[^\w-])`)
		return other == name || strings.HasPrefix(other, name+".") || slices.ContainsFunc(c.texts, named.MatchString)
	}
	for next := slices.IndexFunc(entries, isNeeded); next >= 0; next = slices.IndexFunc(entries, isNeeded) {
		if err := c.add(entries[next].Name()); err != nil {
			return nil, err
		}
		entries = slices.Delete(entries, next, next+1)
	}
	return c.files, nil
}

var errTooLarge = fmt.Errorf("it has over %d files or %d MiB", mostFiles, mostBytes>>20)

// add takes a file, or a folder with all that is in it. Name is relative to the hooks' folder.
func (c *collector) add(name string) error {
	hostPath, place := filepath.Join(c.hostDir, name), path.Join(c.dir, name)
	info, err := os.Stat(hostPath)
	switch {
	case errors.Is(err, fs.ErrNotExist): // a link that leads nowhere
		return nil
	case err != nil:
		return err
	case len(c.texts) == mostFiles || c.size+info.Size() > mostBytes:
		return errTooLarge
	case info.IsDir():
		return c.addFolder(name)
	case !info.Mode().IsRegular():
		return nil
	}
	data, err := os.ReadFile(hostPath)
	if err != nil {
		return err
	}
	c.size += info.Size()
	c.texts = append(c.texts, string(data))
	added := file{path: place, mode: change.Regular, content: string(data)}
	switch target := c.inCheckout(hostPath); {
	case target == place && c.repo.Has(c.base, target):
		return nil
	case target != "" && c.repo.Has(c.base, target): // a link to a script of the repository's
		added.mode = change.Symlink
		added.content, _ = filepath.Rel(path.Dir(place), target) // both are relative to the workspace
	case c.hasSecret(added.content):
		return fmt.Errorf("%s holds a secret, which stays on your machine", hostPath)
	case info.Mode()&0o111 != 0:
		added.mode = change.Executable
	}
	c.files = append(c.files, added)
	return nil
}

func (c *collector) addFolder(name string) error {
	entries, err := os.ReadDir(filepath.Join(c.hostDir, name))
	c.texts = append(c.texts, "") // a folder counts as a file, which bounds a loop of links
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" && !strings.HasPrefix(entry.Name(), ".env") {
			err = c.add(path.Join(name, entry.Name()))
		}
	}
	return err
}

// send writes a hook's files to a sandbox, apart from those at paths that the work has decided on.
// The function that it returns removes the files in the workspace again, so that they do not become work.
func (h hook) send(ctx context.Context, sandbox inside.Sandbox, hasInWork func(path string) bool) (remove func() error, err error) {
	var inGitDir, inWorkspace, removals []file
	for _, f := range h.files {
		if rest, found := strings.CutPrefix(f.path, ".git/"); found {
			f.path = rest
			inGitDir = append(inGitDir, f)
		} else if !hasInWork(f.path) {
			inWorkspace = append(inWorkspace, f)
			removals = append(removals, file{path: f.path, mode: change.Gone})
		}
	}
	remove = func() error { return sandbox.Workspace.Apply(ctx, sourceOf(removals)) }
	return remove, errors.Join(sandbox.GitDir.Apply(ctx, sourceOf(inGitDir)), sandbox.Workspace.Apply(ctx, sourceOf(inWorkspace)))
}

func sourceOf(files []file) change.Source {
	return func(visit change.Visit) error {
		for _, f := range files {
			if err := visit(change.File{Path: f.path, Mode: f.mode}, strings.NewReader(f.content)); err != nil {
				return err
			}
		}
		return nil
	}
}
