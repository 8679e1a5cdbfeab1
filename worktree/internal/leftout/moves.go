package leftout

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
)

// followMoves is for files that a file tool has written, and that have vanished
// from their paths. Any file with the content of one of them takes its place as work.
func (t *Tracker) followMoves(ctx context.Context, sandbox inside.Sandbox, vanished []string) error {
	sizes := t.writtenSizes(ctx, vanished)
	moved, err := t.findContents(ctx, sandbox, sizes)
	if err != nil {
		return nil //nolint:nilerr // the files stay listed with their copies, until a search works
	}
	for _, name := range vanished {
		t.forgetFile(name)
	}
	for _, f := range moved {
		t.omissions.noteWrite(f.Path, f.ID)
		t.suspects[f.Path] = true
	}
	_, err = t.copySuspects(ctx, sandbox) // a file that has moved on again is followed at the next look
	return err
}

// writtenSizes returns the size in bytes of the last content of some written files, by its id. Empty files are left out.
func (t *Tracker) writtenSizes(ctx context.Context, names []string) map[string]int64 {
	sizes := map[string]int64{}
	var stored []string
	for _, name := range names {
		id := t.omissions.Writes[name]
		if info, err := os.Lstat(filepath.Join(t.omissions.dir, copiedFiles, name)); err == nil && t.omissions.has(name) {
			sizes[id] = info.Size()
		} else if id != "" && t.repo.Objects.Has(id) {
			stored = append(stored, id)
		}
	}
	blobs, _ := t.repo.Sizes(ctx, stored) // content that cannot be read cannot be looked for
	maps.Copy(sizes, blobs)
	maps.DeleteFunc(sizes, func(_ string, size int64) bool { return size == 0 })
	return sizes
}

// findContents returns the sandbox's files, ignored or not, that have one of some contents. Sizes has the size of each content, by its id.
func (t *Tracker) findContents(ctx context.Context, sandbox inside.Sandbox, sizes map[string]int64) (found []change.File, err error) {
	if len(sizes) == 0 {
		return nil, nil
	}
	var tests []string
	for _, size := range slices.Compact(slices.Sorted(maps.Values(sizes))) {
		tests = append(tests, fmt.Sprintf("-size %dc", size))
	}
	// Some folders may be unreadable.
	output, err := inside.Output(ctx, sandbox, `find . -name .git -prune -o -type f \( `+strings.Join(tests, " -o ")+` \) -print0; true`)
	var candidates []string
	for _, name := range git.SplitNUL(output) {
		name = strings.TrimPrefix(name, "./")
		if git.Allowed(change.File{Path: name}) && !inside.IsForeign(sandbox, name) && !t.extras.Included[name] {
			candidates = append(candidates, name)
		}
	}
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	err = sandbox.Workspace.Fetch(ctx, candidates, func(f change.File, _ io.Reader) error {
		if sizes[f.ID] > 0 && git.Allowed(f) {
			found = append(found, f)
		}
		return nil
	})
	return found, err
}
