package twins_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/spelling"
	"github.com/berth/berth/worktree/internal/twins"
)

func TestTwinsAreFoundAcrossFoldersThatADiskMerges(t *testing.T) {
	repo, err := git.Private(t.Context(), t.TempDir())
	expect.NoError(t, err)
	defer repo.Close()
	blob, err := repo.Objects.WriteBlob(strings.NewReader("x"))
	expect.NoError(t, err)
	files := git.Files{}
	for _, path := range []string{"Docs/a", "docs/A", "docs/b", "BUILD", "build/x", "\u00e9", "e\u0301", "other"} {
		files[path] = git.Entry{Mode: git.ModeRegular, ID: blob}
	}
	tree, err := repo.Objects.EditTree("", files)
	expect.NoError(t, err)
	found, err := (&twins.Finder{Objects: repo.Objects}).In(tree)
	expect.NoError(t, err)
	expect.Equal(t, "the clashes", fmt.Sprint(found.Clashes), "[[BUILD build] [Docs/a docs/A] [e\u0301 \u00e9]]")
}

// BenchmarkFold compares the short cut for names in ASCII with the general way.
func BenchmarkFold(b *testing.B) {
	for name, fold := range map[string]func(string) string{"short cut": twins.Fold, "general": spelling.Key} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				fold("response_writer_test.go")
			}
		})
	}
}
