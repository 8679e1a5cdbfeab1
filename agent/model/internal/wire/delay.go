package wire

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const longestDelay = 24 * time.Hour

// retryAfter reads the wait that a response's header asks for. "At once" becomes a
// millisecond, since zero stands for no wish.
func retryAfter(h http.Header) time.Duration {
	var seconds float64
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil && s >= 0 {
		seconds = s
	} else if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	} else {
		return 0
	}
	return max(boundedDelay(seconds), time.Millisecond)
}

func boundedDelay(seconds float64) time.Duration {
	return time.Duration(min(seconds, longestDelay.Seconds()) * float64(time.Second))
}

// The ways in which an error's body names a wait, in lower case. A gateway may quote the body, with its quotes escaped.
const (
	delayPart   = `(\d+(?:\.\d+)?) ?(milliseconds?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|h)`
	delayPhrase = `(?:(?:try again|retry|resets?) (?:in|after)|wait|retry_?delay[\\": ]+) ?(?:about |~)?((?:` + delayPart + ` ?)+)\b`
	delayField  = `retry_?after(?:_seconds)?[\\": ]+(\d+(?:\.\d+)?)`
)

// delayInBody reads the wait that an error's body asks for, or returns 0. It adds a second, since services round down.
func delayInBody(body string) time.Duration {
	body = strings.ToLower(body)
	if match := regexp.MustCompile(delayPhrase).FindStringSubmatch(body); match != nil {
		return boundedDelay(secondsIn(match[1]) + 1)
	}
	if match := regexp.MustCompile(delayField).FindStringSubmatch(body); match != nil {
		return boundedDelay(secondsIn(match[1]+"s") + 1)
	}
	return 0
}

// secondsIn reads a duration such as "1m30.5s" or "2 minutes".
func secondsIn(text string) (seconds float64) {
	for _, part := range regexp.MustCompile(delayPart).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseFloat(part[1], 64) // too many digits give infinity, which the caller bounds
		switch unit := part[2]; {
		case unit == "ms" || strings.HasPrefix(unit, "milli"):
			seconds += n / 1000
		case strings.HasPrefix(unit, "m"):
			seconds += n * 60
		case strings.HasPrefix(unit, "h"):
			seconds += n * 3600
		default:
			seconds += n
		}
	}
	return seconds
}
