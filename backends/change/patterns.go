package change

// Patterns are rules in the syntax of an ignore file, such as those of a sparse checkout.
type Patterns struct {
	rules   *rules
	matcher matcher
}

// ParsePatterns reads patterns whose paths count from the top of a folder.
func ParsePatterns(text string, ignoreCase bool) Patterns {
	return Patterns{(*rules)(nil).with("", text), matcher{ignoreCase}}
}

// Match reports whether the last pattern that matches a path is a positive one. Decided says whether any pattern matches.
func (p Patterns) Match(path string, isDir bool) (positive, decided bool) {
	return p.rules.decide(path, isDir, p.matcher)
}
