package display_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/ui/display"
)

func TestTextIsMeasuredInColumns(t *testing.T) {
	for text, want := range map[string]int{"abc": 3, "日本": 4, "e\u0301": 1, "\x1b[1mab\x1b[0m": 2, "a\tb": 9} {
		expect.Equal(t, text, display.Width(text), want)
	}
	expect.Equal(t, "one line", display.OneLine("日本\n語のテキスト", 12), "日本 ⏎ 語...")
}

func TestAnInertWriterWaitsForWholeCharacters(t *testing.T) {
	var out strings.Builder
	writer := &display.InertWriter{To: &out}
	for _, b := range []byte("é\r\u202e\x1b[2J") {
		_, err := writer.Write([]byte{b})
		expect.NoError(t, err)
	}
	expect.Equal(t, "the output", out.String(), "é\r<U+202E><U+001B>[2J")
}
