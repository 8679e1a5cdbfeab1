package transfer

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

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/lineage"
)

// maxDetour is the most commits that a sandbox gets, beyond its depth, to join
// the session's base to the default branch or to a tag.
const maxDetour = 1000

// History is what git in a sandbox knows of the repository.
type History struct {
	head, base string
	// refs are the branches and tags to compare with, and refIDs are what those name.
	refs   []lineage.Ref
	refIDs []string
	// trunk finds the tip of the default branch, or else of any other ref.
	trunk func() string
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

// HistoryFor chooses what git in a sandbox is to know of the repository.
func (o *Outbound) HistoryFor(ctx context.Context, sandbox inside.Sandbox) (h History, err error) {
	h = History{head: o.Line.Head.Commit, base: o.Line.Start.Commit, whole: sandbox.PackDir != ""}
	if o.InPlace {
		h.head = cmp.Or(o.Repo.Resolve("HEAD"), h.head)
	}
	shallow, _ := os.ReadFile(filepath.Join(o.Repo.Common, "shallow")) // most repositories are whole
	h.shallow = string(shallow)
	refs, err := lineage.UsersRefs(ctx, o.Repo)
	if err != nil {
		return h, err
	}
	if h.whole {
		if o.InPlace { // no ref in the sandbox leads to the snapshot of the folder
			h.base = h.head
		}
		h.hasLFS = len(lfsStores(o.Repo)) > 0
		// A shallow or a partial clone may get more of what is behind the same commits.
		h.kind = fmt.Sprintf("whole-%.8x", sha256.Sum256(fmt.Append(nil, h.shallow, promisorPacks(o.Repo), h.hasLFS)))
	} else {
		h.kind = "depth-" + strconv.Itoa(sandbox.Depth)
		if o.Repo.IsPartial() {
			h.kind += fmt.Sprintf("-%.8x", sha256.Sum256(fmt.Append(nil, promisorPacks(o.Repo))))
		}
		if refs, err = o.shorten(ctx, &h, refs, sandbox.Depth); err != nil {
			return h, err
		}
		if o.InPlace || o.Tree != o.Line.Head.Tree {
			h.tree = o.Tree
		}
	}
	if o.submodule != nil {
		h.kind = fmt.Sprintf("submodule-%.8x-%s", sha256.Sum256([]byte(o.submodule.gitDir)), h.kind)
	}
	for _, r := range refs {
		h.refIDs = append(h.refIDs, r.ID, r.Commit)
	}
	h.refs = refs
	h.trunk = func() string { return cmp.Or(defaultBranch(o.Repo, refs), refs[0].Commit) }
	return h, nil
}

// promisorPacks names the packs that a partial clone has fetched.
func promisorPacks(repo *git.Repo) (names []string) {
	for _, dir := range repo.ObjectDirs() {
		found, _ := fs.Glob(os.DirFS(dir), "pack/*.promisor") // the pattern is sound
		names = append(names, found...)
	}
	return names
}

// recentBranches returns the commits of the user's most recent branches, the remote-tracking ones among them.
func recentBranches(ctx context.Context, repo *git.Repo) ([]string, error) {
	const most = 100
	output, err := repo.Git.Query(ctx, "rev-list", "--no-walk", "--exclude=berth/*", "--branches", "--exclude=*/berth/*", "--remotes")
	commits := strings.Fields(output)
	return commits[:min(len(commits), most)], err
}

// shorten chooses the commits to send, and returns the refs that are among them.
func (o *Outbound) shorten(ctx context.Context, h *History, refs []lineage.Ref, depth int) ([]lineage.Ref, error) {
	chosen, err := o.chooseCommits(ctx, h.head, o.landmarks(ctx, refs), depth)
	if err != nil {
		return nil, err
	}
	commits := slices.Sorted(maps.Keys(chosen))
	family, err := o.Repo.Git.WithInput(strings.Join(commits, "\n")).Output(ctx, "rev-list", "--no-walk=unsorted", "--parents", "--stdin")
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
	return slices.DeleteFunc(refs, func(r lineage.Ref) bool { return !chosen[r.Commit] }), err
}

// chooseCommits returns depth commits of the base's history, and what joins the
// base to the head and to the landmarks, so that `git diff main...` and `git describe` work.
func (o *Outbound) chooseCommits(ctx context.Context, head string, landmarks []string, depth int) (map[string]bool, error) {
	base := o.Line.Start.Commit
	chosen := map[string]bool{base: true, head: true}
	// With its boundary, a list has all parents of a merge, so the history is not cut there.
	add := func(limit int, args ...string) error {
		output, err := o.Repo.Git.Output(ctx, append([]string{"rev-list", "--boundary"}, args...)...)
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

// landmarks returns the commits of the default branch, here and on each remote, of
// the upstream of the branch that the session began on, and of the tags that describe the base.
func (o *Outbound) landmarks(ctx context.Context, refs []lineage.Ref) []string {
	commits := []string{defaultBranch(o.Repo, refs), commitOf(refs, upstreamOf(o.Repo, o.Line.StartBranch).ref())}
	for _, remote := range remotesOf(o.Repo, refs) {
		prefix := remotePrefix(remote)
		commits = append(commits, commitOf(refs, prefix+"HEAD"), firstOf(refs, prefix, defaultNames(o.Repo, refs)))
	}
	if slices.ContainsFunc(refs, func(ref lineage.Ref) bool { return strings.HasPrefix(ref.Name, "refs/tags/") }) {
		for _, lightweight := range []string{"--tags", "--no-tags"} {
			name, _ := o.Repo.Git.Output(ctx, "describe", "--abbrev=0", lightweight, o.Line.Start.Commit) // there may be none
			commits = append(commits, commitOf(refs, "refs/tags/"+name))
		}
	}
	return slices.DeleteFunc(commits, func(commit string) bool { return commit == "" })
}

// defaultBranch returns the commit of that branch, or nothing if it is not among refs.
func defaultBranch(repo *git.Repo, refs []lineage.Ref) string {
	return firstOf(refs, "refs/heads/", defaultNames(repo, refs))
}

// defaultNames returns the names that the default branch may have, the likeliest first.
func defaultNames(repo *git.Repo, refs []lineage.Ref) []string {
	origin := remotePrefix("origin")
	return []string{strings.TrimPrefix(findRef(refs, origin+"HEAD").Target, origin), repo.Config()["init.defaultbranch"], "main", "master"}
}

// firstOf returns the commit of the first of some names that is among refs, behind a prefix.
func firstOf(refs []lineage.Ref, prefix string, names []string) string {
	for _, name := range names {
		if commit := commitOf(refs, prefix+name); commit != "" {
			return commit
		}
	}
	return ""
}

func commitOf(refs []lineage.Ref, name string) string { return findRef(refs, name).Commit }

// findRef returns the zero ref for a name that is not among refs, which are in order of name.
func findRef(refs []lineage.Ref, name string) lineage.Ref {
	if i, found := slices.BinarySearchFunc(refs, name, func(r lineage.Ref, name string) int { return strings.Compare(r.Name, name) }); found {
		return refs[i]
	}
	return lineage.Ref{}
}
