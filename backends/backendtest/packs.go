package backendtest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// repository is a real one on the host.
type repository struct {
	box *Box
	dir string
}

func (r repository) git(input string, args ...string) string {
	r.box.Helper()
	cmd := exec.CommandContext(r.box.Context(), "git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin = r.dir, []string{"GIT_CONFIG_NOSYSTEM=1"}, strings.NewReader(input)
	out, err := cmd.Output()
	expect.NoError(r.box, err)
	return strings.TrimSpace(string(out))
}

// add writes files, and returns the tree that has them with all earlier ones.
func (r repository) add(fs files) (tree string) {
	r.box.Helper()
	r.box.apply(change.Open(r.dir, change.Options{}), fs)
	r.git("", "-c", "core.compression=0", "add", "--all")
	return r.git("", "write-tree")
}

// pack returns the files of a pack with what rev-list finds for revisions.
func (r repository) pack(revisions ...string) files {
	r.box.Helper()
	objects := r.git(strings.Join(revisions, "\n")+"\n", "rev-list", "--objects", "--stdin")
	id := r.git(objects+"\n", "pack-objects", "--quiet", "--compression=1", "--delta-base-offset", "--index-version=2", ".git/sent")
	made := files{}
	for _, ending := range []string{".pack", ".idx"} {
		content, err := os.ReadFile(filepath.Join(r.dir, ".git", "sent-"+id+ending))
		expect.NoError(r.box, err)
		made["pack/pack-"+id+ending] = plain(string(content))
	}
	return made
}

func packsFillTheWorkspace(b *Box) {
	testenv.Need(b, "git")
	repo, want := repository{b, b.TempDir()}, assorted("")
	repo.git("", "init", "--quiet")
	first := repo.add(want)
	want["text"], want["a/new"] = plain("changed"), plain("new")
	second := repo.add(files{"text": want["text"], "a/new": want["a/new"]})

	note := files{"info/roots-1": plain(first)}
	b.apply(b.Packs(), repo.pack(first))
	b.apply(b.Packs(), note)
	expect.Equal(b, "a tree that was not sent counts as damage", errors.Is(b.Unpack(b.Context(), second), change.ErrDamaged), true)

	// A later guest finds the notes, and needs only what is new.
	expect.NoError(b, b.Close())
	b = b.Again()
	notes := files{}
	expect.NoError(b, b.Packs().Changes(b.Context(), notes.collect))
	b.expectFiles("the notes", notes, note)
	b.apply(b.Packs(), repo.pack(second, "^"+first))
	b.ExpectChanges() // this report is never read, and must not be in the way
	expect.NoError(b, b.Write(b.Context(), "noise", []byte(want["noise"].content)))
	expect.NoError(b, b.Unpack(b.Context(), second))

	b.expectFiles("changes", b.changes(), nil)
	b.expectList("List", b.list(), want)
	b.expectFiles("Fetch", b.fetch(b.Workspace(), want.paths()...), want)
	expect.Equal(b, "the indexes that commands can read", b.Sh("cat "+b.layout.Packs+"/pack/* >/dev/null && set -- "+b.layout.Packs+"/pack/*.idx && echo $#"), "2")
}
