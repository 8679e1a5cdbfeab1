package transfer

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/convert"
)

// A packer lists objects of the repository, and then packs them for a sandbox.
type packer struct {
	repo *git.Repo
	// dir is a temporary object folder.
	dir string
	// far has git take the time to look for deltas that the repository does not have yet.
	// copied keeps each pack small enough to pass through the sandbox's stream.
	far, copied bool
}

func newPacker(repo *git.Repo, parent string, sandbox inside.Sandbox) (*packer, error) {
	dir, err := os.MkdirTemp(parent, "packs-")
	return &packer{repo: repo, dir: dir, far: sandbox.Far, copied: sandbox.PackDir == ""}, err
}

func (p *packer) remove() { _ = os.RemoveAll(p.dir) }

// listFile has a line for each object. That of a long history does not fit in memory.
func (p *packer) listFile() string { return filepath.Join(p.dir, "list") }

// A selection is the objects to pack, as the revisions and the options for revList.
type selection struct{ revisions, options []string }

// withHistory selects all that tips reach, less the history behind had.
func withHistory(tips []string, had map[string]bool) selection {
	return selection{revisions: slices.Concat(tips, negated(slices.Collect(maps.Keys(had)), ""))}
}

// withoutParents selects objects with their files but without their parents, less the files of had.
// Trees stand for those commits, or git would go by ancestry, which the sandbox has only in part.
func withoutParents(ids, had []string) selection {
	return selection{revisions: slices.Concat(ids, negated(had, "^{tree}")), options: []string{"--no-walk"}}
}

func (p *packer) list(ctx context.Context, objects selection) error {
	file, err := os.Create(p.listFile())
	if err != nil {
		return err
	}
	err = withRevisions(p.repo, objects.revisions).Stream(ctx, file, slices.Concat(revList, []string{"--objects"}, objects.options)...)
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
	g := p.repo.Objects.WritingTo(p.dir)
	if !p.far {
		g = g.Streaming()
		args = append(args, "--window=0", "--compression=1")
	}
	if p.copied {
		args = append(args, "--max-pack-size=512m")
	}
	g.Stdin = list
	made, err := g.Output(ctx, append(args, filepath.Join(p.dir, "pack", "pack"))...)
	for id := range strings.FieldsSeq(made) {
		names = append(names, "pack/pack-"+id+".pack", "pack/pack-"+id+".idx")
	}
	return names, err
}

// revList walks from the revisions on its input. It passes over those that the
// repository has pruned, and a partial clone fetches nothing for it.
var revList = []string{"rev-list", "--missing=allow-any", "--ignore-missing", "--stdin"}

// withRevisions returns git with the input for revList. It sees each commit's own parents, as git in a sandbox does.
func withRevisions(repo *git.Repo, lines []string) git.Runner {
	return repo.Git.WithEnv("GIT_GRAFT_FILE=").WithInput(strings.Join(lines, "\n") + "\n")
}

// listCommits returns the commits that revList finds.
func listCommits(ctx context.Context, repo *git.Repo, revisions []string, options ...string) ([]string, error) {
	if len(revisions) == 0 {
		return nil, nil
	}
	output, err := withRevisions(repo, revisions).Output(ctx, slices.Concat(revList, options)...)
	return strings.Fields(output), err
}

func negated(ids []string, suffix string) (revisions []string) {
	for _, id := range ids {
		revisions = append(revisions, "^"+id+suffix)
	}
	return revisions
}

// reachedFrom returns a set with the tips, and with those of ids that are commits in the history behind them.
func reachedFrom(ctx context.Context, repo *git.Repo, ids, tips []string) (map[string]bool, error) {
	reached := map[string]bool{}
	for _, id := range tips {
		reached[id] = true
	}
	others := slices.DeleteFunc(ids, func(id string) bool { return reached[id] })
	// A commit that has been pruned would be missing from the second list too.
	existing, err := listCommits(ctx, repo, others, "--no-walk")
	if err != nil || len(existing) == 0 {
		return reached, err
	}
	beyond, err := listCommits(ctx, repo, slices.Concat(existing, negated(tips, "")))
	for _, id := range existing {
		reached[id] = true
	}
	for _, id := range beyond {
		delete(reached, id)
	}
	return reached, err
}

// files returns the files that pack has made, with a prefix to their names.
func (p *packer) files(names []string, prefix string, progress inside.Progress) (files []change.Source) {
	sent := &meter{progress: progress}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(p.dir, name)); err == nil {
			sent.total += info.Size()
		}
		files = append(files, func(visit change.Visit) error {
			return convert.ReadFrom(p.dir, name, func(content *os.File, _ int64) error {
				return visit(change.File{Path: prefix + name, Mode: change.Regular}, io.TeeReader(content, sent))
			})
		})
	}
	return files
}

// meter reports the bytes that are written to it, now and then.
type meter struct {
	done, total int64
	progress    inside.Progress
}

func (m *meter) Write(p []byte) (int, error) {
	before := m.done
	m.done += int64(len(p))
	if m.progress != nil && (before>>18 != m.done>>18 || m.done == m.total) {
		m.progress(int(m.done), int(m.total), true)
	}
	return len(p), nil
}
