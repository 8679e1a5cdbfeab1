package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/twins"
)

// A submodule is one in a sandbox. A nil submodule stands for the workspace itself.
type submodule struct {
	parent *submodule
	name   string
	// files is its folder in the workspace, and gitDir its folder in the sandbox's git directory.
	files, gitDir string
	// seeded says that it has been given a git directory, which takes a clone of the user's.
	seeded bool
	// commit is the one that is recorded for it, and earlier the one that was at the sandbox's last turn, if any.
	commit, earlier string
}

// Submodules are those of a workspace, at every depth.
type Submodules []*submodule

// below returns the submodule with a name, at a path of this one.
func (s *submodule) below(name, path string) *submodule {
	outer := cmp.Or(s, &submodule{})
	return &submodule{parent: s, name: name, files: change.Join(outer.files, path), gitDir: change.Join(outer.gitDir, "modules/"+name)}
}

// gitDirFromFiles returns the way from the submodule's folder to its git directory.
func (s *submodule) gitDirFromFiles() string {
	if s == nil {
		return ".git"
	}
	return wayUp(s.files) + ".git/" + s.gitDir
}

// wayUp returns the way from a folder to the one that its path counts from, with a final slash.
func wayUp(dir string) string { return strings.Repeat("../", strings.Count(dir, "/")+1) }

// seedSubmodules gives a git directory to each submodule of the sandbox, from the user's clone of it.
func (o *Outbound) seedSubmodules(ctx context.Context, sandbox inside.Sandbox, head string) (all Submodules, err error) {
	if o.Lent && !o.InPlace { // its folders get no link to a git directory
		return nil, nil
	}
	tree := o.Tree
	if o.InPlace { // where a checkpoint has the files of submodules as its own
		if tree, err = o.Repo.Objects.TreeOf(head); err != nil {
			return nil, err
		}
	}
	modules, err := o.Repo.Objects.Lookup(tree, ".gitmodules")
	if err == nil && !modules.Exists() && o.View.IsSparse() {
		modules, err = o.Repo.Objects.Lookup(o.Line.Head.Tree, ".gitmodules")
	}
	if err != nil || !modules.IsFile() {
		return nil, err
	}
	files, err := o.Repo.Objects.ListFiles(tree)
	if err != nil {
		return nil, err
	}
	links := o.View.Shown(files.Filter(git.IsSubmodule))
	if len(links) == 0 {
		return nil, nil
	}
	names := submoduleNames(ctx, o.Repo, modules.ID)
	for _, path := range links.Paths() {
		s := o.submodule.below(cmp.Or(names[path], path), path)
		if !git.Allowed(change.File{Path: s.files}) || !git.Allowed(change.File{Path: s.gitDir}) || inside.IsForeign(sandbox, s.files) {
			continue
		}
		inner, err := o.seedFromClone(ctx, sandbox, s, path, links[path].ID)
		if err != nil {
			return nil, fmt.Errorf("submodule %s: %w", path, err)
		}
		all = append(append(all, s), inner...)
	}
	return all, nil
}

// submoduleNames returns the names in the blob of a .gitmodules file, by path.
func submoduleNames(ctx context.Context, repo *git.Repo, blob string) map[string]string {
	items, _ := repo.Git.List(ctx, "config", "--no-includes", "--blob", blob, "-z", "--get-regexp", `^submodule\..*\.path$`) // it may name none
	names := map[string]string{}
	for _, item := range items {
		key, value, _ := strings.Cut(item, "\n")
		names[path.Clean(value)] = strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
	}
	return names
}

// seedFromClone seeds the submodule at a path, if the user's clone of it has the commit. It returns the submodules inside it.
func (o *Outbound) seedFromClone(ctx context.Context, sandbox inside.Sandbox, s *submodule, path, commit string) (Submodules, error) {
	var clone *git.Repo
	if !o.InPlace {
		clone = o.Repo.Submodule(ctx, path, commit)
	} else if clone = o.Repo.StoredSubmodule(ctx, s.name); clone != nil {
		commit = clone.Resolve("HEAD") // the files are those that the user has checked out
	}
	defer clone.Close()
	if clone == nil || commit == "" || clone.Hash != o.Repo.Hash {
		return nil, nil
	}
	recorded, err := clone.Objects.Revision(commit)
	if err != nil {
		return nil, err
	}
	inner := &Outbound{
		Repo: clone, Line: &lineage.Line{Repo: clone, Start: recorded, Position: lineage.Position{Head: recorded}}, Tree: recorded.Tree,
		Extras: &extras.Extras{}, StateDir: o.StateDir, InPlace: o.InPlace, Lent: o.Lent, UsersBase: true, submodule: s,
	}
	return inner.seedSubmodule(ctx, sandbox)
}

