package standing

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// settledStamp waits until the folder's files are old enough to have a stamp.
func settledStamp(dir string) string {
	for {
		if stamp := stampOf(dir, 100); stamp != "" {
			return stamp
		}
		time.Sleep(fineTick)
	}
}

func TestEveryEditChangesTheStamp(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	dir := filepath.Join(top, "work")
	last := settledStamp(dir)
	for _, edit := range []string{
		"mkdir -p work/a/b elsewhere; echo one >work/a/b/file",
		"cp -p work/a/b/file times; echo two >work/a/b/file; touch -r times work/a/b/file",
		"chmod +x work/a/b/file",
		"mv work/a/b work/a/c",
		"mv work/a/c work/c",
		"ln -s ../elsewhere work/link",
		"rm work/c/file",
	} {
		testenv.Shell(t, top, edit)
		stamp := settledStamp(dir)
		if stamp == last {
			t.Errorf("the stamp is the same after %s", edit)
		}
		last = stamp
	}
	testenv.Shell(t, top, "echo one >elsewhere/file")
	expect.Equal(t, "the stamp after an edit behind a link", settledStamp(dir), last)
}

func TestAFolderOverTheLimitHasNoStamp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Shell(t, dir, "mkdir a; touch a/one a/two")
	stamp := settledStamp(dir)
	expect.Equal(t, "the stamp at the limit", stampOf(dir, 3), stamp)
	expect.Equal(t, "the stamp over the limit", stampOf(dir, 2), "")
}

func TestTheLimitHasRoomForAllFilesOfALargeCheckout(t *testing.T) {
	t.Parallel()
	const files = 6000
	dir := t.TempDir()
	testenv.Shell(t, dir, fmt.Sprintf(`git init -q; id=$(git hash-object -w /dev/null)
		seq %d | sed "s|.*|100644 $id	&/f|" | git update-index --index-info`, files))
	if limit := stampLimit(filepath.Join(dir, ".git")); limit < 2*files {
		t.Errorf("the limit is %d, for %d files in a folder each", limit, files)
	}
}
