package editor

import (
	"fmt"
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
	e.Paths = NewPaths([]string{"README.md", "docs/read me.txt", "src/app/main.go", "src/app/map.go", "src/lib.go", "odd\x1b[2J"})
	var decoder Decoder
	for _, b := range []byte(input) {
		for _, key := range decoder.Feed([]byte{b}) {
			if e.Press(key) {
				e.Remember()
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
	expect.Equal(t, "the key after a pause", decoder.Pause()[0], Key{Name: "esc"})
	expect.Equal(t, "the next key", decoder.Feed([]byte("b"))[0], Key{Text: "b"})
}

func TestTheCursorIsBehindAnEmoji(t *testing.T) {
	e, _ := typing("👩\u200d👧❤\ufe0f")
	expect.Equal(t, "the column", e.View("> ", 80, 1).Column, 6)
}

func TestTheViewFitsAndIsInert(t *testing.T) {
	pieces := []string{"a", "word ", "日", "e\u0301", "\x1b\r", up, down, left, "\x01", "\x17", "\x7f", "\x19", "\u202e", "\u200d", "👧", longPaste, "@", "\t", pasteStart + "\x1b[2J\t\u202e\n" + pasteEnd}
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

func TestEscIsToldFromOtherKeys(t *testing.T) {
	const status = "\x1b[0n"
	for input, want := range map[string]string{
		"\x1b" + status:          "esc",
		"\x1b\x1b" + status:      "esc esc",
		up + status:              "up",
		"\x1bb" + status:         "word-left",
		"\x1bx" + status:         "",
		"\x1b" + left + status:   "word-left",
		"\x1b[27u":               "esc",
		"\x1b\r" + status + "\t": "newline tab",
	} {
		var decoder Decoder
		var names []string
		for _, b := range []byte(input) {
			for _, key := range decoder.Feed([]byte{b}) {
				names = append(names, key.Name+key.Text)
			}
		}
		expect.Equal(t, fmt.Sprintf("the keys of %q", input), strings.Join(names, " "), want)
		expect.Equal(t, "undecided at the end", decoder.Undecided(), false)
	}
}

func TestPathsAreCompleted(t *testing.T) {
	for input, want := range map[string]string{
		"see @R\t":                       "see @README.md ",
		"@s\t":                           "@src/",
		"@s\ta\t\t":                      "@src/app/ma",
		"@src/app/ma\t":                  "@src/app/main.go",
		"@src/app/ma\t\t":                "@src/app/map.go",
		"@src/app/ma\t\t\t":              "@src/app/main.go",
		"@d\t\t":                         `@docs/read\ me.txt `,
		`@docs/read\ m` + "\t":           `@docs/read\ me.txt `,
		`@"docs/read m` + "\t":           `@docs/read\ me.txt `,
		"(@LIB\t":                        "(@src/lib.go ",
		"@R and" + "\x1bb" + left + "\t": "@README.md  and",
		"me@R\t":                         "me@R",
		"@R \t":                          "@R ",
		"@odd\t":                         "@odd",
	} {
		e, _ := typing(input)
		expect.Equal(t, fmt.Sprintf("after %q", input), e.Text(), want)
	}
}

func BenchmarkCompletionAmong100000Files(b *testing.B) {
	var names []string
	for i := range 100_000 {
		names = append(names, fmt.Sprintf("services/part%d/internal/File%d.go", i%500, i))
	}
	paths := NewPaths(names)
	for b.Loop() {
		for _, typed := range []string{"", "services/", "file", "file999"} {
			paths.matching(typed)
		}
	}
}

const (
	pastedLines = "1\n2\n3\n4\n5\n6\\"
	longPaste   = pasteStart + pastedLines + pasteEnd
)

func TestALongPasteIsOneUnit(t *testing.T) {
	for input, want := range map[string][2]string{
		"see " + longPaste + "!":               {"see [pasted 6 lines]!", "see " + pastedLines + "!"},
		"a" + longPaste + "\x7fb":              {"ab", "ab"},
		longPaste + left + "a":                 {"a[pasted 6 lines]", "a" + pastedLines},
		"a" + longPaste + "\u0301\x7f":         {"a[pasted 6 lines]", "a" + pastedLines},
		longPaste + "\x15x\x19":                {"x[pasted 6 lines]", "x" + pastedLines},
		longPaste + "\t":                       {pastedLines, pastedLines},
		longPaste + up + down:                  {"[pasted 6 lines]", pastedLines},
		"see " + longPaste + "\r" + up:         {"see [pasted 6 lines]", "see " + pastedLines},
		pasteStart + "short\npaste" + pasteEnd: {"short\npaste", "short\npaste"},
	} {
		e, _ := typing(input)
		expect.Equal(t, fmt.Sprintf("after %q", input), [2]string{e.Folded(), e.Text()}, want)
	}
}

func TestALongTextFromAnEarlierChatComesBackFolded(t *testing.T) {
	e := &Editor{History: []string{"explain\n" + pastedLines, strings.Repeat("x", 900)}}
	e.Press(Key{Name: "up"})
	expect.Equal(t, "one long line", e.Folded(), "[pasted 900 characters]")
	e.Press(Key{Name: "up"})
	expect.Equal(t, "many lines", e.Folded(), "explain\n[pasted 6 lines]")
	expect.Equal(t, "the text", e.Text(), e.History[0])
}

func TestARecalledTextHidesNoLineOfAShellCommand(t *testing.T) {
	for text, want := range map[string]string{
		"!echo first\n" + pastedLines:       "[pasted 7 lines]",
		" !echo first\n2\n3\n4\n5\n6":       "[pasted 6 lines]",
		"!echo first\necho second":          "!echo first\necho second",
		"/plan " + strings.Repeat("x", 900): "/plan [pasted 900 characters]",
	} {
		e := &Editor{History: []string{text}, Commands: []string{"/plan"}}
		e.Press(Key{Name: "up"})
		expect.Equal(t, "what is shown", e.Folded(), want)
		expect.Equal(t, "the text", e.Text(), text)
	}
}
