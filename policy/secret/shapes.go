package secret

import (
	"slices"
	"strings"
)

type finder = func(text string, start, end int) (found []Match, next int)

func matchIf(ok bool, start, end int) []Match {
	if !ok {
		return nil
	}
	return []Match{{Start: start, End: end}}
}

func beginsWord(text string, at int) bool { return at == 0 || !alphanumeric.has(text[at-1]) }

// body returns the run of an alphabet at an offset, less a sentence's full stop.
func body(a alphabet, text string, at int) string {
	return strings.TrimRight(text[at:a.skip(text, at)], ".")
}

// madeUp knows what manuals put in a key's place, and names that merely begin like a key.
func madeUp(body string) bool {
	if strings.Trim(body, "xX0-_.") == "" {
		return true
	}
	oneCase := !lower.occursIn(body) || !upper.occursIn(body)
	return oneCase && !digit.occursIn(body) && len(alphanumeric.longestRun(body)) < min(len(body), 20)
}

// token finds a prefix with at least so many bytes after it. Inside a word it must be unmistakable.
func token(a alphabet, least int) finder {
	return func(text string, start, end int) ([]Match, int) {
		b := body(a, text, end)
		ok := len(b) >= least && !madeUp(b) && (beginsWord(text, start) || jumbled(alphanumeric.longestRun(b)))
		return matchIf(ok, start, end+len(b)), end + len(b)
	}
}

// unbroken is for a prefix that ordinary names have too: so many letters and digits must follow in a row.
func unbroken(least int) finder {
	return func(text string, start, end int) ([]Match, int) {
		b := body(word, text, end)
		run := alphanumeric.longestRun(b)
		ok := len(run) >= least && !madeUp(b)
		if !beginsWord(text, start) { // as in task-<hash>
			ok = ok && len(run) == len(b) && upper.occursIn(b) && digit.occursIn(b) && jumbled(b)
		}
		return matchIf(ok, start, end+len(b)), end + len(b)
	}
}

// exact is for a prefix that any base64 may hold: the word must end at the right length.
func exact(a alphabet, length int) finder {
	return func(text string, start, end int) ([]Match, int) {
		b := body(a|alphanumeric, text[:min(len(text), end+length+2)], end)
		ok := len(b) == length && a.skip(b, 0) == length && !madeUp(b) && (beginsWord(text, start) || digit.occursIn(b))
		return matchIf(ok, start, end+length), end
	}
}

// following finds a value right after its anchor, which is no part of it.
func following(a alphabet, least int) finder {
	return func(text string, _, start int) ([]Match, int) {
		b := body(a, text, start)
		return matchIf(len(b) >= least && jumbled(b) && digit.occursIn(b), start, start+len(b)), start + len(b)
	}
}

// assigned finds the value that a name is given.
func assigned(a alphabet, least int) finder {
	return func(text string, start, end int) ([]Match, int) {
		return following(a, least)(text, start, len(text)-len(strings.TrimLeft(text[end:], " \t\"':=>")))
	}
}

// webToken finds a JSON header, claims and a signature.
func webToken(text string, start, _ int) ([]Match, int) {
	end := word.skip(text, start)
	header := end
	for range 2 {
		if end == len(text) || text[end] != '.' || word.skip(text, end+1)-end <= 8 {
			return nil, header
		}
		end = word.skip(text, end+1)
	}
	return matchIf(header-start > 12, start, end), end
}

// examples stand for a password in manuals and tests.
var examples = []string{"pass", "passwd", "password", "pw", "pwd", "secret", "token", "test", "bar", "changeme", "mypassword", "x-oauth-basic"}

// urlPassword finds what lies between a user's name and the host.
func urlPassword(text string, _, start int) ([]Match, int) {
	authority := text[start:]
	if end := strings.IndexAny(authority, " \t\r\n\"'`<>\\/?#"); end >= 0 {
		authority = authority[:end]
	}
	at := strings.LastIndexByte(authority, '@')
	user, password, _ := strings.Cut(authority[:max(at, 0)], ":")
	from := start + len(user) + 1
	ok := len(password) >= 3 && password != user && !isTemplate(password) && !slices.Contains(examples, strings.ToLower(password))
	return matchIf(ok, from, from+len(password)), start
}

// isTemplate knows $NAME, {name}, %s, YOUR_PASSWORD and their like.
func isTemplate(password string) bool {
	return strings.ContainsAny(password, "{}[]") || password[0] == '$' || strings.HasPrefix(password, "%(") ||
		password[0] == '%' && strings.HasSuffix(password, "%") || strings.Trim(password, "*xX.") == "" ||
		(upper|underscore).skip(password, 0) == len(password)
}
