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
