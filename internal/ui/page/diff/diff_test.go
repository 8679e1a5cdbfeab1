package diff

import (
	"context"
	"fmt"
	"html"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/ui/page/highlight"
	"github.com/berth/berth/session"
)

// repository is a [Source] on real git.
type repository struct{ *git.Repo }

func (r repository) Patch(ctx context.Context, out io.Writer, span session.Span, contextLines int, files []session.FileChange) error {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.OldPath, file.Path)
	}
	return r.PatchOf(ctx, out, span.From, span.To, contextLines, paths)
}

// read returns the files that differ after each of two shell lines, by path.
func read(t *testing.T, before, after string, limits Limits) map[string]File {
	dir := t.TempDir()
	const commit = "; git add -A; git -c user.name=a -c user.email=a@a.test commit -qm a; "
	cmd := exec.Command("sh", "-ec", "git init -q; "+before+commit+after+commit)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+filepath.Join(dir, "none"))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	repo, err := git.Find(t.Context(), dir)
	expect.NoError(t, err)
	defer repo.Close()
	span := session.Span{From: repo.Resolve("HEAD~"), To: repo.Resolve("HEAD")}
	changes, err := repo.FileChanges(t.Context(), span.From, span.To)
	expect.NoError(t, err)
	files, err := Read(t.Context(), repository{repo}, nil, span, changes, limits)
	expect.NoError(t, err)
	byPath := map[string]File{}
	for _, file := range files {
		byPath[file.Path] = file
	}
	return byPath
}

var tag = regexp.MustCompile("<[^>]*>")

func plain(line string) string { return html.UnescapeString(tag.ReplaceAllString(line, "")) }

func changedLines(file File) (text string) {
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			if line.Kind != unchanged {
				text += fmt.Sprintf("%d,%d %s|", line.Old, line.New, plain(string(line.HTML)))
			}
		}
	}
	return text
}

func TestEveryKindOfChangeIsShown(t *testing.T) {
	files := read(t,
		`seq 9 > 'old name'; echo a > link; printf 'a\r\n' > ending; printf 'a\r\nb\r\n' > windows; echo a > hidden; echo a > mode; echo a > turned`,
		`mv 'old name' 'new "né"'; echo 10 >> 'new "né"'; ln -sf target link; echo a > ending; printf 'a\r\nc\r\n' > windows; chmod +x mode
		echo 'hidden -diff' > .gitattributes; echo b > hidden; printf 'a\0b' > binary; seq 601 > long; touch 'em pty'; echo a > ':(glob)*'
		rm turned; mkdir turned; echo other > turned/inside; printf 'x\377' > "$(printf 'line\nbreak')"`, Among)
	for path, want := range map[string]string{
		`new "né"`: "0,10 10|", "link": "1,0 a|0,1 target|", "ending": "1,0 a<U+000D>|0,1 a|", "windows": "2,0 b|0,2 c|", "hidden": "1,0 a|0,1 b|",
		"mode": "", "em pty": "", "binary": "", "turned/inside": "0,1 other|", "line\nbreak": "0,1 x\uFFFD|",
	} {
		expect.Equal(t, path+" is there", files[path].Path, path)
		expect.Equal(t, path, changedLines(files[path]), want)
		expect.Equal(t, path+" is folded", files[path].Folded, false)
	}
	expect.Equal(t, "the old name", files[`new "né"`].OldPath, "old name")
	expect.Equal(t, "the link", files["link"].Remark(), "was a file, and is a symbolic link")
	expect.Equal(t, "binary", files["binary"].Binary, true)
	expect.Equal(t, "long is folded", files["long"].Folded, true)
}

func TestAnUnfoldedFileSaysWhatIsCut(t *testing.T) {
	file := read(t, "touch a", "seq 10007 > a", Unfolded)["a"]
	expect.Equal(t, "the lines that are left out", file.LeftOut, 7)
}

func TestMarksLeaveTheTextAsItIs(t *testing.T) {
	line := rapid.StringOf(rapid.RuneFrom([]rune("ab1 \t\"'<>&/*#(é世`")))
	rapid.Check(t, func(t *rapid.T) {
		before, after := line.Draw(t, "before"), line.Draw(t, "after")
		removed, added := changedWords(before, after)
		lines := (*highlight.Highlighter)(nil).File("a", []string{before, after})
		if got := []string{plain(string(lines[0].HTML(removed))), plain(string(lines[1].HTML(added)))}; !slices.Equal(got, []string{before, after}) {
			t.Fatalf("the lines have become %q", got)
		}
	})
}

func TestTreeJoinsLoneFolders(t *testing.T) {
	var names func([]*Node) string
	names = func(nodes []*Node) string {
		var parts []string
		for _, node := range nodes {
			parts = append(parts, strings.TrimSuffix(node.Name+"("+names(node.Children)+")", "()"))
		}
		return strings.Join(parts, " ")
	}
	expect.Equal(t, "the tree", names(Tree([]session.FileChange{{Path: "a/b/c/1"}, {Path: "a/b/d/2"}, {Path: "3"}})), "a/b(c(1) d(2)) 3")
}
