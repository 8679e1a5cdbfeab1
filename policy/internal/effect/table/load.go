package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// joinHeads puts each list of names on one line.
func joinHeads(text string) string { return strings.ReplaceAll(text, "|\n  ", "|") }

// read adds the entries in a text.
func (e *Entry) read(text string) error {
	var program *Entry
	for line := range strings.Lines(joinHeads(text)) {
		if line == "\n" || line[0] == '#' {
			continue
		}
		head, facts, found := strings.Cut(strings.TrimSuffix(line, "\n")+" ", ": ")
		entry, err := parseFacts(facts)
		switch {
		case err != nil:
		case !found:
			err = errors.New("no colon")
		case line[0] != '\t':
			program, err = entry, e.addSub(head, entry)
		case program == nil:
			err = errors.New("an option of no program")
		default:
			err = register(&program.options, strings.Fields(head), entry)
		}
		if err != nil {
			return fmt.Errorf("%q: %w", line, err)
		}
	}
	return nil
}

// addSub files an entry under a head such as "git remote add|set-url".
func (e *Entry) addSub(head string, entry *Entry) error {
	if first, rest, ok := strings.Cut(head, " "); ok {
		if e.subs[first] == nil {
			return fmt.Errorf("%s has no entry yet", first)
		}
		return e.subs[first].addSub(rest, entry)
	}
	entry.parent = e
	entry.traits |= e.traits & (gnu | long)
	names := strings.Split(head, "|")
	e.patterns = appendPatterns(e.patterns, names)
	return register(&e.subs, names, entry)
}

// appendPatterns adds the names that hold a star.
func appendPatterns(patterns, names []string) []string {
	for _, name := range names {
		if strings.Contains(name, "*") {
			patterns = append(patterns, name)
		}
	}
	return patterns
}

func register[T any](in *map[string]*T, names []string, entry *T) error {
	if *in == nil {
		*in = make(map[string]*T, len(names))
	}
	for _, name := range names {
		if (*in)[name] != nil {
			return fmt.Errorf("%s is given twice", name)
		}
		(*in)[name] = entry
	}
	return nil
}

// parseFacts reads roles and traits, and then at most one Kind(reason).
func parseFacts(facts string) (*Entry, error) {
	e := &Entry{}
	if before, reason, ok := strings.Cut(facts, "("); ok {
		start := strings.LastIndexByte(before, ' ') + 1
		kind := slices.Index(Kinds, before[start:])
		reason, closed := strings.CutSuffix(reason, ") ")
		if kind < 0 || !closed {
			return nil, errors.New("an effect is Kind(reason), and comes last")
		}
		facts, e.effects = before[:start], []Effect{{kind, reason}}
	}
	slots := &e.slots
	for fact := range strings.FieldsSeq(facts) {
		role := Role(strings.TrimRight(fact, "*?"))
		switch {
		case fact == "->":
			slots = &e.operands
		case slices.Contains(roles, role):
			*slots = append(*slots, slot{role, strings.HasSuffix(fact, "*"), strings.HasSuffix(fact, "?")})
		case fact[0] == '+' && slices.Contains(traitNames, fact[1:]):
			e.traits |= 1 << slices.Index(traitNames, fact[1:])
		default:
			return nil, fmt.Errorf("%s is no role or trait", fact)
		}
	}
	return e, nil
}

func (e *Entry) sub(name string) *Entry { return lookUp(e.subs, e.patterns, name) }

// lookUp returns what is filed under a name, or else under the first pattern that matches it.
func lookUp[T any](in map[string]*T, patterns []string, name string) *T {
	if found := in[name]; found != nil {
		return found
	}
	for _, pattern := range patterns {
		before, after, _ := strings.Cut(pattern, "*")
		if rest, ok := strings.CutPrefix(name, before); ok && strings.HasSuffix(rest, after) {
			return in[pattern]
		}
	}
	return nil
}
