package worktree

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// maxOtherRoots bounds the roots that are compared with, beyond the history's own.
const maxOtherRoots = 1000

// sendHistory gives a sandbox's packs what they lack. With unpack, the workspace is then filled from them.
func (w *Worktree) sendHistory(ctx context.Context, sandbox Sandbox, h history, unpack bool, progress Progress) error {
	have, err := readStock(ctx, sandbox.Packs, len(h.head))
	if err == nil {
		err = w.sendPacks(ctx, sandbox, h, &have, progress)
	}
	if err != nil || !unpack {
		return err
	}
	err = sandbox.Unpack(ctx, w.last.tree)
	if errors.Is(err, change.ErrDamaged) {
		have.roots = nil
		if err = w.sendPacks(ctx, sandbox, h, &have, progress); err == nil {
			err = sandbox.Unpack(ctx, w.last.tree)
		}
	}
	if err != nil {
		return err
	}
	// The packs have only the blobs that stand in for filtered files.
	files, err := w.objects.all(w.last.tree)
	if err != nil {
		return err
	}
	standsIn := func(path string, i item) bool { return w.extras.StandIns[path].Blob == i.id }
	return w.write(ctx, sandbox.Workspace, files.where(standsIn), progress)
}

// sendPacks adds to a stock. If that has no roots, the new packs replace its files.
func (w *Worktree) sendPacks(ctx context.Context, sandbox Sandbox, h history, have *stock, progress Progress) error {
	roots := slices.DeleteFunc(slices.Concat(h.commits, h.tags, []string{w.last.tree}), func(id string) bool { return have.roots[id] })
	if len(roots) == 0 {
		return nil
	}
	objects, err := w.newObjects(ctx, h, have.roots)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(w.options.StateDir, "packs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	names, size, err := w.repo.writePacks(ctx, dir, objects, sandbox.Far)
	if err != nil {
		return err
	}
	sent := &meter{total: size, progress: progress}
	return sandbox.Packs.Apply(ctx, func(visit change.Visit) error {
		for _, name := range names {
			err := readFrom(dir, name, func(content *os.File, _ int64) error {
				return visit(change.File{Path: name, Mode: change.Regular}, io.TeeReader(content, sent))
			})
			if err != nil {
				return err
			}
		}
		return have.add(names, roots, visit)
	})
}

// newObjects lists what a history and the last checkpoint have beyond the given roots.
func (w *Worktree) newObjects(ctx context.Context, h history, have map[string]bool) (string, error) {
	// Trees stand for their commits, or git would go by ancestry, which a sandbox has only in part.
	var list, trees strings.Builder
	trees.WriteString(w.last.tree + "\n")
	for _, id := range h.commits {
		if !have[id] {
			list.WriteString(id + "\n")
			trees.WriteString(id + "^{tree}\n")
		}
	}
	for _, id := range h.tags {
		list.WriteString(id + "\n")
	}
	others := 0
	for id := range have {
		if _, own := slices.BinarySearch(h.commits, id); !own {
			if others++; others > maxOtherRoots {
				continue
			}
		}
		trees.WriteString("^" + id + "^{tree}\n")
	}
	// A partial clone does not fetch its old files for this, and this clone may not have every root.
	err := w.repo.git.input(trees.String()).stream(ctx, &list, "rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
	return list.String(), err
}

// writePacks makes dir an object folder with the listed objects, and returns
// its files in the order in which to write them. With small, it takes the time
// to look for deltas that the repository does not have yet.
func (r *Repo) writePacks(ctx context.Context, dir, objects string, small bool) (names []string, size int64, err error) {
	args := []string{"pack-objects", "--quiet", "--non-empty", "--delta-base-offset", "--index-version=2", "--max-pack-size=512m"}
	if !small {
		args = append(args, "--window=0", "--compression=1")
	}
	g := r.git.with("GIT_OBJECT_DIRECTORY="+dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quotePath(r.objects.dir))
	made, err := g.input(objects).run(ctx, append(args, filepath.Join(dir, "pack", "pack"))...)
	for id := range strings.FieldsSeq(made) {
		for _, ending := range []string{".pack", ".idx"} {
			names = append(names, "pack/pack-"+id+ending)
			if info, err := os.Stat(filepath.Join(dir, names[len(names)-1])); err == nil {
				size += info.Size()
			}
		}
	}
	return names, size, err
}

// meter reports the bytes that are written to it, now and then.
type meter struct {
	done, total int64
	progress    Progress
}

func (m *meter) Write(p []byte) (int, error) {
	before := m.done
	m.done += int64(len(p))
	if m.progress != nil && (before>>18 != m.done>>18 || m.done == m.total) {
		m.progress(int(m.done), int(m.total), true)
	}
	return len(p), nil
}
