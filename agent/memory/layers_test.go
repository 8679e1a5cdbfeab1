package memory

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// views returns a memory as an unattended and an attended session of one repository have it, and as another repository has it.
func views(t *testing.T, shared string, limit int) (unattended, attended, other File) {
	other = seeded(t, shared, limit)
	attended = other
	attended.Local = filepath.Join(t.TempDir(), "repository", "MEMORY.md")
	unattended = attended
	unattended.LocalOnly = true
	return unattended, attended, other
}

func mustWrite(t *testing.T, f File, old, content string) Change {
	t.Helper()
	change, err := f.Write(old, content)
	expect.NoError(t, err)
	return change
}

func TestLocalWritesChangeNothingShared(t *testing.T) {
	unattended, attended, other := views(t, "tabs\n§\ntea\n§\nvim", 0)
	expect.Equal(t, "the file", mustWrite(t, unattended, "tea", "coffee").Path, unattended.Local)
	mustWrite(t, unattended, "vim", "")
	mustWrite(t, unattended, "", "slow tests")
	expect.Equal(t, "adding what is shared", mustWrite(t, unattended, "", "tabs").Added, "")
	expect.Equal(t, "here", entriesOf(t, attended), "tabs|coffee|slow tests")
	expect.Equal(t, "elsewhere", entriesOf(t, other), "tabs|tea|vim")

	expect.Equal(t, "an edit of a local entry is local", mustWrite(t, attended, "slow", "fast tests").Local, true)
	expect.Equal(t, "adding it shares it", mustWrite(t, attended, "", "coffee").Local, false)
	mustWrite(t, attended, "", "vim")
	mustWrite(t, attended, "tabs", "spaces")
	expect.Equal(t, "here", entriesOf(t, attended), "spaces|vim|coffee|fast tests")
	expect.Equal(t, "elsewhere", entriesOf(t, other), "spaces|tea|vim|coffee")
}

func TestTheLimitCountsSharedAndLocalEntries(t *testing.T) {
	unattended, attended, _ := views(t, "0123456789", 15)
	_, err := unattended.Write("", "abc")
	expect.Contains(t, fmt.Sprint(err), "16 characters, and the limit is 15")
	mustWrite(t, unattended, "012", "abc")
	_, err = attended.Write("", "def") // there is room here, and none where nothing is hidden
	expect.Contains(t, fmt.Sprint(err), "16 characters, and the limit is 15")
}

func TestAWriteKeepsEveryOtherByte(t *testing.T) {
	const start = "\ufeff caf\xe9 \r\n§\r\n\r\ntea\r\n § \r\nvim\r\n"
	for _, c := range []struct{ old, content, want string }{
		{"", "new", start + "§\r\nnew\r\n"},
		{"tea", "thé", "\ufeff caf\xe9 \r\n§\r\n\r\nthé\r\n § \r\nvim\r\n"},
		{"tea", "", "\ufeff caf\xe9 \r\n§\r\n\r\nvim\r\n"},
		{"vim", "", "\ufeff caf\xe9 \r\n§\r\n\r\ntea\r\n"},
	} {
		f := seeded(t, start, 0)
		mustWrite(t, f, c.old, c.content)
		got, err := os.ReadFile(f.Path)
		expect.NoError(t, err)
		expect.Equal(t, "the file", string(got), c.want)
		expect.Contains(t, fmt.Sprint(f.CheckUTF8()), f.Path+":1: it has a byte that is not UTF-8")
	}
}

func TestEveryCopyOfAnEntryIsRemoved(t *testing.T) {
	f := seeded(t, "a\n§\nx\n§\nx\n§\nb\n§\nx\n§\nx", 0)
	mustWrite(t, f, "x", "")
	got, err := os.ReadFile(f.Path)
	expect.NoError(t, err)
	expect.Equal(t, "the file", string(got), "a\n§\nb")
}
