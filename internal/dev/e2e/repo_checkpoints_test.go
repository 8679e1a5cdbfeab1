package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/shell"
)

func TestCheckpointsStayOutOfTheRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s, _ := w.play(terminals("head -c 3000000 /dev/urandom >scratch; echo draft >file", "unlink scratch; echo new >file"))
	expect.Equal(w, "large files in .git", w.sh("find .git -size +1000k"), "")
	expect.Equal(w, "large files in a mirror", w.sh("git init -q --bare ../mirror; git push -q --mirror ../mirror; find ../mirror -size +1000k"), "")
	w.sh("git gc -q --prune=now")
	expect.Contains(w, w.berth("diff", s.Session, "--checkpoint", "2").want(0).stdout, "-draft\n+new\n", "deleted file")
	expect.Equal(w, "checkpoint 0", w.berth("diff", s.Session, "--checkpoint", "0").want(0).stdout, "")
	expect.Contains(w, w.berth("diff", s.Session, "--checkpoint", "3").want(2).stderr, "has no checkpoint 3")

	w.berth("discard", s.Session).want(0)
	expect.Equal(w, "large files in Berth's home", w.sh("find ~/.berth/sessions ~/.berth/worktrees -size +1000k"), "")
}

// gitOnCheckpoints runs git with the checkpoints of all sessions in view.
func (w *world) gitOnCheckpoints(args ...string) string {
	w.Helper()
	stores, err := filepath.Glob(filepath.Join(w.berthHome, "sessions", "*", "objects"))
	expect.NoError(w, err)
	return w.sh("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + shell.Quote(strings.Join(stores, ":")) + " git " + shell.Quote(args...))
}

func TestASessionGoesOnWithoutItsCheckpoints(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo work >file")
	w.sh("echo hand >" + *s.Worktree + "/edit; git switch -q " + *s.Branch + "; echo mine >commit; git add commit; git commit -qm Mine; git switch -q main")
	inPlace := w.exec("true", "--set", "worktree=false")
	w.sh("rm -r ~/.berth/sessions/" + s.Session + "/objects ~/.berth/sessions/" + inPlace.Session + "/objects")

	expect.Contains(w, w.berth("merge", s.Session).want(0).stderr, "have been deleted")
	expect.Equal(w, "the files", w.sh("cat file edit commit"), "work\nhand\nmine")
	expect.Contains(w, w.berth("undo", inPlace.Session).want(2).stderr, "nothing to undo")
	w.berth("prune").want(0)
	expect.Equal(w, "refs", w.git("for-each-ref", "refs/berth"), "")
}

func TestAForkOfTheUsersFolderCommitsNoFilteredFileAsItIs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitattributes", "secret filter=rot\n")
	w.sh("for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done")
	w.commit("Secret", "secret", "hello\n")
	s := w.exec("echo work >file", "--set", "worktree=false")
	fork := w.exec("cat secret file; echo more >more", "--fork", s.Session)
	expect.Equal(w, "the sandbox", fork.Output, "hello\nwork\n")
	expect.Equal(w, "the branch", w.onBranch(fork, "secret"), "uryyb")
}