// seedSubmodule is Seed for a submodule. Its objects go among the sandbox's packs, so sessions share them too.
func (o *Outbound) seedSubmodule(ctx context.Context, sandbox inside.Sandbox) (Submodules, error) {
	s := o.submodule
	h, err := o.HistoryFor(ctx, sandbox)
	if err != nil {
		return nil, err
	}
	if err := o.SendHistory(ctx, sandbox, h, false, nil); err != nil {
		return nil, err
	}
	inner, err := o.seedSubmodules(ctx, sandbox, h.head)
	if err != nil {
		return nil, err
	}
	own := []setting{{"core", "worktree", "../" + wayUp(s.gitDir) + s.files}}
	files := o.commonFiles(sandbox, h, slices.Concat(o.settings(twins.Set{}), own, inner.settings(s)))
	files["refs/folder.lock"] = "\n" // git demands the folder, and takes no lock for a ref
	s.commit = h.head
	files[recordedFile] = h.head
	if s.earlier, err = lastRecorded(ctx, sandbox, s); err != nil {
		return nil, err
	}
	// A later turn leaves the files of a submodule as they are, and so its HEAD and its index too.
	if s.earlier == "" || o.InPlace {
		files["HEAD"] = h.head + "\n"
		if files["index"], err = o.Repo.IndexFile(ctx, h.head, nil); err != nil {
			return nil, err
		}
	}
	s.seeded = true
	return inner, apply(ctx, sandbox.GitDir, textFiles(s.gitDir, files)...)
}

// recordedFile, in a submodule's git directory, has the commit that was recorded for the submodule when it was last seeded.
const recordedFile = "berth-recorded"

// lastRecorded returns the commit in a submodule's recordedFile, or nothing.
func lastRecorded(ctx context.Context, sandbox inside.Sandbox, s *submodule) (commit string, err error) {
	const longest = 100
	err = sandbox.GitDir.Fetch(ctx, []string{change.Join(s.gitDir, recordedFile)}, func(_ change.File, content io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(content, longest))
		if git.IsID(string(text)) {
			commit = string(text)
		}
		return err
	})
	return commit, err
}

// settings returns the settings that make the submodules directly in parent count as initialised.
// Each has its own folder for its address, since the user's address may hold a credential.
func (all Submodules) settings(parent *submodule) (settings []setting) {
	for _, s := range all {
		if s.parent == parent && s.seeded {
			section := subsection("submodule", s.name)
			address := "./" + strings.TrimPrefix(s.files, cmp.Or(parent, &submodule{}).files+"/")
			settings = append(settings, setting{section, "active", "true"}, setting{section, "url", address})
		}
	}
	return settings
}

// Connect links the folder of each submodule to its git directory. Only a shell can, since no file
// that passes between the host and a workspace may be named .git. A fresh sandbox also gets the folders that are empty.
// Base is the commit that the session began on.
func (all Submodules) Connect(ctx context.Context, sandbox inside.Sandbox, fresh bool, base string) {
	for some := range slices.Chunk(all, 32) { // a line has a limit
		var lines []string
		for _, s := range some {
			if fresh {
				lines = append(lines, "mkdir -p "+shell.Quote("./"+s.files))
			} else if s.parent == nil {
				lines = append(lines, all.restoring(s))
			}
			if s.seeded {
				lines = append(lines, s.connecting(fresh, base)...)
			}
		}
		_ = sandbox.Shell(ctx, strings.Join(lines, "\n"), io.Discard) // the agent may have removed a folder, and the files are right without git
	}
}

// linking returns the shell line that links a submodule's folder to its git directory.
func (s *submodule) linking() string {
	return fmt.Sprintf(`printf 'gitdir: %%s\n' %s >%s`, shell.Quote(s.gitDirFromFiles()), shell.Quote("./"+s.files+"/.git"))
}

// restoring returns the shell line that brings back a submodule whose folder has gone, as after an undo of its removal,
// with those inside it. Without its folder, the agent's next `git commit --all` would remove the submodule.
func (all Submodules) restoring(top *submodule) string {
	folder := shell.Quote("./" + top.files)
	steps := []string{"test ! -e " + folder, "mkdir -p " + folder}
	for _, s := range all {
		if s.seeded && (s == top || strings.HasPrefix(s.files, top.files+"/")) {
			checkOut := fmt.Sprintf("(cd %s && %s checkout --quiet --force --detach %s)", shell.Quote("./"+s.files), inside.Git, s.commit)
			steps = append(steps, s.linking(), checkOut)
		}
	}
	return strings.Join(steps, " && ")
}

// connecting returns the shell lines that connect a submodule.
func (s *submodule) connecting(fresh bool, base string) []string {
	dir, link := shell.Quote("./"+s.files), shell.Quote("./"+s.files+"/.git")
	write := s.linking()
	if !fresh { // an empty folder is left to `git submodule update`, which fills it
		write = fmt.Sprintf(`test -e %s || test -z "$(ls -A %s)" || %s`, link, dir, write)
	}
	lines := []string{write, withoutLFS + shell.Quote(".git/"+s.gitDir+"/config")}
	if s.earlier == "" {
		return lines
	}
	// A submodule follows if the branch has moved on from its HEAD, as by an undo. The agent's next `git commit --all` would take that back.
	head := fmt.Sprintf("head=$(cd %s && %s rev-parse HEAD)", dir, inside.Git)
	wasRecorded := fmt.Sprintf(`{ test "$head" = %s || test -n "$(%s log -1 --format=%%H --find-object="$head" %s..HEAD)"; }`, s.earlier, inside.Git, base)
	follow := fmt.Sprintf("(cd %s && %s checkout --quiet --detach %s)", dir, inside.Git, s.commit)
	return append(lines, strings.Join([]string{head, `test "$head" != ` + s.commit, wasRecorded, follow}, " && "))
}
