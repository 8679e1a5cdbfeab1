package change

import (
	"slices"
	"strings"
)

// IgnoreFile is the name of the files that hold a folder's ignore rules.
const IgnoreFile = ".gitignore"

// rules are the patterns of one ignore file, above those of the outer ones.
type rules struct {
	outer    *rules
	prefix   string // the file's folder, with a final slash unless it is the top
	patterns []pattern
}

type pattern struct {
	names    []string
	negated  bool
	dirOnly  bool
	anchored bool // matches from the file's folder, and not a name at any depth
}

// with returns r with the rules in text added, for the folder dir.
func (r *rules) with(dir, text string) *rules {
	inner := &rules{outer: r, prefix: Join(dir, "")}
	for line := range strings.SplitSeq(strings.TrimPrefix(text, "\ufeff"), "\n") {
		if p, ok := parsePattern(strings.TrimSuffix(line, "\r")); ok {
			inner.patterns = append(inner.patterns, p)
		}
	}
	if len(inner.patterns) == 0 {
		return r
	}
	return inner
}

func parsePattern(line string) (p pattern, ok bool) {
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	line, p.negated = strings.CutPrefix(trimUnescapedSpaces(line), "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	p.names = splitGlob(strings.TrimPrefix(line, "/"))
	if last := len(p.names) - 1; p.anchored && isGlobstar(p.names[last]) {
		p.names = slices.Insert(p.names, last, "*") // "a/**" is what a holds, not a itself
	}
	return p, line != ""
}

func trimUnescapedSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

// ignore reports whether the last pattern that matches path leaves it out.
func (r *rules) ignore(path string, isDir bool, m matcher) bool {
	ignored, _ := r.decide(path, isDir, m)
	return ignored
}

// decide is ignore, and also reports whether any pattern matches.
func (r *rules) decide(path string, isDir bool, m matcher) (ignored, decided bool) {
	for ; r != nil; r = r.outer {
		names := strings.Split(path[len(r.prefix):], "/")
		for _, p := range slices.Backward(r.patterns) {
			if p.match(names, isDir, m) {
				return !p.negated, true
			}
		}
	}
	return false, false
}

func (p pattern) match(names []string, isDir bool, m matcher) bool {
	switch {
	case p.dirOnly && !isDir:
		return false
	case p.anchored:
		return m.matchNames(p.names, names)
	}
	return m.matchName(p.names[0], names[len(names)-1])
}
