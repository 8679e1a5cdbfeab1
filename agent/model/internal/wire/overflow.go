package wire

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// The ways in which services name the window, and the size of a request that
// was too large for it. Each has the number as its one group.
var (
	windowPatterns = patterns(
		`tokens > (\d+)`, `\+ \d+ > (\d+)`, `"n_ctx": ?(\d+)`,
		`(?:context (?:length|window|size|limit)|prompt length|tokens allowed|tokens? limit)(?: is| of| only|[:( ])*(\d+)`,
	)
	sizePatterns = patterns(
		`(\d+) tokens >`, `(\d+) \+ \d+ >`, `"n_prompt_tokens": ?(\d+)`, `(\d+) (?:input tokens|in the messages)`,
		`(?:resulted in|messages have|request contains|requested(?: about)?|token count|request) \(?(\d+)`,
	)
	thousands = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d),(\d\d\d)\b`) })
)

func patterns(expressions ...string) func() []*regexp.Regexp {
	return sync.OnceValue(func() (compiled []*regexp.Regexp) {
		for _, expression := range expressions {
			compiled = append(compiled, regexp.MustCompile(expression))
		}
		return compiled
	})
}

// overflowFigures returns those that an error's body gives, or zero.
func overflowFigures(body string) (window, tokens int) {
	text := strings.ToLower(describe(body) + " " + body)
	for range 2 { // for millions
		text = thousands().ReplaceAllString(text, "$1$2")
	}
	return firstFigure(windowPatterns(), text), firstFigure(sizePatterns(), text)
}

func firstFigure(patterns []*regexp.Regexp, text string) int {
	const least = 512 // anything smaller counts something else
	for _, pattern := range patterns {
		if match := pattern.FindStringSubmatch(text); match != nil {
			if n, err := strconv.Atoi(match[1]); err == nil && n >= least && n < 1<<30 {
				return n
			}
		}
	}
	return 0
}
