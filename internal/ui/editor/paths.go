package editor

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxChoices = 50

// Paths are the files that an editor completes. The nil value has none.
type Paths struct {
	// sorted has the paths in order, and lower has each of them in lower case.
	sorted, lower []string
	// last is the latest match, which each redraw asks for again.
	last *match
}

// A match is the first choices for a typed text. If they begin with that text, shared is what all of them begin with.
type match struct {
	typed, shared string
	choices       []string
}

// NewPaths returns the paths, apart from those that cannot be typed.
func NewPaths(paths []string) *Paths {
	p := &Paths{}
	for _, path := range paths {
		if utf8.ValidString(path) && !strings.ContainsFunc(path, unicode.IsControl) {
			p.sorted = append(p.sorted, path)
		}
	}
	slices.Sort(p.sorted)
	p.sorted = slices.Compact(p.sorted)
	for _, path := range p.sorted {
		p.lower = append(p.lower, strings.ToLower(path))
	}
	return p
}

// matching returns the files and folders that begin with a text, as a shell would. If there are none, it returns the files that hold the text.
func (p *Paths) matching(typed string) match {
	if p == nil {
		return match{}
	}
	if p.last == nil || p.last.typed != typed {
		found := p.beginningWith(strings.TrimPrefix(typed, "./"))
		if len(found.choices) == 0 {
			found.choices = p.holding(strings.ToLower(typed))
		}
		found.typed = typed
		p.last = &found
	}
	return *p.last
}

func (p *Paths) beginningWith(prefix string) (found match) {
	// No path has this byte, so it sorts behind all that begin with the text before it.
	const beyond = "\xff"
	from, _ := slices.BinarySearch(p.sorted, prefix)
	to, _ := slices.BinarySearch(p.sorted, prefix+beyond)
	if from == to {
		return found
	}
	found.shared = commonPrefix(p.sorted[from], p.sorted[to-1])
	for from < to && len(found.choices) < maxChoices {
		choice := p.sorted[from]
		from++
		if slash := strings.IndexByte(choice[len(prefix):], '/'); slash >= 0 {
			choice = choice[:len(prefix)+slash+1]
			from, _ = slices.BinarySearch(p.sorted, choice+beyond)
		}
		found.choices = append(found.choices, choice)
	}
	return found
}

// holding returns first the files whose name begins with a text in lower case, then those whose name holds it, and then
// those whose path does. Of each kind, the shortest come first.
func (p *Paths) holding(text string) (choices []string) {
	type hit struct{ rank, length, at int }
	var hits []hit
	for at, path := range p.lower {
		name := path[strings.LastIndexByte(path, '/')+1:]
		switch {
		case !strings.Contains(path, text):
		case strings.HasPrefix(name, text):
			hits = append(hits, hit{0, len(path), at})
		case strings.Contains(name, text):
			hits = append(hits, hit{1, len(path), at})
		default:
			hits = append(hits, hit{2, len(path), at})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(a.rank-b.rank, a.length-b.length, a.at-b.at) })
	for _, h := range hits[:min(len(hits), maxChoices)] {
		choices = append(choices, p.sorted[h.at])
	}
	return choices
}
