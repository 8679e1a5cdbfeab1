package mirror_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/fixture"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/intake"
	"github.com/berth/berth/worktree/internal/mirror"
	"github.com/berth/berth/worktree/internal/restore"
	"github.com/berth/berth/worktree/internal/twins"
)

func TestAMirrorTellsTheUsersEditsFromItsOwnWrites(t *testing.T) {
	repo, base := fixture.Repo(t, "echo '*.log' >.gitignore; echo a >a; echo b >b")
	none := &extras.Extras{}
	m := mirror.Open(mirror.Options{
		Repo: repo, Dir: filepath.Join(t.TempDir(), "worktree"), StateDir: t.TempDir(), Base: base.Commit, Extras: none,
		Reader: &intake.Reader{Objects: repo.Objects, Extras: none},
		Writer: &restore.Writer{Repo: repo, Extras: none, Scratch: &git.Scratch{}, Twins: &twins.Finder{Objects: repo.Objects}},
	})
	defer m.Close()
	m.FillLater(base.Tree, 3)
	expect.NoError(t, m.Wait())
	next := fixture.Tree(t, repo, base.Tree, "a", "by the session\n")
	expect.NoError(t, m.Update(t.Context(), next))
	expect.Equal(t, "the update", testenv.Shell(t, m.Dir, "cat a; echo by hand >b; echo notes >my.log"), "by the session")

	edits, err := m.Edits(t.Context(), next)
	expect.NoError(t, err)
	expect.Equal(t, "the edits", fmt.Sprint(edits.Paths()), "[b]")
	expect.Equal(t, "the user's files", fmt.Sprint(m.UsersFiles()), "[my.log]")
	for path, want := range map[string]bool{"a": false, "b": true, "my.log": true} {
		overwrites, err := m.WouldOverwrite(t.Context(), fixture.Tree(t, repo, next, path, "later\n"))
		expect.NoError(t, err)
		expect.Equal(t, "a change to "+path+" overwrites the user's", overwrites, want)
	}
}
