package worktree

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab/casefold"
)

// withRandomTwins returns tree with a file added, changed or removed. Most of the names are twins.
func withRandomTwins(t *testing.T, r *rand.Rand, o *objects, tree string) string {
	files, err := o.all(tree)
	expect.NoError(t, err)
	changes := items{}
	if len(files) > 0 && r.IntN(3) == 0 {
		changes[files.paths()[r.IntN(len(files))]] = item{}
	} else {
		names, path := []string{"a", "A", "a", "A", "b", "\u00e9", "e\u0301"}, ""
		for range 1 + r.IntN(3) {
			path = change.Join(path, names[r.IntN(len(names))])
		}
		blob, err := o.write("blob", fmt.Append(nil, r.Uint64()))
		expect.NoError(t, err)
		changes[path] = item{modeRegular, blob}
	}
	tree, err = o.edit(tree, changes)
	expect.NoError(t, err)
	return tree
}

func TestWhatIsWrittenToADiskThatIgnoresCaseIsNoEdit(t *testing.T) {
	t.Parallel()
	ctx, disk := t.Context(), t.TempDir()
	casefold.Mount(t, disk)
	repo, err := Private(ctx, t.TempDir())
	expect.NoError(t, err)
	defer repo.Close()
	for _, seed := range []uint64{0, 1, 2, 3, 4, 5, 17, 39, 197, 255} {
		r := rand.New(rand.NewPCG(seed, 1))
		w := &Worktree{repo: repo, objects: repo.objects}
		folder := change.Open(filepath.Join(disk, fmt.Sprint(seed)), change.Options{Hash: repo.Hash})
		for range 14 {
			before := w.last.tree
			for range 1 + r.IntN(3) {
				w.last.tree = withRandomTwins(t, r, repo.objects, w.last.tree)
			}
			changes, err := repo.objects.diff(before, w.last.tree)
			expect.NoError(t, err)
			expect.NoError(t, w.write(ctx, folder, changes, nil))
			want, err := repo.objects.all(w.last.tree)
			expect.NoError(t, err)
			have, err := w.list(ctx, folder, want.paths(), want)
			expect.NoError(t, err)
			if edits := compare(want, have); len(edits) > 0 {
				t.Fatalf("seed %d: after changes to %+q, these seem edited: %+q\nthe tree has %+q", seed, changes.paths(), edits.paths(), want.paths())
			}
		}
	}
}
