package attach

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestMentionsAreFound(t *testing.T) {
	for text, want := range map[string]string{
		"mail me@example.com, or see https://example.com/a.png": "",
		"see @a.go, @a.go, and (@src/b.go).":                    "@a.go,|a.go @src/b.go).|src/b.go",
		`@my\ notes.txt and @"your notes.txt"`:                  "@my notes.txt @your notes.txt",
		`he said "read @a first" and it's @b's`:                 "@a @b's|b",
		"@a.go:10-12 @b.go#L3":                                  "@a.go:10-12|a.go(10+3) @b.go#L3|b.go(3+0)",
		`/tmp/a\ b.PNG, '/tmp/it'\''s.jpg' "~/c d.webp"`:        "/tmp/a b.PNG /tmp/it's.jpg ~/c d.webp",
		"/tmp/at\\ 9\u202fPM.png file:///tmp/a%20b.png":         "/tmp/at 9\u202fPM.png file:///tmp/a%20b.png",
		"a lone @ and `@code` and a \\":                         "",
	} {
		var words []string
		for _, m := range findMentions(text) {
			var readings []string
			for _, r := range m.readings {
				if r.first > 0 {
					r.path += fmt.Sprintf("(%d+%d)", r.first, r.count)
				}
				readings = append(readings, r.path)
			}
			words = append(words, map[bool]string{true: "@"}[m.marked]+strings.Join(readings, "|"))
		}
		expect.Equal(t, text, strings.Join(words, " "), want)
	}
	expect.Equal(t, "an address", onHost("file:///tmp/a%20b.png", "/work"), "/tmp/a b.png")
}

func TestNoLinkLeadsOutOfAGuardedFolder(t *testing.T) {
	outside, checkout := t.TempDir(), t.TempDir()
	const gif = "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"
	expect.NoError(t, os.WriteFile(filepath.Join(outside, "private.gif"), []byte(gif), 0o600))
	expect.NoError(t, os.Symlink(outside, filepath.Join(checkout, "planted")))
	expect.NoError(t, os.Symlink(checkout, filepath.Join(outside, "alias")))
	for path, readable := range map[string]bool{
		outside + "/private.gif":               true,
		checkout + "/planted/private.gif":      false,
		outside + "/alias/planted/private.gif": false,
	} {
		_, err := readHostPicture(t.Context(), path, checkout)
		expect.Equal(t, fmt.Sprint(path, " is read: ", err), err == nil, readable)
	}
}

func TestAFoldedPathIsSeenOnlyAmongPaths(t *testing.T) {
	picture := findMentions("/tmp/a.png")[0]
	var seen Seen
	for _, c := range []struct {
		shown, paste string
		want         bool
	}{
		{"see /tmp/a.png", "a log with /tmp/a.png", true},
		{"see", "a log with /tmp/a.png", false},
		{"see", "'/tmp/b c.txt' /tmp/d\\ e.png\n/tmp/a.png ", true},
		{"see", "/tmp/b.png\nand\n@/tmp/a.png", false},
	} {
		seen.Note(c.shown, []string{c.paste})
		expect.Equal(t, c.shown+" with "+c.paste, seen.has(picture), c.want)
	}
}
