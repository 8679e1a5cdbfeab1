package backends_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
)

// shared is a folder with a folder and a file of somebody else's in it.
type shared struct {
	*testing.T
	*change.Folder
	top string
}

func newShared(t *testing.T, watch bool) shared {
	s := shared{T: t, top: t.TempDir()}
	for _, path := range []string{"data/mount/x", "data/mounted", "conf"} {
		s.write(path, "old")
	}
	s.Folder = change.Open(s.top, change.Options{Watch: watch, Foreign: []string{"data/mount", "conf"}})
	t.Cleanup(func() { expect.NoError(t, s.Close()) })
	return s
}

func (s shared) write(path, content string) {
	expect.NoError(s.T, os.MkdirAll(filepath.Dir(s.top+"/"+path), 0o755))
	expect.NoError(s.T, os.WriteFile(s.top+"/"+path, []byte(content), 0o644))
}

// seen returns what a source visits, with a question mark for what is unreadable.
func (s shared) seen(source change.Source) string {
	var list []string
	expect.NoError(s.T, source(func(f change.File, content io.Reader) error {
		data, err := io.ReadAll(content)
		list = append(list, f.Path+map[bool]string{true: "?", false: "="}[f.Mode == change.Unreadable]+string(data))
		return err
	}))
	return strings.Join(list, " ")
}

func (s shared) list(tracked ...string) string {
	files, err := s.List(s.Context(), tracked)
	expect.NoError(s.T, err)
	return s.seen(sourceOf("", files...))
}

func sourceOf(content string, files ...change.File) change.Source {
	return func(visit change.Visit) (err error) {
		for i := 0; i < len(files) && err == nil; i++ {
			err = visit(files[i], strings.NewReader(content))
		}
		return err
	}
}

func TestForeignPathsAreNotRead(t *testing.T) {
	t.Parallel()
	for _, watch := range []bool{true, false} {
		s := newShared(t, watch)
		expect.Equal(t, "the list", s.list("data/mount/x"), "conf? data/mount? data/mounted=")

		for _, path := range []string{"data/mount/x", "data/mount/y", "data/mounted", "conf"} {
			s.write(path, "new")
		}
		expect.Equal(t, "the changes", s.seen(func(visit change.Visit) error { return s.Changes(t.Context(), visit) }), "data/mounted=new")

		s.write(".gitignore", "conf\nmount\n")
		expect.Equal(t, "the list with ignore rules", s.list("data/mount/x"), ".gitignore= data/mount? data/mounted=")
		fetched := s.seen(func(visit change.Visit) error { return s.Fetch(t.Context(), []string{"conf", "data/mount/x"}, visit) })
		expect.Equal(t, "what is fetched", fetched, "conf? data/mount/x?")
	}
}

func TestForeignPathsAreNotWritten(t *testing.T) {
	t.Parallel()
	s := newShared(t, false)
	for _, mode := range []change.Mode{change.Gone, change.Symlink, change.Regular} {
		for _, path := range []string{"data/mount/x", "data/mount/y", "data/mount", "conf", "conf/below", "data/mounted"} {
			expect.NoError(t, s.Apply(t.Context(), sourceOf("new", change.File{Path: path, Mode: mode})))
		}
	}
	expect.NoError(t, s.Apply(t.Context(), sourceOf("", change.File{Path: "data"})))
	err := s.Apply(t.Context(), sourceOf("new", change.File{Path: "data", Mode: change.Regular}))
	expect.Contains(t, fmt.Sprint(err), "there is a mount below it")

	all := s.seen(func(visit change.Visit) error {
		return change.Open(s.top, change.Options{}).Changes(t.Context(), visit)
	})
	expect.Equal(t, "the files", all, "conf=old data/mount/x=old data/mounted=new")
}
