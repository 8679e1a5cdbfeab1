package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// inert makes control characters and changes of writing direction visible, so
// that text from a model, a command or a file cannot act on the terminal.
func inert(text string) string {
	return escapeActive(strings.ReplaceAll(text, "\r\n", "\n"), "<U+%04X>")
}

func escapeActive(text, format string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, format, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine returns inert text on one line, in at most so many columns.
func oneLine(text string, columns int) string {
	return cutTo(strings.NewReplacer("\n", " ⏎ ", "\t", " ").Replace(inert(strings.TrimSpace(text))), columns)
}

func cutTo(text string, columns int) string {
	used, fits := 0, 0
	for i, r := range text {
		if used <= columns-3 {
			fits = i
		}
		if used += columnsOf(r); used > columns {
			return text[:fits] + "..."
		}
	}
	return text
}

func columnsOf(r rune) int {
	if r >= 0x1100 {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			return 2
		}
	}
	return 1
}

// inertWriter is inert for a command's output on its way to a terminal.
type inertWriter struct {
	to      io.Writer
	partial []byte // the beginning of a character
}

func (w *inertWriter) Write(p []byte) (int, error) {
	data := append(w.partial, p...) //nolint:gocritic // partial is replaced below
	whole := len(data)
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				whole = i
			}
			break
		}
	}
	// A carriage return stays, for progress bars: it cannot leave its line.
	parts := strings.Split(string(data[:whole]), "\r")
	for i, part := range parts {
		parts[i] = inert(part)
	}
	w.partial = bytes.Clone(data[whole:])
	_, err := io.WriteString(w.to, strings.Join(parts, "\r"))
	return len(p), err
}
