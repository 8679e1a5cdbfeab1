// Package display prepares text for a person to read. It makes text from a model,
// a command or a file harmless, and it measures and cuts text in terminal columns.
package display

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Inert spells out control characters and changes of writing direction, so that
// the text cannot act on a terminal. Newlines and tabs stay.
func Inert(text string) string {
	return spellOut(strings.ReplaceAll(text, "\r\n", "\n"), "<U+%04X>", isActive)
}

// InertJSON escapes the characters that JSON allows but that act on a terminal. The encoded value stays the same.
func InertJSON(encoded string) string { return spellOut(encoded, `\u%04x`, isActive) }

func isActive(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// spellOut replaces the chosen characters with their numbers, in a format.
func spellOut(text, format string, chosen func(rune) bool) string {
	var out strings.Builder
	for _, r := range text {
		if chosen(r) {
			fmt.Fprintf(&out, format, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Exact spells out every character that is invisible, or that only looks like a space.
// It is for text that a person approves.
func Exact(text string) string {
	return spellOut(strings.ReplaceAll(text, "\t", "<TAB>"), "<U+%04X>", func(r rune) bool {
		return !unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	})
}

// OneLine returns the text inert and on one line, cut to the given number of columns.
func OneLine(text string, columns int) string {
	return Cut(strings.NewReplacer("\n", " ⏎ ", "\t", " ").Replace(Inert(strings.TrimSpace(text))), columns)
}

// WholeRunes returns the text without a last character whose bytes have not all arrived.
func WholeRunes(text string) string {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRuneInString(text[i:]) {
			return text[:i]
		}
	}
	return text
}

// An InertWriter makes a command's output inert on its way to a terminal.
type InertWriter struct {
	To io.Writer
	// partial is the beginning of a character that the next write completes.
	partial string
}

// Write lets carriage returns through, because progress bars need them and they cannot leave their line.
func (w *InertWriter) Write(p []byte) (int, error) {
	text := w.partial + string(p)
	whole := WholeRunes(text)
	w.partial = text[len(whole):]
	parts := strings.Split(whole, "\r")
	for i, part := range parts {
		parts[i] = Inert(part)
	}
	_, err := io.WriteString(w.To, strings.Join(parts, "\r"))
	return len(p), err
}
