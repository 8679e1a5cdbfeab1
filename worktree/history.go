package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxDetour is the most commits that a sandbox gets, beyond its depth, to join
// the session's base to the default branch or to a tag.
const maxDetour = 1000

// history is what git in a sandbox knows of the repository.
type history struct {
	head, base string
	// usersBase says that the base is no snapshot, and no work of the session's parent.
	usersBase bool
	// refs are the branches and tags to compare with, as lines of packed-refs, and refIDs are what those name.
	refs   string
	refIDs []string
	// trunk finds the tip of the default branch, or else of any other ref.
	trunk func(context.Context) string
	// shallow has a line for each commit whose parents are left out.
	shallow string
	// Packs that were made for one kind of history do not serve another.
	kind string

	// whole says that the sandbox gets all that the refs reach. hasLFS adds the LFS content.
	whole, hasLFS bool
	// Any other sandbox gets the commits in parents, each with those of its parents that are among them.
	// It fills its workspace from its packs, so it also gets tree, unless that is the head's.
	parents map[string][]string
	tree    string
}

// ref is a branch or a tag. An annotated tag's id is not its commit.
type ref struct{ name, id, commit string }

func (w *Worktree) historyFor(ctx context.Context, sandbox Sandbox) (h history, err error) {
	h = history{head: w.head.commit, base: w.base.commit, whole: sandbox.PackDir != ""}
	h.usersBase = !w.options.Base.Snapshot && w.options.Exact == ""
	if w.options.InPlace {
		if head := w.repo.commit(ctx, "HEAD"); head != "" {
			h.head = head
		}
	}
	shallow, _ := os.ReadFile(filepath.Join(w.repo.Common, "shallow")) // most repositories are whole
	h.shallow = string(shallow)
	refs, err := w.repo.usersRefs(ctx)
	if err != nil {
		return h, err
	}
	if h.whole {
		if w.options.InPlace { // no ref in the sandbox leads to the snapshot of the folder
			h.base = h.head
		}
		h.hasLFS = len(w.repo.lfsStores()) > 0
		// A shallow or a partial clone may get more of what is behind the same commits.
		h.kind = fmt.Sprintf("whole-%.8x", sha256.Sum256(fmt.Append(nil, h.shallow, w.repo.promisorPacks(), h.hasLFS)))
	} else {
		h.kind = "depth-" + strconv.Itoa(sandbox.Depth)
		if refs, err = w.shorten(ctx, &h, refs, sandbox.Depth); err != nil {
			return h, err
		}
		if w.options.InPlace || w.last.tree != w.head.tree {
			h.tree = w.last.tree
		}
	}
	var packed strings.Builder
	for _, r := range refs {
		packed.WriteString(r.id + " " + r.name + "\n")
		h.refIDs = append(h.refIDs, r.id, r.commit)
	}
	h.refs = packed.String()
	h.trunk = func(ctx context.Context) string { return cmp.Or(w.repo.defaultBranch(ctx, refs), refs[0].commit) }
	return h, nil
}

// promisorPacks names the packs that a partial clone has fetched.
func (r *Repo) promisorPacks() (names []string) {
	for _, dir := range r.objectDirs() {
		found, _ := fs.Glob(os.DirFS(dir), "pack/*.promisor") // the pattern is sound
		names = append(names, found...)
	}
	return names
}

