package hosted

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
)

// newFolder returns a folder with files, given as names and contents in turn. A content that begins with "->" is a link's target.
func newFolder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		name := filepath.Join(dir, pair[0])
		expect.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, isLink := strings.CutPrefix(pair[1], "->"); isLink {
			expect.NoError(t, os.Symlink(target, name))
		} else {
			expect.NoError(t, os.WriteFile(name, []byte(pair[1]), 0o644))
		}
	}
	return dir
}

func newPersonalFiles() *personalFiles {
	return &personalFiles{mask: strings.NewReplacer("hunter2", "[masked]").Replace, files: map[string]homeFile{}}
}

func TestPersonalFilesComeWithoutCredentials(t *testing.T) {
	dir := newFolder(t,
		"auth.json", "the log-in",
		"dotfiles/notes.md", "notes",
		"dotfiles/linked/SKILL.md", "a skill",
		"skills/own/SKILL.md", "the password is hunter2",
		"skills/own/run.sh", "true",
		"skills/own/.env", "A=1",
		"skills/own/credentials.json", "{}",
		"skills/own/node_modules/a.js", "",
		"skills/own/notes.md", "->../../dotfiles/notes.md",
		"skills/own/disguised.md", "->../../auth.json",
		"skills/linked", "->../dotfiles/linked",
		"skills/everything", "->..",
		"skills/dangling.md", "->nowhere.md")
	expect.NoError(t, os.Chmod(dir+"/skills/own/run.sh", 0o755))
	found := newPersonalFiles()
	expect.NoError(t, found.add(dir+"/skills", "s"))
	expect.Equal(t, "the files", fmt.Sprint(slices.Sorted(maps.Keys(found.files))), "[s/linked/SKILL.md s/own/SKILL.md s/own/notes.md s/own/run.sh]")
	expect.Equal(t, "a file with a secret", string(found.files["s/own/SKILL.md"].content), "the password is [masked]")
	expect.Equal(t, "a script is executable", found.files["s/own/run.sh"].executable, true)
}

func TestPersonalFilesAreBounded(t *testing.T) {
	loops := newFolder(t, "SKILL.md", "", "a", "->.", "b", "->.")
	large := newFolder(t, "large.md", "")
	expect.NoError(t, os.Truncate(large+"/large.md", maxPersonalBytes+1))
	for _, dir := range []string{loops, large} {
		if err := newPersonalFiles().add(dir, "s"); !errors.Is(err, errTooMuchPersonal) {
			t.Errorf("got %v, want %v", err, errTooMuchPersonal)
		}
	}
}

func TestARecapKeepsTheFirstAndTheLastMessages(t *testing.T) {
	expect.Equal(t, "the recap of nothing", recap(nil), "")
	var messages []model.Message
	for i := range 100 {
		messages = append(messages, model.Message{Role: model.User, Text: fmt.Sprintf("number %d %s end", i, strings.Repeat("語", maxRecapped))})
	}
	text := recap(messages)
	expect.Contains(t, text, "number 0 ", "(98 messages are left out)\n<user>\nnumber 99 ")
	expect.Lacks(t, text, " end")
	expect.Equal(t, "within the bound", len(text) <= maxRecap, true)
}

func TestVariablesMayHaveSpaces(t *testing.T) {
	expander := newExpander(map[string]string{"token": "a"})
	expect.Equal(t, "the text", expander.Replace("{{token}} {{ token }} {{token|json}} {{ token | json }} {{other}}"), `a a "a" "a" {{other}}`)
}

// mirrored copies one folder to another, and returns the names and contents that the second then has.
func mirrored(t *testing.T, m mirror, from, to string) (files string, err error) {
	t.Helper()
	options := change.Options{Hash: change.SHA256}
	err = m.copy(t.Context(), change.Open(from, options), change.Open(to, options))
	entries, readErr := os.ReadDir(to)
	expect.NoError(t, readErr)
	for _, entry := range entries {
		content, readErr := os.ReadFile(filepath.Join(to, entry.Name()))
		expect.NoError(t, readErr)
		files += fmt.Sprintf("%s=%s ", entry.Name(), content)
	}
	return files, err
}

func TestAMirrorMovesOnlyPlainFilesThatDiffer(t *testing.T) {
	from := newFolder(t, "changed", "22", "link", "->same", "new", "3", "same", "too large to move")
	to := newFolder(t, "changed", "1", "same", "too large to move", "stale", "4")
	files, err := mirrored(t, mirror{maxFiles: 4, maxBytes: 3}, from, to)
	expect.NoError(t, err)
	expect.Equal(t, "the copy", files, "changed=22 new=3 same=too large to move ")
}

func TestAMirrorPastItsBoundsCutsNoFile(t *testing.T) {
	from := newFolder(t, "a", "newer", "b", "newer")
	for m, want := range map[mirror]string{{maxFiles: 1, maxBytes: 100}: "a=old b=old ", {maxFiles: 2, maxBytes: 7}: "a=newer b=old "} {
		files, err := mirrored(t, m, from, newFolder(t, "a", "old", "b", "old"))
		expect.Contains(t, fmt.Sprint(err), "over ")
		expect.Equal(t, "the copy", files, want)
	}
}
