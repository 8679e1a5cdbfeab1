package wire

import (
	"strings"
	"unicode/utf8"
)

// ValidText replaces each invalid byte as storing the text in JSON would, so
// that a message is encoded alike before and after it was stored.
func ValidText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

// Blank reports whether text is nothing but white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// NonBlank returns content that no provider refuses as empty.
func NonBlank(text string) string {
	if Blank(text) {
		return "(empty)"
	}
	return ValidText(text)
}

// identifier fits text to the letters that all formats allow in names and ids.
func identifier(text string, longest int) string {
	text = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, text)
	return text[:min(len(text), longest)]
}
