package wire

import (
	"regexp"
	"strings"
	"sync"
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

var notInIdentifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^A-Za-z0-9-]`) })

// identifier fits text to the letters that all formats allow in names and ids.
func identifier(text string, longest int) string {
	text = notInIdentifier().ReplaceAllString(text, "_")
	return text[:min(len(text), longest)]
}
