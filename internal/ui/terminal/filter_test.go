package terminal

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/berth/berth/internal/dev/expect"
)

func filtered(text string, piece int) string {
	var out strings.Builder
	filter := &escapeFilter{to: &out}
	for chunk := range slices.Chunk([]byte(text), piece) {
		_, _ = filter.Write(chunk) // into memory
	}
	return out.String()
}

const drawing = "\x1b[1;31mé日本\x1b[0m\x1b[?1049h\x1b[2J\x1b(B\x1b7\x1b[2 q\x1b[6n\a\b\t\r\n"

var filterCases = map[string]string{
	drawing:                                     drawing,
	"a\x1b]52;c;aGk=\ab":                        "ab",
	"a\x1b]0;title\x1b\\b":                      "ab",
	"a\x1bPtmux;\x1b\x1b]52;c;aGk=\a\x1b\\b":    "ab",
	"a\x1b_Gf=1\x1b\\\x1bkname\x1b\\b":          "ab",
	"a\x1b[21t\x1b[5i\x1b%@\x05\u009d\x9d\xffb": "ab",
	"a\x1b\x00]b":                               "a\x00]b",
	"a\x1b\x1b[21t]b":                           "a]b",
	"a\x1b]stray\nb":                            "a\nb",
	"\x1b[" + strings.Repeat("1", 256) + "m":    "11m",
}

func TestEscapeFilter(t *testing.T) {
	for text, want := range filterCases {
		expect.Equal(t, "whole", filtered(text, len(text)), want)
		expect.Equal(t, "byte by byte", filtered(text, 1), want)
	}
}

func FuzzEscapeFilter(f *testing.F) {
	for text := range filterCases {
		f.Add(text, byte(2))
	}
	allowed := regexp.MustCompile(`\x1b(\[[ -?]*[@-hj-su-~]|[()#]?[^\x00-/\[\]PX^_k])`)
	f.Fuzz(func(t *testing.T, text string, piece byte) {
		out := filtered(text, int(piece)+1)
		expect.Equal(t, "in pieces", out, filtered(text, len(text)+1))
		if !utf8.ValidString(out) || strings.ContainsAny(allowed.ReplaceAllString(out, ""), "\x1b\u0090\u009b\u009d") {
			t.Errorf("%q became %q", text, out)
		}
	})
}
