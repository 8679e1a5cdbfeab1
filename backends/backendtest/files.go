package backendtest

import (
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
)

// files is what a folder holds, or what has changed in it, by path.
type files map[string]file

// file is Gone if it is zero.
type file struct {
	mode    change.Mode
	content string
}

func plain(content string) file { return file{change.Regular, content} }
func link(target string) file   { return file{change.Symlink, target} }

// noise returns bytes that do not compress, and do not fit the window of a call.
func noise() string {
	data := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	return string(data)
}

// assorted returns every kind of file and name.
func assorted(dir string) files {
	all := files{}
	for name, f := range (files{
		"text": plain("one\r\ntwo"), "empty": plain(""), "binary": plain("\x00\xff\n"), "a/b/c/deep": plain("deep"),
		"script": {change.Executable, "#!/bin/sh\necho ran\n"},
		"link":   link("text"), "a/up": link("../a"), "dangling": link("/no/such\nplace"),
		"-dash": plain("1"), "two  spaces  ": plain("2"), "line\nbreak": plain("3"), `'"$(x)\*`: plain("4"), "日本語/é": plain("5"),
		strings.Repeat("n", 255): plain("6"),
		"large":                  plain(strings.Repeat("0123456789", 900_000)), "noise": plain(noise()),
	}) {
		all[change.Join(dir, name)] = f
	}
	return all
}

func (fs files) paths() []string { return slices.Sorted(maps.Keys(fs)) }

func (fs files) describe(path string) change.File {
	f := change.File{Path: path, Mode: fs[path].mode}
	if f.Exists() {
		f.ID, _ = change.SHA1.Sum(strings.NewReader(fs[path].content), int64(len(fs[path].content))) // from memory
	}
	return f
}

func (fs files) list() (list []change.File) {
	for _, path := range fs.paths() {
		list = append(list, fs.describe(path))
	}
	return list
}

// source is a [change.Source].
func (fs files) source(visit change.Visit) error {
	for _, path := range fs.paths() {
		if err := visit(fs.describe(path), strings.NewReader(fs[path].content)); err != nil {
			return err
		}
	}
	return nil
}

// collect is a [change.Visit]. An ID must name the content, unless the file
// was being written, and then that comes again.
func (fs files) collect(f change.File, content io.Reader) error {
	data, err := io.ReadAll(content)
	if fs[f.Path] = (file{f.Mode, string(data)}); f != fs.describe(f.Path) {
		fs[f.Path] = file{mode: change.Unreadable}
	}
	return err
}

func (b *Box) apply(folder change.Files, fs files) {
	b.Helper()
	expect.NoError(b, folder.Apply(b.Context(), fs.source))
}

func (b *Box) changes() files {
	b.Helper()
	got := files{}
	expect.NoError(b, b.Workspace().Changes(b.Context(), got.collect))
	return got
}

func (b *Box) fetch(folder change.Files, paths ...string) files {
	b.Helper()
	got := files{}
	expect.NoError(b, folder.Fetch(b.Context(), paths, got.collect))
	return got
}

func (b *Box) list(tracked ...string) []change.File {
	b.Helper()
	list, err := b.Workspace().List(b.Context(), tracked)
	expect.NoError(b, err)
	return list
}

func (b *Box) expectFiles(what string, got, want files) {
	b.Helper()
	if !maps.Equal(got, want) {
		b.expectList(what, got.list(), want)
	}
}

func (b *Box) expectList(what string, got []change.File, want files) {
	b.Helper()
	missing, extra := want.list(), []change.File(nil)
	for _, f := range got {
		if i := slices.Index(missing, f); i >= 0 {
			missing = slices.Delete(missing, i, i+1)
		} else {
			extra = append(extra, f)
		}
	}
	if len(missing)+len(extra) > 0 {
		b.Errorf("%s: missing %+v, extra %+v", what, missing, extra)
	}
}
