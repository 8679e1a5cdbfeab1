package secret

import (
	"iter"
	"strings"
)

// An alphabet is a set of classes of bytes.
type alphabet uint16

const (
	digit alphabet = 1 << iota
	hexLetter
	otherLower
	upper
	dash
	underscore
	dot
	plusOrSlash
	equals

	hex          = digit | hexLetter
	lower        = hexLetter | otherLower
	alphanumeric = digit | lower | upper
	word         = alphanumeric | dash | underscore
	dotted       = word | dot
	base64Text   = alphanumeric | plusOrSlash | equals
	// keyText is all that keys are made of.
	keyText = dotted | base64Text
)

var classes = func() (classes [256]alphabet) {
	for class, members := range map[alphabet]string{
		digit: "0123456789", hexLetter: "abcdef", otherLower: "ghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		dash: "-", underscore: "_", dot: ".", plusOrSlash: "+/", equals: "=",
	} {
		for _, c := range []byte(members) {
			classes[c] = class
		}
	}
	return classes
}()

func (a alphabet) has(c byte) bool { return classes[c]&a != 0 }

// skip returns the end of the run of a's bytes that begins at from.
func (a alphabet) skip(text string, from int) int {
	for from < len(text) && a.has(text[from]) {
		from++
	}
	return from
}

// back returns the beginning of the run of a's bytes that ends at to.
func (a alphabet) back(text string, to int) int {
	for to > 0 && a.has(text[to-1]) {
		to--
	}
	return to
}

func (a alphabet) occursIn(text string) bool { return a.longestRun(text) != "" }

func (a alphabet) longestRun(text string) (longest string) {
	for i := 0; i < len(text); i++ {
		end := a.skip(text, i)
		if end-i > len(longest) {
			longest = text[i:end]
		}
		i = end
	}
	return longest
}

// jumbled tells what a generator makes from words, also in camel case, by how
// often digits, small letters and capitals follow each other.
func jumbled(text string) bool {
	changes := 0
	for i := 1; i < len(text); i++ {
		a, b := text[i-1], text[i]
		if alphanumeric.has(a) && alphanumeric.has(b) && (digit.has(a) != digit.has(b) || lower.has(a) && upper.has(b)) {
			changes++
		}
	}
	return changes >= max(3, len(text)/8)
}

// occurrences yields the offsets of part in text, without overlaps.
func occurrences(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; from += len(part) {
			at := strings.Index(text[from:], part)
			if from += at; at < 0 || !yield(from) {
				return
			}
		}
	}
}
