package policy

import (
	"strings"
	"unicode/utf8"
)

// matchGlob matches as Hermes Agent's rules do: * is any text, slashes and
// line ends included, ? is one character, and [a-z] or [!a-z] is one of a set.
// A backslash is only itself. That is why this is not path.Match.
func matchGlob(glob, text string) bool {
	// After a mismatch the last star takes one more character.
	afterStar, rest, starred := "", "", false
	for text != "" {
		if strings.HasPrefix(glob, "*") {
			glob = glob[1:]
			afterStar, rest, starred = glob, text, true
			continue
		}
		char, size := utf8.DecodeRuneInString(text)
		if more, ok := matchOne(glob, char); ok {
			glob, text = more, text[size:]
			continue
		}
		if !starred {
			return false
		}
		_, size = utf8.DecodeRuneInString(rest)
		rest = rest[size:]
		glob, text = afterStar, rest
	}
	return strings.Trim(glob, "*") == ""
}

// matchOne matches the first item of a glob, and returns what follows it.
func matchOne(glob string, char rune) (rest string, ok bool) {
	first, size := utf8.DecodeRuneInString(glob)
	if first == '[' {
		set, negated := strings.CutPrefix(glob[1:], "!")
		// A ] that comes first is a member, and a [ that is never closed is only itself.
		if end := strings.IndexByte(set[min(1, len(set)):], ']') + 1; end > 0 {
			return set[end+1:], inSet([]rune(set[:end]), char) != negated
		}
	}
	return glob[size:], size > 0 && (first == '?' || first == char)
}

func inSet(set []rune, char rune) bool {
	for i := 0; i < len(set); i++ {
		low, high := set[i], set[i]
		if i+2 < len(set) && set[i+1] == '-' {
			high, i = set[i+2], i+2
		}
		if low <= char && char <= high {
			return true
		}
	}
	return false
}

// literalGlob returns the glob that matches a text and no other.
func literalGlob(text string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(text)
}
