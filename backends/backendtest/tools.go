package backendtest

import (
	"bytes"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

func read(b *Box) {
	b.Sh(`printf '1\n2\n3\n4' >lines; mkfifo fifo; mkdir dir; ln -s fifo link; ln -s loop loop
			dd if=/dev/null of=huge bs=1048576 seek=100000 2>/dev/null; echo mine >~/note`)
	for _, c := range []struct {
		read backends.Read
		data string
		more bool
	}{
		{backends.Read{Path: "lines", Bytes: 100}, "1\n2\n3\n4", false},
		{backends.Read{Path: "lines", Line: 2, Lines: 2, Bytes: 100}, "2\n3\n", true},
		{backends.Read{Path: b.layout.Workspace + "/lines", Line: 3, Lines: 2, Bytes: 100}, "3\n4", false},
		{backends.Read{Path: "lines", Line: 9, Bytes: 100}, "", false},
		{backends.Read{Path: "lines", Bytes: 3}, "1\n2", true},
		{backends.Read{Path: "huge", Bytes: 2}, "\x00\x00", true},
		{backends.Read{Path: "~/note", Bytes: 100}, "mine\n", false},
	} {
		e, err := b.Read(b.Context(), c.read)
		if err != nil || string(e.Data) != c.data || e.More != c.more {
			b.Errorf("%+v gave %q, more %t, %v", c.read, e.Data, e.More, err)
		}
	}
	for path, cause := range map[string]string{
		"fifo": "named pipe", "link": "named pipe", "/dev/zero": "device", "dir": "directory",
		"absent": "no such file", "loop": "too many levels", "a\x00b": "invalid argument",
	} {
		_, err := b.Read(b.Context(), backends.Read{Path: path, Bytes: 100})
		fails(b, err, cause)
	}
	_, err := b.Read(b.Context(), backends.Read{Path: "huge", Line: 2, Bytes: 100})
	fails(b, err, "line 1 is longer than")
}

func write(b *Box) {
	b.Sh(`echo old >script; chmod 750 script; ln -s script link; ln -s later/file dangling; mkfifo fifo; mkdir dir`)
	large := bytes.Repeat([]byte("0123456789"), 1<<20)
	for path, content := range map[string][]byte{"link": []byte("new"), "dangling": []byte("made"), "a/b/-large \n": large, "empty": nil} {
		expect.NoError(b, b.Write(b.Context(), path, content))
		got, err := b.Read(b.Context(), backends.Read{Path: path, Bytes: 2 * len(large)})
		expect.NoError(b, err)
		expect.Equal(b, "the content of "+path+" is right", bytes.Equal(got.Data, content), true)
	}
	expect.Equal(b, "links and modes", b.Sh("readlink link; readlink dangling; ls -l script | cut -c1-10"), "script\nlater/file\n-rwxr-x---")
	for path, cause := range map[string]string{"fifo": "named pipe", "/dev/null": "device", "dir": "directory", "script/below": "not a directory"} {
		fails(b, b.Write(b.Context(), path, large), cause)
	}
	expect.Equal(b, "temporary files", b.Sh("find . -name '.berth-*'"), "")
}

func search(b *Box) {
	b.Sh(`mkdir -p src/deep built .git; echo built >.gitignore; mkfifo src/fifo; ln -s /dev/zero src/zero
			printf 'one\r\nneedle\r\n' >src/a.go; echo 'Needle needle' >src/deep/b.py; printf 'needle\0' >binary
			echo needle >built/c.go; echo needle >.git/config; printf 'caf\351\n' >latin; seq 9 >'src/[slug].tsx'`)
	for _, c := range []struct {
		search backends.Search
		want   string
	}{
		{backends.Search{Pattern: "needle$"}, "src/a.go:2:needle, src/deep/b.py:1:Needle needle"},
		{backends.Search{Pattern: "needle", Glob: "*.{py,rs}"}, "src/deep/b.py:1:Needle needle"},
		{backends.Search{Pattern: "needle", Path: "built"}, "built/c.go:1:needle"},
		{backends.Search{Pattern: "one", Path: "src/a.go"}, "src/a.go:1:one"},
		{backends.Search{Pattern: "caf"}, "latin:1:caf\ufffd"},
		{backends.Search{Pattern: "*.go", Names: true}, "src/a.go"},
		{backends.Search{Pattern: "deep/**", Names: true, Path: "src"}, "src/deep/b.py"},
		{backends.Search{Pattern: "lat", Names: true}, "latin"},
		{backends.Search{Pattern: "NEEDLE", IgnoreCase: true, PathsOnly: true}, "src/a.go, src/deep/b.py"},
		{backends.Search{Pattern: "LAT", Names: true, IgnoreCase: true}, "latin"},
		{backends.Search{Pattern: "[slug].tsx", Names: true}, "src/[slug].tsx"},
		{backends.Search{Pattern: "**/[slug].*", Names: true}, "src/[slug].tsx"},
		{backends.Search{Pattern: "[ab].py", Names: true}, "src/deep/b.py"},
		{
			backends.Search{Pattern: "[459]", Glob: "[slug].tsx", Context: 1},
			"src/[slug].tsx:3:3, src/[slug].tsx:4:4, src/[slug].tsx:5:5, src/[slug].tsx:6:6, src/[slug].tsx:8:8, src/[slug].tsx:9:9",
		},
		{backends.Search{Pattern: "absent"}, ""},
	} {
		c.search.Limit = 10
		found, err := b.Search(b.Context(), c.search)
		if got := strings.Join(found.Lines, ", "); err != nil || got != c.want || found.More {
			b.Errorf("%+v found %q, more %t, %v", c.search, got, found.More, err)
		}
	}
	found, err := b.Search(b.Context(), backends.Search{Pattern: "needle", Limit: 1})
	expect.NoError(b, err)
	expect.Equal(b, "stopped at the limit", len(found.Lines) == 1 && found.More, true)
	_, err = b.Search(b.Context(), backends.Search{Pattern: "(", Limit: 1})
	fails(b, err, "RE2")
	_, err = b.Search(b.Context(), backends.Search{Pattern: "x", Path: "absent", Limit: 1})
	fails(b, err, "no such file")
}
