package intake_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/fixture"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/intake"
	"github.com/berth/berth/worktree/internal/notice"
)

func TestContentIsNamedByItsOwnHashAndPathsAreChecked(t *testing.T) {
	repo, base := fixture.Repo(t, "echo a >a")
	reader := intake.Reader{Objects: repo.Objects, Extras: &extras.Extras{Included: map[string]bool{".env": true}}, Notices: notice.New("test", func(string) {})}
	changes := git.Files{}
	for _, path := range []string{"honest", ".env", ".git/config"} {
		file := change.File{Path: path, Mode: change.Regular, ID: base.Tree}
		expect.NoError(t, reader.StoreInto(changes, base.Tree)(file, strings.NewReader("content")))
	}
	expect.Equal(t, "the changes", fmt.Sprint(changes), fmt.Sprint(git.Files{"honest": fixture.File(t, repo, "content")}))
	expect.Equal(t, "what is refused", fmt.Sprint(slices.Collect(maps.Keys(reader.TakeRefused()))), "[.git/config]")
}
