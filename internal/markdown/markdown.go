// Package markdown puts a stranger's text into Markdown.
package markdown

import "strings"

// Fence returns a block of code that no part of the text can end.
func Fence(language, text string) string {
	longest, run := 2, 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}
