// Package summary makes titles and commit messages of what users and models have written.
package summary

import (
	"strings"
	"unicode"
)

// Title returns a text's first line, short enough for a commit's subject.
func Title(text string) string {
	const most = 72
	line, _, _ := strings.Cut(strings.TrimSpace(printable(text)), "\n")
	runes := []rune(strings.Join(strings.Fields(line), " "))
	if len(runes) <= most {
		return string(runes)
	}
	cut := string(runes[:most-3])
	if space := strings.LastIndexByte(cut, ' '); space > most/2 {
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

// CommitMessage makes a message from the task and the answer, with no call to a model.
func CommitMessage(id, task, answer string) string {
	const most = 4000
	parts := []string{Title(task)}
	for _, text := range []string{task, answer} {
		text = strings.TrimSpace(printable(text))
		if len(text) > most {
			text = strings.ToValidUTF8(text[:most], "") + " [...]"
		}
		if text != "" && text != parts[0] {
			parts = append(parts, text)
		}
	}
	return strings.Join(append(parts, "Berth-Session: "+id), "\n\n")
}
