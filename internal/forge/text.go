package forge

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/berth/berth/internal/markdown"
)

// These comments enclose Berth's part of a pull request's body.
const (
	sectionBegin = "<!-- berth: begin -->"
	sectionEnd   = "<!-- berth: end -->"
)

// withSection returns a body with new text in Berth's part. A body without such a part gets it at the end.
func withSection(body, text string) string {
	section := sectionBegin + "\n\n" + strings.TrimSpace(text) + "\n\n" + sectionEnd
	before, rest, _ := strings.Cut(body, sectionBegin)
	if _, after, found := strings.Cut(rest, sectionEnd); found {
		return before + section + after
	}
	if strings.TrimSpace(body) == "" {
		return section
	}
	// A beginning that has lost its end would otherwise pair with the new end, and take the text between along.
	return strings.ReplaceAll(body, sectionBegin, "") + "\n\n" + section
}

// Quote returns Markdown that shows at most limit bytes of a text as they are. No mention, reference, image or HTML in the text takes effect.
func Quote(text string, limit int) string {
	text = wrap(defuse(strings.TrimSpace(text)))
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + " [...]"
	}
	// A fence ends only at a run of backticks that is as long as itself. Breaking the longest runs keeps the fence short.
	const longestRun = 8
	run := strings.Repeat("`", longestRun)
	text = strings.ReplaceAll(text, run, run+joiner)
	return markdown.Fence("text", text)
}

// joiner is the word joiner, which takes no room.
const joiner = "\u2060"

// live matches a mention, a reference to an issue, or a comment like Berth's own. Its groups are the parts before and after the place to break it.
var live = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(\B@)([\w-])|([#!]|\bGH-|/(?:issues|pulls?)/)(\d)|(<!)(-- berth)`)
})

// defuse drops control characters, and breaks mentions and references with a joiner.
// A code block is not enough for those: a title has none, bots read the raw text, and a squash makes a commit's message of it.
func defuse(text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, text)
	for live().MatchString(text) { // two matches can overlap
		text = live().ReplaceAllString(text, "${1}${3}${5}"+joiner+"${2}${4}${6}")
	}
	return text
}

// wrap breaks long lines at their spaces, since a forge does not wrap the lines of a code block.
func wrap(text string) string {
	const columns = 100
	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		used := 0
		for i, word := range strings.Split(line, " ") {
			width := utf8.RuneCountInString(word)
			if i > 0 && used+width >= columns {
				wrapped.WriteByte('\n')
				used = 0
			} else if i > 0 {
				wrapped.WriteByte(' ')
				used++
			}
			wrapped.WriteString(word)
			used += width
		}
	}
	return wrapped.String()
}
