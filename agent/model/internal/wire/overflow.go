package wire

import (
	"regexp"
	"strconv"
	"strings"
)

// mostTokens is more than any count that is meant.
const mostTokens = 1 << 30

// The ways in which services name the figures of a request that was too large.
// Each has the number as its one group, and the surest comes first.
// They are compiled where they are used, which is only after a request has failed.
var (
	windowPatterns = []string{
		`n_ctx["(: ]+(\d+)`, `tokens > (\d+)`, `\+ \d+ > (\d+)`, `(\d+) maximum context length`,
		`(?:context (?:length|window|size|limit)|(?:prompt|model|allowed input) length|tokens allowed|(?:tokens?|configured) limit)(?: is| of| only|[:( ])*(\d+)`,
	}
	inputPatterns = []string{
		`(?:n_prompt_tokens|n_keep)["(: ]+(\d+)`, `(\d+) tokens >`, `(\d+) \+ \d+ >`, `(\d+) (?:input tokens|in the messages|in your prompt)`,
		`(?:resulted in|messages have|request contains|keep the first|token count|input length|prompt \((?:total )?length) \(?(\d+)`,
		`(?:request|input|prompt contains) \(?(\d+) tokens`,
	}
	outputPatterns = []string{`\d \+ (\d+) >`, `(\d+) (?:output tokens|in the output|(?:in|for) the completion)`, `too large: (\d+)`}
	totalPatterns  = []string{`requested(?: about)? (\d+) tokens`, `requested: (\d+)`}
)

// For the many services whose wording is not known: a complaint that the input,
// and not the limit on the reply or some one field, is too large.
const (
	tooMuchInput = `(token|context|prompt|input|request).*(exceed|too long|too large|overflow|must be <=|length should)|too many .*tokens`
	otherLimit   = `^[^+]*(max_(\w+_)?tokens|(output|completion) tokens|budget|quota|per min|tools\b|string too long|image)[^+]*$`
)

func soundsLikeOverflow(message string) bool {
	return regexp.MustCompile(tooMuchInput).MatchString(message) && !regexp.MustCompile(otherLimit).MatchString(message)
}

// overflowFigures returns those that an error's body gives, or zero. The input
// does not include the room that was asked for the output.
func overflowFigures(body string) (window, input, output int) {
	text := strings.ToLower(describe(body) + " " + body)
	for range 2 { // for millions
		text = regexp.MustCompile(`(\d),(\d\d\d)\b`).ReplaceAllString(text, "$1$2")
	}
	window, input, output = firstFigure(windowPatterns, text), firstFigure(inputPatterns, text), firstFigure(outputPatterns, text)
	if input == 0 {
		input = max(firstFigure(totalPatterns, text)-output, 0)
	}
	return window, input, output
}

func firstFigure(patterns []string, text string) int {
	const least = 512 // anything smaller counts something else, or makes no difference
	for _, pattern := range patterns {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
			if n, err := strconv.Atoi(match[1]); err == nil && n >= least && n < mostTokens {
				return n
			}
		}
	}
	return 0
}
