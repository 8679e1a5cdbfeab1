package worktree

import (
	"context"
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
	head string
	// refs are the branches and tags to compare with, as lines of packed-refs.
	refs string
	// shallow has a line for each commit whose parents are left out.
	shallow string
	// commits and tags are the objects to send, unless the sandbox reads the repository's own.
	commits, tags []string
}

// ref is a branch or a tag. An annotated tag's id is not its commit.
type ref struct{ name, id, commit string }

func (w *Worktree) historyFor(ctx context.Context, sandbox Sandbox) (h history, err error) {
	h.head = w.head.commit
	if w.options.InPlace {
		if head := w.repo.commit(ctx, "HEAD"); head != "" {
			h.head = head
		}
	}
	shallow, _ := os.ReadFile(filepath.Join(w.repo.Common, "shallow")) // most repositories are whole
	h.shallow = string(shallow)
	refs, err := w.repo.usersRefs(ctx)
	if err == nil && sandbox.Packs != nil {
		refs, err = w.shorten(ctx, &h, refs, sandbox.Depth)
	}
	var packed strings.Builder
	for _, r := range refs {
		packed.WriteString(r.id + " " + r.name + "\n")
	}
	h.refs = packed.String()
	return h, err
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

// shorten chooses the commits to send, and returns the refs that are among them.
func (w *Worktree) shorten(ctx context.Context, h *history, refs []ref, depth int) ([]ref, error) {
	chosen, err := w.chooseCommits(ctx, h.head, w.repo.landmarks(ctx, w.base.commit, refs), depth)
	if err != nil {
		return nil, err
	}
	h.commits = slices.Sorted(maps.Keys(chosen))
	family, err := w.repo.git.input(strings.Join(h.commits, "\n")).run(ctx, "rev-list", "--no-walk=unsorted", "--parents", "--stdin")
	var shallow strings.Builder
	for line := range strings.Lines(family) {
		ids := strings.Fields(line)
		if slices.ContainsFunc(ids, func(id string) bool { return !chosen[id] }) || len(ids) == 1 && strings.Contains(h.shallow, ids[0]) {
			shallow.WriteString(ids[0] + "\n")
		}
	}
	h.shallow = shallow.String()
	refs = slices.DeleteFunc(refs, func(r ref) bool { return !chosen[r.commit] })
	for _, r := range refs {
		if r.id != r.commit {
			h.tags = append(h.tags, r.id)
		}
	}
	return refs, err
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
func (r *Repo) landmarks(ctx context.Context, base string, refs []ref) (commits []string) {
	add := func(name string) bool {
		i := slices.IndexFunc(refs, func(r ref) bool { return r.name == name })
		if i >= 0 {
			commits = append(commits, refs[i].commit)
		}
		return i >= 0
	}
	remote, _ := r.git.run(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	for _, name := range []string{strings.TrimPrefix(remote, "refs/remotes/origin/"), r.config()["init.defaultbranch"], "main", "master"} {
		if add("refs/heads/" + name) {
			break
		}
	}
	if slices.ContainsFunc(refs, func(r ref) bool { return strings.HasPrefix(r.name, "refs/tags/") }) {
		for _, lightweight := range []string{"--tags", "--no-tags"} {
			name, _ := r.git.run(ctx, "describe", "--abbrev=0", lightweight, base) // there may be none
			add("refs/tags/" + name)
		}
	}
	return commits
}
