// Package summary makes titles and commit messages of what users and models have written.
package summary

import (
	"strings"
	"unicode"
)

// lineWidth is the most characters in a line of a commit's message.
const lineWidth = 72

// Title returns a text's first line, short enough for a commit's subject.
func Title(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(printable(text)), "\n")
	runes := []rune(strings.Join(strings.Fields(line), " "))
	if len(runes) <= lineWidth {
		return string(runes)
	}
	cut := string(runes[:lineWidth-3])
	if space := strings.LastIndexByte(cut, ' '); space > lineWidth/2 {
		cut = cut[:space]
	}
	return cut + "..."
}

// printable drops what would act on the terminal of somebody who reads the history.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, text)
}
