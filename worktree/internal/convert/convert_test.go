package convert_test

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/fixture"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/convert"
)

func TestLineEndingsGoOutAndComeBack(t *testing.T) {
	repo, base := fixture.Repo(t, "echo '*.bat eol=crlf' >.gitattributes; echo one >a.bat; echo one >b.txt")
	converter := convert.Converter{Repo: repo, Scratch: &git.Scratch{Parent: t.TempDir()}, Base: base.Tree}
	files, err := repo.Objects.ListFiles(base.Tree)
	expect.NoError(t, err)
	changes, err := converter.AsCheckedOut(t.Context(), base.Tree, files, nil)
	expect.NoError(t, err)
	expect.Equal(t, "what a checkout changes", fmt.Sprint(changes), fmt.Sprint(git.Files{"a.bat": fixture.File(t, repo, "one\r\n")}))

	cleaned, err := converter.Clean(t.Context(), "a.bat", changes["a.bat"], git.Attributes{"eol": "crlf"})
	expect.NoError(t, err)
	expect.Equal(t, "what is stored", cleaned, files["a.bat"])
}
