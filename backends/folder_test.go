package backends_test

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
)

// mirror knows a watched folder from its reports alone.
type mirror struct {
	*testing.T
	top     string
	tracked []string
	folder  *change.Folder
	files   map[string]change.File
}

func newMirror(t *testing.T, tracked ...string) *mirror {
	m := &mirror{T: t, top: t.TempDir(), tracked: tracked, files: map[string]change.File{}}
	m.folder = change.Open(m.top, change.Options{Watch: true})
	t.Cleanup(func() { expect.NoError(t, m.folder.Close()) })
	_, err := m.folder.List(t.Context(), tracked)
	expect.NoError(t, err)
	return m
}

// check compares the reports so far with a fresh scan.
func (m *mirror) check(history ...string) {
	m.Helper()
	expect.NoError(m.T, m.folder.Changes(m.Context(), func(f change.File, _ io.Reader) error {
		m.files[f.Path] = f
		if f.Mode == change.Gone {
			delete(m.files, f.Path)
		}
		return nil
	}))
	want, err := change.Open(m.top, change.Options{}).List(m.Context(), m.tracked)
	expect.NoError(m.T, err)
	if diff := difference(slices.Collect(maps.Values(m.files)), want); diff != "" {
		m.Fatalf("%s, after\n%s", diff, strings.Join(history[max(0, len(history)-12):], "\n"))
	}
}

// disturb tries a random operation, and says which. Many of them fail, to no harm.
func (m *mirror) disturb(r *rand.Rand) string {
	name := func() string {
		return filepath.Join(pick(r, "", "a", "b"), pick(r, "", "a", "skip"), pick(r, "a", "b", "skip"))
	}
	from, to := name(), name()
	path, other := filepath.Join(m.top, from), filepath.Join(m.top, to)
	op := pick(r, "write", "write", "write", "rewrite", "mkdir", "move", "move", "remove", "chmod", "symlink", "link", "ignore")
	switch op {
	case "write":
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		_ = os.WriteFile(path, fmt.Append(nil, 100+r.IntN(900)), 0o644)
	case "rewrite": // the same size and the same time
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			_ = os.WriteFile(path, fmt.Append(nil, 100+r.IntN(900)), 0o644)
			_ = os.Chtimes(path, info.ModTime(), info.ModTime())
		}
	case "mkdir":
		_ = os.MkdirAll(path, 0o755)
	case "move":
		_ = os.Rename(path, other)
	case "remove":
		_ = os.RemoveAll(path)
	case "chmod":
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			_ = os.Chmod(path, info.Mode()^0o100)
		}
	case "symlink":
		_ = os.Symlink(pick(r, "a", "b", "absent"), path)
	case "link":
		_ = os.Link(path, other)
		m.check(op, from, to) // see TestHardLinks for what a watch cannot see
	case "ignore":
		_ = os.WriteFile(filepath.Join(filepath.Dir(path), ".gitignore"), []byte(pick(r, "", "b", "b/", "!b", "/a/a")), 0o644)
	}
	return op + " " + from + " " + to
}

func TestWatchAgreesWithScan(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m, r := newMirror(t, "a/skip/b"), rand.New(rand.NewPCG(seed, 0))
			var history []string
			for range 400 {
				history = append(history, m.disturb(r))
				if r.IntN(4) == 0 {
					m.check(history...)
					history = append(history, "check")
				}
			}
		})
	}
}

// A name that is made, written and removed between two looks leaves no trace
// for a watch. List, which ends every turn, finds that change too.
func TestHardLinks(t *testing.T) {
	t.Parallel()
	m, outside := newMirror(t), t.TempDir()+"/file"
	expect.NoError(t, os.WriteFile(m.top+"/file", []byte("1"), 0o644))
	m.check()

	expect.NoError(t, os.Mkdir(m.top+"/new", 0o755))
	expect.NoError(t, os.Link(m.top+"/file", m.top+"/new/link"))
	expect.NoError(t, os.WriteFile(m.top+"/new/link", []byte("2"), 0o644))
	m.check("a write through a link in a new folder")

	expect.NoError(t, os.Rename(m.top+"/new/link", outside))
	m.check()
	expect.NoError(t, os.WriteFile(outside, []byte("3"), 0o644))
	m.check("a write through a link outside")
}

func TestWatchSurvivesOverflow(t *testing.T) {
	t.Parallel()
	limit, _ := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	events, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	m := newMirror(t)
	for _, name := range []string{"0", "1"} {
		expect.NoError(t, os.WriteFile(m.top+"/"+name, nil, 0o644))
	}
	for i := range min(events, 1<<18) + 10 { // two names in turn, or the events would be merged
		expect.NoError(t, os.Chmod(m.top+"/"+strconv.Itoa(i%2), 0o644))
	}
	expect.NoError(t, os.Mkdir(m.top+"/late", 0o755))
	expect.NoError(t, os.WriteFile(m.top+"/late/a", nil, 0o644))
	m.check("an overflow")
	expect.NoError(t, os.WriteFile(m.top+"/late/b", nil, 0o644))
	m.check("a write in a folder that was made during an overflow")
}
