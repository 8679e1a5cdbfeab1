package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A packer lists objects of the repository, and then packs them for a sandbox.
type packer struct {
	repo *Repo
	// dir is a temporary object folder.
	dir string
	// far has git take the time to look for deltas that the repository does not have yet.
	// copied keeps each pack small enough to pass through the sandbox's stream.
	far, copied bool
}

func (r *Repo) newPacker(parent string, sandbox Sandbox) (*packer, error) {
	dir, err := os.MkdirTemp(parent, "packs-")
	return &packer{repo: r, dir: dir, far: sandbox.Far, copied: sandbox.PackDir == ""}, err
}

func (p *packer) remove() { _ = os.RemoveAll(p.dir) } // it also goes with the session

// listFile has a line for each object. That of a long history does not fit in memory.
func (p *packer) listFile() string { return filepath.Join(p.dir, "list") }

// listHistory lists all that tips reach, less the history behind had.
func (p *packer) listHistory(ctx context.Context, tips []string, had map[string]bool) error {
	return p.list(ctx, slices.Concat(tips, negated(slices.Collect(maps.Keys(had)), "")))
}

// listExactly lists objects with their files but without their parents, less the files of had.
// Trees stand for those commits, or git would go by ancestry, which the sandbox has only in part.
func (p *packer) listExactly(ctx context.Context, ids, had []string) error {
	return p.list(ctx, slices.Concat(ids, negated(had, "^{tree}")), "--no-walk")
}

func (p *packer) list(ctx context.Context, revisions []string, options ...string) error {
	file, err := os.Create(p.listFile())
	if err != nil {
		return err
	}
	err = p.repo.revisions(revisions).stream(ctx, file, slices.Concat(revList, []string{"--objects"}, options)...)
	return errors.Join(err, file.Close())
}

// pack packs the listed objects, and returns the files' names in the order in which to write them.
func (p *packer) pack(ctx context.Context) (names []string, err error) {
	list, err := os.Open(p.listFile())
	if err != nil {
		return nil, err
	}
	defer list.Close()
	args := []string{"pack-objects", "--quiet", "--non-empty", "--delta-base-offset", "--index-version=2"}
	if !p.far {
		args = append(args, "--window=0", "--compression=1")
	}
	if p.copied {
		args = append(args, "--max-pack-size=512m")
	}
	g := p.repo.git.with("GIT_OBJECT_DIRECTORY="+p.dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quotePath(p.repo.objects.dir))
	g.stdin = list
	made, err := g.run(ctx, append(args, filepath.Join(p.dir, "pack", "pack"))...)
	for id := range strings.FieldsSeq(made) {
		names = append(names, "pack/pack-"+id+".pack", "pack/pack-"+id+".idx")
	}
	return names, err
}

// revList walks from the revisions on its input. It passes over those that the
// repository has pruned, and a partial clone fetches nothing for it.
var revList = []string{"rev-list", "--missing=allow-any", "--ignore-missing", "--stdin"}

// revisions returns git with the input for revList. It sees each commit's own parents, as git in a sandbox does.
func (r *Repo) revisions(lines []string) git {
	return r.git.with("GIT_GRAFT_FILE=").input(strings.Join(lines, "\n") + "\n")
}

// listCommits returns the commits that revList finds.
func (r *Repo) listCommits(ctx context.Context, revisions []string, options ...string) ([]string, error) {
	if len(revisions) == 0 {
		return nil, nil
	}
	output, err := r.revisions(revisions).run(ctx, slices.Concat(revList, options)...)
	return strings.Fields(output), err
}

func negated(ids []string, suffix string) (revisions []string) {
	for _, id := range ids {
		revisions = append(revisions, "^"+id+suffix)
	}
	return revisions
}

// reached returns a set with the tips, and with those of ids that are commits in the history behind them.
func (r *Repo) reached(ctx context.Context, ids, tips []string) (map[string]bool, error) {
	reached := map[string]bool{}
	for _, id := range tips {
		reached[id] = true
	}
	others := slices.DeleteFunc(ids, func(id string) bool { return reached[id] })
	// A commit that has been pruned would be missing from the second list too.
	existing, err := r.listCommits(ctx, others, "--no-walk")
	if err != nil || len(existing) == 0 {
		return reached, err
	}
	beyond, err := r.listCommits(ctx, slices.Concat(existing, negated(tips, "")))
	for _, id := range existing {
		reached[id] = true
	}
	for _, id := range beyond {
		delete(reached, id)
	}
	return reached, err
}
