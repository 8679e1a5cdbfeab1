package userfile

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/dev/expect"
)

func TestEscapingLosesNoByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		if HasEscaped(text) {
			t.Skip("it has a noncharacter of its own")
		}
		escaped := EscapeInvalid(text)
		if !utf8.ValidString(escaped) || UnescapeInvalid(escaped) != text || HasEscaped(escaped) == utf8.ValidString(text) {
			t.Fatalf("%q is escaped as %q", text, escaped)
		}
	})
}

func TestRewriteChangesOnlyTheEdit(t *testing.T) {
	for original, want := range map[string]string{
		"# \xe9\nold\n":                 "# \xe9\nn\nw\n",
		"\ufeff# \xe9\r\nold\r\nz":      "\ufeff# \xe9\r\nn\r\nw\r\nz",
		"a\r\nb\nold\r\nc\nd\r":         "a\r\nb\nn\r\nw\r\nc\nd\r",
		"\xff\xfeo\x00l\x00d\x00":       "\xff\xfen\x00\n\x00w\x00",
		"\xfe\xff\x00o\x00l\x00d\x00\r": "\xfe\xff\x00n\x00\r\x00w\x00\r",
	} {
		text, _ := Text([]byte(original))
		got, err := Rewrite([]byte(original), strings.Replace(text, "old", "n\nw", 1))
		expect.NoError(t, err)
		expect.Equal(t, "the file", string(got), want)
	}
}
