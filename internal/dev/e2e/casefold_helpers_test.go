package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab/casefold"
)

// folding says which of a world's folders lie on a disk that ignores case and
// Unicode normalisation. The home has the sessions' worktrees and local sandboxes.
type folding int

const (
	foldedRepo folding = 1 << iota
	foldedHome
	foldedBoth = foldedRepo | foldedHome // as on a Mac
)

// newFoldingWorld is newWorld with such disks. Git finds out about the
// repository's disk as it does on a Mac, and sets core.ignoreCase.
func newFoldingWorld(t *testing.T, where folding, files ...string) *world {
	t.Helper()
	w := emptyWorld(t)
	if where&foldedRepo != 0 {
		w.onFoldingDisk(w.dir)
	}
	if where&foldedHome != 0 {
		w.onFoldingDisk(w.home)
	}
	w.git("init", "--quiet")
	if len(files) > 0 {
		w.commit("First", files...)
	}
	return w
}

// onFoldingDisk moves a folder to such a disk of its own.
func (w *world) onFoldingDisk(dir string) {
	w.Helper()
	expect.NoError(w, os.Rename(dir, dir+".old"))
	expect.NoError(w, os.Mkdir(dir, 0o755))
	casefold.Mount(w, dir)
	w.in("/").sh(fmt.Sprintf("cp -a %s.old/. %[1]s; rm -rf %[1]s.old", dir))
}

// commitUnwritten commits files without writing them, as somebody on another
// disk would have, and then checks the commit out. So their names may collide.
func (w *world) commitUnwritten(files ...string) {
	w.Helper()
	for i := 0; i < len(files); i += 2 {
		w.write(w.root+"/content", files[i+1])
		blob := w.git("hash-object", "-w", w.root+"/content")
		w.git("-c", "core.ignoreCase=false", "update-index", "--add", "--cacheinfo", "100644,"+blob+","+files[i])
	}
	w.git("commit", "--quiet", "--message", "Twins")
	w.git("reset", "--quiet", "--hard")
}
