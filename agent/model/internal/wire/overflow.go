package wire

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// mostTokens is more than any count that is meant.
const mostTokens = 1 << 30

// The ways in which services name the figures of a request that was too large.
// Each has the number as its one group, and the surest comes first.
var (
	windowPatterns = patterns(
		`n_ctx["(: ]+(\d+)`, `tokens > (\d+)`, `\+ \d+ > (\d+)`, `(\d+) maximum context length`,
		`(?:context (?:length|window|size|limit)|(?:prompt|model|allowed input) length|tokens allowed|(?:tokens?|configured) limit)(?: is| of| only|[:( ])*(\d+)`,
	)
	inputPatterns = patterns(
		`(?:n_prompt_tokens|n_keep)["(: ]+(\d+)`, `(\d+) tokens >`, `(\d+) \+ \d+ >`, `(\d+) (?:input tokens|in the messages|in your prompt)`,
		`(?:resulted in|messages have|request contains|keep the first|token count|input length|prompt \((?:total )?length) \(?(\d+)`,
		`(?:request|input|prompt contains) \(?(\d+) tokens`,
	)
	outputPatterns = patterns(`\d \+ (\d+) >`, `(\d+) (?:output tokens|in the output|(?:in|for) the completion)`, `too large: (\d+)`)
	totalPatterns  = patterns(`requested(?: about)? (\d+) tokens`, `requested: (\d+)`)

	thousands = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d),(\d\d\d)\b`) })
)

// For the many services whose wording is not known: a complaint that the input,
// and not the limit on the reply or some one field, is too large.
var (
	tooMuchInput = patterns(
		`(token|context|prompt|input|request).*(exceed|too long|too large|overflow|must be <=|length should)|too many .*tokens`,
	)
	otherLimit = patterns(`^[^+]*(max_(\w+_)?tokens|(output|completion) tokens|budget|quota|per min|tools\b|string too long|image)[^+]*$`)
)

func soundsLikeOverflow(message string) bool {
	return tooMuchInput()[0].MatchString(message) && !otherLimit()[0].MatchString(message)
}

func patterns(expressions ...string) func() []*regexp.Regexp {
	return sync.OnceValue(func() (compiled []*regexp.Regexp) {
		for _, expression := range expressions {
			compiled = append(compiled, regexp.MustCompile(expression))
		}
		return compiled
	})
}

// overflowFigures returns those that an error's body gives, or zero. The input
// does not include the room that was asked for the output.
func overflowFigures(body string) (window, input, output int) {
	text := strings.ToLower(describe(body) + " " + body)
	for range 2 { // for millions
		text = thousands().ReplaceAllString(text, "$1$2")
	}
	window, input, output = firstFigure(windowPatterns(), text), firstFigure(inputPatterns(), text), firstFigure(outputPatterns(), text)
	if input == 0 {
		input = max(firstFigure(totalPatterns(), text)-output, 0)
	}
	return window, input, output
}

func firstFigure(patterns []*regexp.Regexp, text string) int {
	const least = 512 // anything smaller counts something else, or makes no difference
	for _, pattern := range patterns {
		if match := pattern.FindStringSubmatch(text); match != nil {
			if n, err := strconv.Atoi(match[1]); err == nil && n >= least && n < mostTokens {
				return n
			}
		}
	}
	return 0
}
