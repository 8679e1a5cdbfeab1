package memory

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func seeded(t *testing.T, text string, limit int) File {
	dir := t.TempDir()
	f := File{Path: dir + "/own/MEMORY.md", Seed: dir + "/MEMORY.md", Limit: limit}
	expect.NoError(t, os.WriteFile(f.Seed, []byte(text), 0o600))
	return f
}

func entriesOf(t *testing.T, f File) string {
	t.Helper()
	entries, err := f.Read()
	expect.NoError(t, err)
	return strings.Join(entries, "|")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":          "café\n§\nsee § 2\nof it",
		"Windows":        "\ufeffcafé\r\n§\r\nsee § 2\r\nof it\r\n",
		"loose, doubled": "§\n\n café \n  § \n\n§\nsee § 2\nof it\n§\ncafé\n§\n",
	} {
		expect.Equal(t, name, entriesOf(t, seeded(t, text, 0)), "café|see § 2\nof it")
	}
}

func TestWrites(t *testing.T) {
	const start = "go\n§\ngo vet\n§\nmaké" // 18 characters
	for _, c := range []struct {
		limit                     int
		old, content, want, error string
	}{
		{22, "", "é", "go|go vet|maké|é", ""},
		{21, "", "é", "", "22 characters, and the limit is 21"},
		{0, "", " go ", "go|go vet|maké", ""},
		{0, "vet", "lint", "go|lint|maké", ""},
		{0, "vet", "maké", "go|maké", ""},
		{0, "go", "", "go vet|maké", ""},
		{5, "vet", "vet", "go|vet|maké", ""},
		{0, "g", "", "", "several entries"},
		{0, "rust", "x", "", "no entry"},
	} {
		f := seeded(t, start, c.limit)
		_, err := f.Write(c.old, c.content)
		if c.error != "" {
			expect.Contains(t, fmt.Sprint(err), c.error, start)
			c.want, err = "go|go vet|maké", nil
		}
		expect.NoError(t, err)
		expect.Equal(t, fmt.Sprint(c), entriesOf(t, f), c.want)
		expect.Equal(t, "the seed", entriesOf(t, File{Path: f.Seed}), "go|go vet|maké")
	}
}

func TestAnEntryCannotBreakTheFile(t *testing.T) {
	f := seeded(t, "a", 0)
	for content, says := range map[string]string{"b\r\n §\nc": "split", "b\r§\rc": "control", "b\x00": "control", strings.Repeat("b", maxFileSize): "larger"} {
		_, err := f.Write("", content)
		expect.Contains(t, fmt.Sprint(err), says)
	}
	expect.Equal(t, "entries", entriesOf(t, f), "a")
}

func TestTheSeedStaysAwayOnceTheLastEntryIsRemoved(t *testing.T) {
	f := seeded(t, "a", 0)
	change, err := f.Write("a", "")
	expect.NoError(t, err)
	expect.Equal(t, "the change", change, Change{Removed: "a", Path: f.Path})
	expect.Equal(t, "entries", entriesOf(t, f), "")
}

func TestWhatIsNeverWritten(t *testing.T) {
	for says, prepare := range map[string]func(File) error{
		"never writes":       func(f File) error { return os.Symlink(f.Seed, f.Path) },
		"not a regular file": func(f File) error { return syscall.Mkfifo(f.Path, 0o600) },
		"not a text file":    func(f File) error { return os.WriteFile(f.Path, []byte("abc\x00"), 0o600) },
	} {
		f := seeded(t, "a", 0)
		expect.NoError(t, os.Mkdir(filepath.Dir(f.Path), 0o700))
		expect.NoError(t, prepare(f))
		_, err := f.Write("", "b")
		expect.Contains(t, fmt.Sprint(err), says)
	}
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	f := seeded(t, "first", 0)
	var writers sync.WaitGroup
	for i := range 32 {
		writers.Go(func() {
			if _, err := f.Write("", fmt.Sprint("entry ", i)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	expect.Equal(t, "separators", strings.Count(entriesOf(t, f), "|"), 32)
}