// usersRefs leaves out the branches of sessions.
func (r *Repo) usersRefs(ctx context.Context) (refs []ref, err error) {
	lines, err := r.git.run(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/heads", "refs/tags")
	for line := range strings.Lines(lines) {
		if f := strings.Fields(line); !strings.HasPrefix(f[0]+"/", "refs/heads/berth/") {
			refs = append(refs, ref{name: f[0], id: f[1], commit: f[len(f)-1]})
		}
	}
	return refs, err
}

// recentBranches returns the commits of the user's most recent branches.
func (r *Repo) recentBranches(ctx context.Context) ([]string, error) {
	const most = 100
	output, err := r.git.query(ctx, "rev-list", "--no-walk", "--exclude=berth/*", "--branches")
	commits := strings.Fields(output)
	return commits[:min(len(commits), most)], err
}

// shorten chooses the commits to send, and returns the refs that are among them.
func (w *Worktree) shorten(ctx context.Context, h *history, refs []ref, depth int) ([]ref, error) {
	chosen, err := w.chooseCommits(ctx, h.head, w.repo.landmarks(ctx, w.base.commit, refs), depth)
	if err != nil {
		return nil, err
	}
	commits := slices.Sorted(maps.Keys(chosen))
	family, err := w.repo.git.input(strings.Join(commits, "\n")).run(ctx, "rev-list", "--no-walk=unsorted", "--parents", "--stdin")
	h.parents = map[string][]string{}
	var shallow strings.Builder
	for line := range strings.Lines(family) {
		ids := strings.Fields(line)
		commit, parents := ids[0], ids[1:]
		h.parents[commit] = slices.DeleteFunc(slices.Clone(parents), func(id string) bool { return !chosen[id] })
		if len(h.parents[commit]) < len(parents) || len(parents) == 0 && strings.Contains(h.shallow, commit) {
			shallow.WriteString(commit + "\n")
		}
	}
	h.shallow = shallow.String()
	return slices.DeleteFunc(refs, func(r ref) bool { return !chosen[r.commit] }), err
}

// chooseCommits returns depth commits of the base's history, and what joins the
// base to the head and to the landmarks, so that `git diff main...` and `git describe` work.
func (w *Worktree) chooseCommits(ctx context.Context, head string, landmarks []string, depth int) (map[string]bool, error) {
	base := w.base.commit
	chosen := map[string]bool{base: true, head: true}
	// With its boundary, a list has all parents of a merge, so the history is not cut there.
	add := func(limit int, args ...string) error {
		output, err := w.repo.git.run(ctx, append([]string{"rev-list", "--boundary"}, args...)...)
		if ids := strings.Fields(output); limit == 0 || len(ids) <= limit {
			for _, id := range ids {
				chosen[strings.TrimPrefix(id, "-")] = true
			}
		}
		return err
	}
	if depth == 0 {
		return chosen, add(0, append(landmarks, base, head)...)
	}
	err := add(0, "--max-count="+strconv.Itoa(depth-1), base)
	if err == nil && head != base {
		err = add(0, head+"..."+base)
	}
	for _, commit := range landmarks {
		if err == nil && !chosen[commit] {
			chosen[commit] = true
			err = add(maxDetour, "--max-count="+strconv.Itoa(maxDetour+1), commit+"..."+base)
		}
	}
	return chosen, err
}

// landmarks returns the commits of the default branch, and of the tags that describe base.
func (r *Repo) landmarks(ctx context.Context, base string, refs []ref) []string {
	commits := []string{r.defaultBranch(ctx, refs)}
	if slices.ContainsFunc(refs, func(r ref) bool { return strings.HasPrefix(r.name, "refs/tags/") }) {
		for _, lightweight := range []string{"--tags", "--no-tags"} {
			name, _ := r.git.run(ctx, "describe", "--abbrev=0", lightweight, base) // there may be none
			commits = append(commits, commitOf(refs, "refs/tags/"+name))
		}
	}
	return slices.DeleteFunc(commits, func(commit string) bool { return commit == "" })
}

// defaultBranch returns the commit of that branch, or nothing if it is not among refs.
func (r *Repo) defaultBranch(ctx context.Context, refs []ref) string {
	remote, _ := r.git.run(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	for _, name := range []string{strings.TrimPrefix(remote, "refs/remotes/origin/"), r.config()["init.defaultbranch"], "main", "master"} {
		if commit := commitOf(refs, "refs/heads/"+name); commit != "" {
			return commit
		}
	}
	return ""
}

func commitOf(refs []ref, name string) string {
	if i := slices.IndexFunc(refs, func(r ref) bool { return r.name == name }); i >= 0 {
		return refs[i].commit
	}
	return ""
}
