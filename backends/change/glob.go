package change

import (
	"strings"
	"unicode"
)

// Match reports whether path fits a pattern in the syntax of an ignore file:
// one without a slash matches the name at any depth, and ** spans folders.
func Match(glob, path string) bool {
	p, ok := parsePattern(glob)
	return ok && p.match(strings.Split(path, "/"), false, exactCase) != p.negated
}

// MatchText reports whether all of a text fits a pattern in which only * and ? are special. They match slashes too.
func MatchText(pattern, text string) bool {
	return exactCase.matchName(strings.ReplaceAll(strings.ReplaceAll(pattern, `\`, `\\`), "[", `\[`), text)
}

// A matcher matches names with globs. ignoreCase is git's core.ignoreCase.
type matcher struct{ ignoreCase bool }

var exactCase = matcher{}

// splitGlob returns the pattern for each name. A slash inside a set, as in [^/], divides nothing.
func splitGlob(glob string) (names []string) {
	start := 0
	for i := 0; i < len(glob); {
		c, width := literal(glob[i:])
		if glob[i] == '[' {
			width, _ = exactCase.matchSet(glob[i:], 0)
		} else if c == '/' {
			names, start = append(names, glob[start:i]), i+width
		}
		i += width
	}
	return append(names, glob[start:])
}

func isGlobstar(name string) bool {
	return len(name) > 1 && strings.Trim(name, "*") == ""
}

// matchNames and matchName go back to the latest star only, so no pattern
// takes more than quadratic time.
func (m matcher) matchNames(globs, names []string) bool {
	g, n, star, mark := 0, 0, -1, 0
	for n < len(names) {
		switch {
		case g < len(globs) && isGlobstar(globs[g]):
			g++
			star, mark = g, n
		case g < len(globs) && m.matchName(globs[g], names[n]):
			g, n = g+1, n+1
		case star >= 0:
			mark++
			g, n = star, mark
		default:
			return false
		}
	}
	for g < len(globs) && isGlobstar(globs[g]) {
		g++
	}
	return g == len(globs)
}

func (m matcher) matchName(glob, name string) bool {
	g, n, star, mark := 0, 0, -1, 0
	for n < len(name) {
		if g < len(glob) && glob[g] == '*' {
			g++
			star, mark = g, n
		} else if width := m.matchByte(glob[g:], name[n]); width > 0 {
			g, n = g+width, n+1
		} else if star >= 0 {
			mark++
			g, n = star, mark
		} else {
			return false
		}
	}
	return strings.Trim(glob[g:], "*") == ""
}

// matchByte returns the length of glob's first item if that matches c, else 0.
func (m matcher) matchByte(glob string, c byte) int {
	if m.ignoreCase {
		c = lower(c) // so, as in git, an escaped capital and one in a set match nothing
	}
	switch {
	case glob == "":
		return 0
	case glob[0] == '?':
		return 1
	case glob[0] == '[':
		if width, ok := m.matchSet(glob, c); ok {
			return width
		}
		return 0
	}
	if want, width := literal(glob); want == c || m.ignoreCase && lower(glob[0]) == c && glob[0] != '\\' {
		return width
	}
	return 0
}

// literal returns the first byte of glob, which may be escaped, and its length there.
func literal(glob string) (c byte, width int) {
	switch {
	case glob[0] != '\\':
		return glob[0], 1
	case len(glob) > 1:
		return glob[1], 2
	}
	return 0, 1 // a lone backslash matches nothing, and no name holds a NUL
}

// matchSet returns the length of the set that glob begins with, and whether c
// is in it. A malformed set takes all the rest, and matches nothing.
func (m matcher) matchSet(glob string, c byte) (width int, ok bool) {
	i, found := 1, false
	negated := strings.HasPrefix(glob, "[!") || strings.HasPrefix(glob, "[^")
	if negated {
		i++
	}
	for first := i; i < len(glob); {
		if glob[i] == ']' && i > first {
			return i + 1, found != negated
		}
		width, ok := m.matchMember(glob[i:], c)
		i, found = i+width, found || ok
	}
	return len(glob), false
}

// matchMember matches c against the class, range or byte that set begins with.
func (m matcher) matchMember(set string, c byte) (width int, ok bool) {
	capital := c
	if m.ignoreCase {
		capital = upper(c)
	}
	if class, _, closed := strings.Cut(set, "]"); closed && len(class) > 2 && class[:2] == "[:" && class[len(class)-1] == ':' {
		holds, known := classes[class[2:len(class)-1]]
		if !known {
			return len(set), false
		}
		return len(class) + 1, c <= unicode.MaxASCII && (holds(rune(c)) || holds(rune(capital)))
	}
	low, width := literal(set)
	if rest := set[width:]; len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
		high, n := literal(rest[1:])
		return width + 1 + n, c == low || low <= c && c <= high || low <= capital && capital <= high
	}
	return width, c == low
}

var classes = map[string]func(rune) bool{
	"alnum":  func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) },
	"alpha":  unicode.IsLetter,
	"blank":  func(c rune) bool { return c == ' ' || c == '\t' },
	"cntrl":  unicode.IsControl,
	"digit":  unicode.IsDigit,
	"graph":  func(c rune) bool { return unicode.IsPrint(c) && c != ' ' },
	"lower":  unicode.IsLower,
	"print":  unicode.IsPrint,
	"punct":  func(c rune) bool { return unicode.IsPunct(c) || unicode.IsSymbol(c) },
	"space":  unicode.IsSpace,
	"upper":  unicode.IsUpper,
	"xdigit": func(c rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, c) },
}
