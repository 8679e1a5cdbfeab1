package restore_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab/casefold"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/intake"
	"github.com/berth/berth/worktree/internal/restore"
	"github.com/berth/berth/worktree/internal/twins"
)

// withRandomTwins returns tree with a file added, changed or removed. Most of the names are twins.
func withRandomTwins(t *testing.T, r *rand.Rand, o *git.Objects, tree string) string {
	files, err := o.ListFiles(tree)
	expect.NoError(t, err)
	changes := git.Files{}
	if len(files) > 0 && r.IntN(3) == 0 {
		changes[files.Paths()[r.IntN(len(files))]] = git.Entry{}
	} else {
		names, path := []string{"a", "A", "a", "A", "b", "\u00e9", "e\u0301"}, ""
		for range 1 + r.IntN(3) {
			path = change.Join(path, names[r.IntN(len(names))])
		}
		blob, err := o.WriteBlob(strings.NewReader(fmt.Sprint(r.Uint64())))
		expect.NoError(t, err)
		changes[path] = git.Entry{Mode: git.ModeRegular, ID: blob}
	}
	tree, err = o.EditTree(tree, changes)
	expect.NoError(t, err)
	return tree
}

func TestWhatIsWrittenToADiskThatIgnoresCaseIsNoEdit(t *testing.T) {
	t.Parallel()
	ctx, disk := t.Context(), t.TempDir()
	casefold.Mount(t, disk)
	repo, err := git.Private(ctx, t.TempDir())
	expect.NoError(t, err)
	defer repo.Close()
	for _, seed := range []uint64{0, 1, 2, 3, 4, 5, 17, 39, 197, 255} {
		r := rand.New(rand.NewPCG(seed, 1))
		writer := restore.Writer{Repo: repo, Extras: &extras.Extras{}, Scratch: &git.Scratch{}, Twins: &twins.Finder{Objects: repo.Objects}}
		reader := intake.Reader{Objects: repo.Objects, Extras: writer.Extras}
		tree := ""
		folder := change.Open(filepath.Join(disk, fmt.Sprint(seed)), change.Options{Hash: repo.Hash})
		for range 14 {
			before := tree
			for range 1 + r.IntN(3) {
				tree = withRandomTwins(t, r, repo.Objects, tree)
			}
			changes, err := repo.Objects.Diff(before, tree)
			expect.NoError(t, err)
			expect.NoError(t, writer.Write(ctx, folder, tree, changes, nil))
			want, err := repo.Objects.ListFiles(tree)
			expect.NoError(t, err)
			have, err := reader.List(ctx, folder, want.Paths(), want)
			expect.NoError(t, err)
			if edits := git.Compare(want, have.Have); len(edits) > 0 {
				t.Fatalf("seed %d: after changes to %+q, these seem edited: %+q\nthe tree has %+q", seed, changes.Paths(), edits.Paths(), want.Paths())
			}
		}
	}
}
