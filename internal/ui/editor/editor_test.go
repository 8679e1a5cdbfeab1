package editor

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/ui/display"
)

const up, down, left = "\x1b[A", "\x1b[B", "\x1b[D"

// typing returns an editor after some input, which arrives a byte at a time, and the texts that were finished.
func typing(input string) (e *Editor, finished []string) {
	e = &Editor{History: []string{"first try", "second\nline", "third try"}, Commands: []string{"/merge", "/model", "/new"}}
	var decoder Decoder
	for _, b := range []byte(input) {
		for _, key := range decoder.Feed([]byte{b}) {
			if e.Press(key) {
				finished = append(finished, e.Take())
			}
		}
	}
	return e, finished
}

func TestEditing(t *testing.T) {
	for input, want := range map[string]string{
		"ac" + left + "b":                      "abc",
		"one two\x17\x01\x19 ":                 "two one ",
		"one two\x1bb\x0b":                     "one ",
		"日本e\u0301\x7f":                        "日本",
		"a👩\u200d👧🇩🇪\x7f\x7fb":                 "ab",
		"日本語\\\rabcd" + up + "X":               "日本X語\nabcd",
		"ab\x01\x1b[3~\x04":                    "",
		"a\\\rb\x1b\rc":                        "a\nb\nc",
		"ab\\\rc" + up + "X":                   "aXb\nc",
		"draft" + up + up + down + down:        "draft",
		up + up + up + up + up + up:            "first try",
		"TRY\x12\x12":                          "first try",
		"/n\t":                                 "/new ",
		"/\t":                                  "/",
		"/m\te\t":                              "/merge ",
		"\x1b[15~\x1bOP\x1b[<0;1;1Ma":          "a",
		pasteStart + "a\r\nb\r\x03" + pasteEnd: "a\nb\n\x03",
	} {
		e, finished := typing(input + "\r")
		expect.Equal(t, "after "+input, strings.Join(finished, "|")+e.Text(), want)
	}
}

func TestALoneEscapeSwallowsNothing(t *testing.T) {
	var decoder Decoder
	decoder.Feed([]byte("\x1b"))
	decoder.Pause()
	expect.Equal(t, "the next key", decoder.Feed([]byte("b"))[0], Key{Text: "b"})
}

func TestTheCursorIsBehindAnEmoji(t *testing.T) {
	e, _ := typing("👩\u200d👧❤\ufe0f")
	expect.Equal(t, "the column", e.View("> ", 80, 1).Column, 6)
}

func TestTheViewFitsAndIsInert(t *testing.T) {
	pieces := []string{"a", "word ", "日", "e\u0301", "\x1b\r", up, down, left, "\x01", "\x17", "\x7f", "\x19", "\u202e", "\u200d", "👧", pasteStart + "\x1b[2J\t\u202e\n" + pasteEnd}
	rapid.Check(t, func(t *rapid.T) {
		e, _ := typing(strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "keys"), ""))
		columns, most := rapid.IntRange(20, 40).Draw(t, "columns"), rapid.IntRange(1, 5).Draw(t, "rows")
		v := e.View("> ", columns, most)
		if len(v.Rows) > most || v.Row < 0 || v.Row >= len(v.Rows) || v.Column > display.Width(v.Rows[v.Row]) {
			t.Fatalf("the cursor is outside %+v", v)
		}
		for _, row := range v.Rows {
			if display.Width(row) >= columns || strings.ContainsAny(row, "\x1b\n\t\u202e") {
				t.Fatalf("the row %q does not fit %d columns, or acts", row, columns)
			}
		}
	})
}
