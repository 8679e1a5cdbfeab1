package change

import (
	"strings"
	"unicode"
)

// Match reports whether path fits a pattern in the syntax of an ignore file:
// one without a slash matches the name at any depth, and ** spans folders.
func Match(glob, path string) bool {
	p, ok := parsePattern(glob)
	return ok && p.match(strings.Split(path, "/"), false) != p.negated
}

func isGlobstar(name string) bool {
	return len(name) > 1 && strings.Trim(name, "*") == ""
}

// matchNames and matchName go back to the latest star only, so no pattern
// takes more than quadratic time.
func matchNames(globs, names []string) bool {
	g, n, star, mark := 0, 0, -1, 0
	for n < len(names) {
		switch {
		case g < len(globs) && isGlobstar(globs[g]):
			g++
			star, mark = g, n
		case g < len(globs) && matchName(globs[g], names[n]):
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

func matchName(glob, name string) bool {
	g, n, star, mark := 0, 0, -1, 0
	for n < len(name) {
		if g < len(glob) && glob[g] == '*' {
			g++
			star, mark = g, n
		} else if width := matchByte(glob[g:], name[n]); width > 0 {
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
func matchByte(glob string, c byte) int {
	switch {
	case glob == "":
		return 0
	case glob[0] == '?':
		return 1
	case glob[0] == '[':
		return matchSet(glob, c)
	}
	if want, width := literal(glob); want == c {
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

func matchSet(glob string, c byte) int {
	i, found := 1, false
	negated := strings.HasPrefix(glob, "[!") || strings.HasPrefix(glob, "[^")
	if negated {
		i++
	}
	for first := i; i < len(glob); {
		if glob[i] == ']' && i > first {
			if found == negated {
				return 0
			}
			return i + 1
		}
		width, ok := matchMember(glob[i:], c)
		i, found = i+width, found || ok
	}
	return 0
}

// matchMember matches c against the class, range or byte that set begins with.
func matchMember(set string, c byte) (width int, ok bool) {
	if class, _, closed := strings.Cut(set, ":]"); closed && strings.HasPrefix(class, "[:") {
		return len(class) + 2, c <= unicode.MaxASCII && inClass(class[2:], rune(c))
	}
	low, width := literal(set)
	if rest := set[width:]; len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
		high, n := literal(rest[1:])
		return width + 1 + n, c == low || low <= c && c <= high
	}
	return width, c == low
}

func inClass(class string, c rune) bool {
	switch class {
	case "alnum":
		return unicode.IsLetter(c) || unicode.IsDigit(c)
	case "alpha":
		return unicode.IsLetter(c)
	case "blank":
		return c == ' ' || c == '\t'
	case "cntrl":
		return unicode.IsControl(c)
	case "digit":
		return unicode.IsDigit(c)
	case "graph":
		return unicode.IsPrint(c) && c != ' '
	case "lower":
		return unicode.IsLower(c)
	case "print":
		return unicode.IsPrint(c)
	case "punct":
		return unicode.IsPunct(c) || unicode.IsSymbol(c)
	case "space":
		return unicode.IsSpace(c)
	case "upper":
		return unicode.IsUpper(c)
	case "xdigit":
		return unicode.Is(unicode.ASCII_Hex_Digit, c)
	}
	return false
}
