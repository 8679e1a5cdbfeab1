// Package secret finds secrets in text, and puts placeholders in their place.
// It knows the values that it is given, and well-known formats of keys.
//
// It guards against accidents: a program that prints its settings, a key in a
// file. It cannot stop a command that disguises a value on purpose.
package secret

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Value is a secret that is known beforehand. Its name appears in its placeholder.
type Value struct{ Name, Text string }

// Match is a secret's place in a text. It never holds a line ending, so masking keeps the numbers of lines.
type Match struct {
	Start, End int
	// Kind is a format, such as github-token, or with Known a value's name.
	Kind  string
	Known bool
}

// Masker finds and masks secrets. Its methods may be called at the same time.
type Masker struct {
	// known is replaced whole, while adding is held.
	known  atomic.Pointer[knownValues]
	adding sync.Mutex
	salt   func() []byte
}

// New returns a masker for the known values and all formats. The same salt
// gives the same placeholders, and without it they are no help in guessing a
// password. It is asked for once, when the first placeholder is made.
func New(known []Value, salt func() []byte) *Masker {
	m := &Masker{salt: sync.OnceValue(salt)}
	m.known.Store(newKnownValues(known))
	return m
}

// Add makes more values known. A text that is known already keeps its name.
func (m *Masker) Add(values []Value) {
	m.adding.Lock()
	defer m.adding.Unlock()
	known := m.known.Load()
	fresh := slices.DeleteFunc(slices.Clone(values), func(v Value) bool { return known.texts[v.Text] })
	if len(fresh) > 0 {
		m.known.Store(newKnownValues(slices.Concat(known.values, fresh)))
	}
}

// Version changes whenever the masker learns a value. While it stays, so does the masked form of every text.
func (m *Masker) Version() int { return len(m.known.Load().values) }

// Mask returns text with a placeholder for each secret. Masking it again changes nothing.
func (m *Masker) Mask(text string) string { return m.Scan(text).Masked(0, len(text)) }

// Text is a text with the places of its secrets.
type Text struct {
	// Matches are in order, and do not overlap.
	Matches []Match

	text   string
	masker *Masker
}

// Scan finds the secrets in text.
func (m *Masker) Scan(text string) Text {
	t, from := Text{text: text, masker: m}, 0
	for _, p := range placeholders(text) {
		if m.known.Load().kinds[p.Kind] {
			t.scan(from, p.Start)
			from = p.End
		}
	}
	t.scan(from, len(text))
	return t
}

// scan looks again between the matches, since a key that touches another shows only once that is gone.
func (t *Text) scan(from, to int) {
	if from == to {
		return
	}
	found, offset := merge(t.masker.search(t.text[from:to], decoders)), from
	for _, match := range found {
		match.Start, match.End = match.Start+offset, match.End+offset
		t.scan(from, match.Start)
		t.Matches, from = append(t.Matches, match), match.End
	}
	if len(found) > 0 {
		t.scan(from, to)
	}
}

// search looks at text as it stands, and as each decoder reads it.
func (m *Masker) search(text string, decoders []decoder) []Match {
	found := byLine(text, append(m.known.Load().find(text), findFormats(text)...))
	for _, d := range decoders {
		if v, differs := d.read(text); differs {
			for _, match := range m.search(v.text, d.then) {
				found = append(found, v.source(match))
			}
		}
	}
	return found
}

func byLine(text string, matches []Match) (pieces []Match) {
	for _, match := range matches {
		for line := range strings.Lines(text[match.Start:match.End]) {
			if match.End = match.Start + len(strings.TrimRight(line, "\r\n")); match.End > match.Start {
				pieces = append(pieces, match)
			}
			match.Start += len(line)
		}
	}
	return pieces
}

// merge joins matches that overlap. The longest names the kind, and of equals the first.
func merge(matches []Match) (merged []Match) {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	longest := 0
	for _, match := range matches {
		if len(merged) == 0 || match.Start >= merged[len(merged)-1].End {
			merged, longest = append(merged, match), 0
		}
		last := &merged[len(merged)-1]
		last.End = max(last.End, match.End)
		if size := match.End - match.Start; size > longest || size == longest && match.Known && !last.Known {
			last.Kind, last.Known, longest = match.Kind, match.Known, size
		}
	}
	return merged
}

// Masked returns a part of the text. A secret that reaches into it gets its whole placeholder.
func (t Text) Masked(from, to int) string {
	matches := t.within(from, to)
	if len(matches) == 0 {
		return t.text[from:to]
	}
	var out strings.Builder
	out.Grow(to - from)
	for _, match := range matches {
		out.WriteString(t.text[from:max(from, match.Start)])
		out.WriteString(t.placeholder(match))
		from = min(match.End, to)
	}
	out.WriteString(t.text[from:to])
	return out.String()
}

// Splits reports whether a part of the text holds a piece of a secret, and not all of it.
func (t Text) Splits(from, to int) bool {
	matches := t.within(from, to)
	return len(matches) > 0 && (matches[0].Start < from || matches[len(matches)-1].End > to)
}

func (t Text) within(from, to int) []Match {
	if from == to {
		return nil
	}
	first, _ := slices.BinarySearchFunc(t.Matches, from+1, func(m Match, at int) int { return cmp.Compare(m.End, at) })
	last, _ := slices.BinarySearchFunc(t.Matches, to, func(m Match, at int) int { return cmp.Compare(m.Start, at) })
	return t.Matches[first:last]
}
