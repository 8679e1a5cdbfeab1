package backendtest

import (
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing/iotest"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
)

func filesTravelBothWays(b *Box) {
	sent := assorted("in")
	b.apply(b.Workspace(), sent)
	expect.Equal(b, "what a command sees", b.Sh("in/script; test ! -x in/text && readlink in/link; cat in/a/up/b/c/deep"), "ran\ntext\ndeep")
	b.expectFiles("changes after Apply", b.changes(), nil)
	b.expectFiles("Fetch", b.fetch(b.Workspace(), sent.paths()...), sent)

	b.Sh("cp -RP in out && echo more >>in/text") // what was sent belongs to the commands' user
	want := assorted("out")
	want["in/text"] = plain("one\r\ntwomore\n")
	b.expectFiles("changes after a copy", b.changes(), want)
	maps.Copy(sent, want)
	b.expectList("List", b.list(), sent)
}

func applyReplacesAndRemoves(b *Box) {
	b.Sh(`mkdir -p folder/below kept locked only; for f in file folder/below/x kept/x locked/x only/x mode; do printf old >$f; done
		ln -s kept way; ln -s kept/x link; chmod 500 locked`)
	b.list()
	want := files{
		"file/x": plain("1"), "folder": plain("2"), "way/x": plain("3"), "link": plain("4"), "locked/x": plain("5"),
		"mode": {change.Executable, "old"},
	}
	b.apply(b.Workspace(), files{"only/x": {}, "absent/x": {}})
	b.apply(b.Workspace(), want)
	b.Sh("test ! -e only")
	want["kept/x"] = plain("old")
	b.expectFiles("Fetch", b.fetch(b.Workspace(), want.paths()...), want)
	b.expectList("List", b.list(), want)

	b.Sh("ln -s kept through; mkfifo fifo")
	none := files{"absent": {}, "kept": {}, "through/x": {}, "fifo": {}}
	b.expectFiles("Fetch of what is no file", b.fetch(b.Workspace(), none.paths()...), none)
}

func applyThatFailsLeavesNoHalfFile(b *Box) {
	old := files{"file": plain("old")}
	b.apply(b.Workspace(), old)
	large := plain(noise()) // the refusal comes while this is being sent
	for path, cause := range map[string]string{"../outside": "not a plain one", "/absolute": "not a plain one", ".GIT/config": "git keeps"} {
		fails(b, b.Workspace().Apply(b.Context(), files{path: large}.source), cause)
	}
	for _, path := range []string{"file", "new/file"} {
		half := io.MultiReader(strings.NewReader(large.content), iotest.ErrReader(io.ErrNoProgress))
		err := b.Workspace().Apply(b.Context(), func(visit change.Visit) error { return visit(change.File{Path: path, Mode: change.Regular}, half) })
		fails(b, err, io.ErrNoProgress.Error())
	}
	b.expectList("List", b.list(), old)
	expect.Equal(b, "all names", b.Sh("find . -type f"), "./file")
}

func changesAreReported(b *Box) {
	b.Sh(`mkdir d out; printf 1 >d/a; printf out >.gitignore; printf 2 >out/b`)
	b.expectFiles("new files", b.changes(), files{".gitignore": plain("out"), "d/a": plain("1")})
	b.Sh(`mv d e`)
	b.expectFiles("a move", b.changes(), files{"d/a": {}, "e/a": plain("1")})
	b.Sh(`chmod +x e/a; : >.gitignore`)
	b.expectFiles("a mode and a rule", b.changes(), files{".gitignore": plain(""), "e/a": {change.Executable, "1"}, "out/b": plain("2")})
	b.expectFiles("nothing", b.changes(), nil)
}

func lists(b *Box) {
	like := files{".gitignore": plain("out\n"), "out/tracked": plain("t")}
	for i := range 200 {
		like[fmt.Sprintf("d%d/%d", i%7, i)] = plain(fmt.Sprint(i))
	}
	b.apply(b.Workspace(), like)
	b.Sh("printf new >d0/0; rm d1/1; chmod +x d2/2; printf 3 >added; printf 4 >out/ignored")
	want := maps.Clone(like)
	maps.Copy(want, files{"d0/0": plain("new"), "d2/2": {change.Executable, "2"}, "added": plain("3")})
	delete(want, "d1/1")

	b.expectList("List", b.list("out/tracked"), want)
	folder := b.Workspace().(interface {
		ListLike(ctx context.Context, tracked []string, like []change.File) ([]change.File, error)
	})
	for what, guess := range map[string]files{"a near guess": like, "the right guess": want, "no guess": nil} {
		got, err := folder.ListLike(b.Context(), []string{"out/tracked"}, guess.list())
		expect.NoError(b, err)
		b.expectList("ListLike with "+what, got, want)
	}
	delete(want, "out/tracked")
	b.expectList("List with nothing tracked", b.list(), want)
	b.expectFiles("changes after List", b.changes(), nil)
}

func gitDirIsApart(b *Box) {
	b.apply(b.GitDir(), files{"HEAD": plain("one"), "refs/heads/x": plain("two")})
	expect.Equal(b, "what a command sees", b.Sh("cd "+b.layout.GitDir+" && cat HEAD refs/heads/x && printf three >HEAD"), "onetwo")
	b.expectFiles("Fetch", b.fetch(b.GitDir(), "HEAD"), files{"HEAD": plain("three")})
	b.expectList("the workspace", b.list(), nil)
}
