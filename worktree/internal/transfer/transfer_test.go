package transfer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
)

func TestANoteSurvivesItsText(t *testing.T) {
	id := strings.Repeat("a", 40)
	want := note{kind: "whole", packs: []string{"pack/p.pack"}, roots: []string{id}, loose: []string{id}, lfs: []string{strings.Repeat("b", 64)}, number: 3}.named()
	got := parseNote(want.name, want.text()+"loose=../../escape --option\n")
	expect.Equal(t, "the note", fmt.Sprint(got), fmt.Sprint(want))
}

func TestASandboxTakesOnlyThePacksThatItsHistoryReaches(t *testing.T) {
	shelf := noteSet{
		{name: "trunk", roots: []string{"a"}, number: 1},
		{name: "other", roots: []string{"secret"}, after: "trunk", number: 2},
		{name: "built on the other", roots: []string{"b"}, after: "other", number: 3},
	}
	expect.Equal(t, "the files", fmt.Sprint(shelf.chain(map[string]bool{"a": true, "b": true}).files()), "[trunk]")
}

// BenchmarkLooseHistory compares the two ways to give a sandbox the objects of a repository that git has not packed.
func BenchmarkLooseHistory(b *testing.B) {
	dir := b.TempDir()
	testenv.Shell(b, dir, fmt.Sprintf(`git init -q; for i in $(seq %d); do seq $i $((i + 2000)) >$i; done; git add .; git -c gc.auto=0 commit -qm First`, 2*manyLoose))
	repo, err := git.Find(b.Context(), dir)
	expect.NoError(b, err)
	defer repo.Close()
	for _, way := range []string{"link", "pack"} {
		b.Run(way, func(b *testing.B) {
			for b.Loop() {
				p, err := newPacker(repo, b.TempDir(), inside.Sandbox{PackDir: b.TempDir()})
				expect.NoError(b, err)
				expect.NoError(b, p.list(b.Context(), withHistory([]string{"HEAD"}, nil)))
				if way == "link" {
					_, err = p.linkLoose(b.TempDir())
					expect.NoError(b, err)
				}
				_, err = p.pack(b.Context())
				expect.NoError(b, err)
			}
		})
	}
}
