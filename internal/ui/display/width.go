package display

import (
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const (
	tabStop = 8
	// maxGlyphLength is more characters than any real glyph has. A longer run of
	// accents counts as several glyphs, so that measuring it takes linear time.
	maxGlyphLength = 16
)

// Width returns the number of columns that a row takes on a terminal.
// Colour codes take no columns, and a tab goes to the next tab stop.
func Width(row string) (columns int) {
	// Terminals draw a keycap emoji wide, and do not narrow an emoji that asks for the text style. uniseg assumes the opposite.
	const keycap, textStyle = "\ufe0f\u20e3", "\ufe0e"
	for i, part := range strings.Split(withoutColour(row), "\t") {
		if i > 0 {
			columns += tabStop - columns%tabStop
		}
		columns += uniseg.StringWidth(strings.ReplaceAll(part, textStyle, "")) + strings.Count(part, keycap)
	}
	return columns
}

func withoutColour(row string) string {
	parts := strings.Split(row, "\x1b[")
	for i, part := range parts[1:] {
		parts[i+1] = strings.TrimPrefix(strings.TrimLeft(part, "0123456789;:"), "m")
	}
	return strings.Join(parts, "")
}

// GlyphLength returns how many of the text's first characters a terminal draws as
// one glyph, such as a letter with its accents.
func GlyphLength(text []rune) int {
	glyph, _, _, _ := uniseg.FirstGraphemeClusterInString(string(text[:min(len(text), maxGlyphLength)]), -1)
	return utf8.RuneCountInString(glyph)
}

// Cut shortens a text that is wider than the given number of columns, and ends it with "...".
func Cut(text string, columns int) string {
	used, fits := 0, 0
	for i, r := range text {
		if used <= columns-3 {
			fits = i
		}
		used += columnsAlone(r)
		if used > columns {
			return text[:fits] + "..."
		}
	}
	return text
}

// Wrap breaks a line into rows of at most the given number of columns. It drops nothing, not even spaces.
func Wrap(line string, columns int) (rows []string) {
	start, used := 0, 0
	for i, r := range line {
		if used+columnsAlone(r) > columns {
			rows = append(rows, line[start:i])
			start, used = i, 0
		}
		used += columnsAlone(r)
	}
	return append(rows, line[start:])
}

// columnsAlone returns the columns of a character on a terminal that joins no characters.
// Text that is cut by this measure fits on every terminal, and its length is bounded too.
func columnsAlone(r rune) int { return max(1, uniseg.StringWidth(string(r))) }
