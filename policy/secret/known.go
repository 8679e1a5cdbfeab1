package secret

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
)

const (
	// gram is both the size of the samples that are taken of a text, and the distance between them.
	gram = 8
	// leastPiece is the shortest part of a value that counts by itself. It always holds a whole sample.
	leastPiece = 2 * gram
	filterBits = 19
)

// knownValues finds values whole or in long pieces, at a cost that hardly grows with their number.
type knownValues struct {
	values []Value
	// kinds has those of the values and of the formats, and texts has the text of each form.
	kinds, texts map[string]bool
	short, long  []form
	// filter has two bits set for each gram of the long forms.
	filter [1 << filterBits / 64]uint64
	// grams returns, in order, a number for each gram of the long forms: its hash in the
	// high half, and the form's index in the low half. Most texts never pass the filter to need it.
	grams func() []uint64
}

func newKnownValues(values []Value) *knownValues {
	k := &knownValues{values: values, kinds: map[string]bool{}, texts: map[string]bool{}}
	k.grams = sync.OnceValue(k.sortGrams)
	for _, f := range formats {
		k.kinds[f.kind] = true
	}
	for _, value := range values {
		kind := kindOf(value.Name)
		k.kinds[kind] = true
		k.add(kind, value.Text)
	}
	return k
}

func (k *knownValues) sortGrams() (grams []uint64) {
	for index, f := range k.long {
		for i := 0; i+gram <= len(f.text); i++ {
			grams = append(grams, hashGram(f.text[i:])>>32<<32|uint64(index))
		}
	}
	slices.Sort(grams)
	return slices.Compact(grams)
}

// form is one way to write a value.
type form struct{ kind, text string }

func (k *knownValues) add(kind, value string) {
	for _, text := range Spellings(value) {
		switch {
		case text == "" || k.texts[text]:
		case len(text) < leastPiece:
			k.short = append(k.short, form{kind, text})
		default:
			k.long = append(k.long, form{kind, text})
			for i := 0; i+gram <= len(text); i++ {
				a, b := filterPlaces(text[i:])
				k.filter[a/64] |= 1 << (a % 64)
				k.filter[b/64] |= 1 << (b % 64)
			}
		}
		k.texts[text] = true
	}
}

// Spellings returns a value as it is, in a form's field, in hex, and in base64
// wherever it may lie in what was encoded. The decoders see to escapes.
func Spellings(value string) []string {
	all := []string{value, strings.ReplaceAll(value, " ", "+"), fmt.Sprintf("%x", value)}
	for before := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encoded := encoding.EncodeToString(append(make([]byte, before), value...))
			// The characters at both ends depend on the neighbours too.
			if from, to := (before*8+5)/6, (before+len(value))*8/6; to-from >= gram {
				all = append(all, encoded[from:to])
			}
		}
	}
	return all
}

func hashGram(text string) uint64 {
	_ = text[gram-1]
	sample := uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
		uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
	return (sample ^ sample>>29) * 0x9e3779b97f4a7c15
}

func filterPlaces(text string) (a, b uint64) {
	hash := hashGram(text)
	return hash >> (64 - filterBits), hash << filterBits >> (64 - filterBits)
}

func (k *knownValues) find(text string) (found []Match) {
	for _, f := range k.short {
		for at := range occurrences(text, f.text) {
			found = append(found, Match{at, at + len(f.text), f.kind, true})
		}
	}
	for at := 0; len(k.long) > 0 && at+gram <= len(text); at += gram {
		if a, b := filterPlaces(text[at:]); k.filter[a/64]>>(a%64)&(k.filter[b/64]>>(b%64))&1 == 0 {
			continue
		}
		reached := at
		// The long forms that may hold this gram are those with its hash.
		grams, hash := k.grams(), hashGram(text[at:])>>32
		for i, _ := slices.BinarySearch(grams, hash<<32); i < len(grams) && grams[i]>>32 == hash; i++ {
			if match, ok := k.long[uint32(grams[i])].around(text, at); ok {
				found, reached = append(found, match), max(reached, match.End-gram)
			}
		}
		at = reached
	}
	return found
}

// around returns the longest match of the form that holds the sample at an offset.
func (f form) around(text string, at int) (best Match, ok bool) {
	for from := 0; ; from++ {
		i := strings.Index(f.text[from:], text[at:at+gram])
		if i < 0 {
			return best, ok
		}
		from += i
		start, first := f.agree(text, at-1, from-1, -1)
		end, last := f.agree(text, at+gram, from+gram, +1)
		piece := f.text[first+1 : last]
		if (len(piece) == len(f.text) || telling(piece)) && end-start-1 > best.End-best.Start {
			best, ok = Match{start + 1, end, f.kind, true}, true
		}
	}
}

// agree steps through text and the form to their first difference. It
// crosses a line break in the text, since base64 is often wrapped.
func (f form) agree(text string, i, j, step int) (int, int) {
	for j >= 0 && j < len(f.text) {
		next := i
		for n := 0; n < 2 && next >= 0 && next < len(text) && text[next] != f.text[j] && (text[next] == '\n' || text[next] == '\r'); n++ {
			next += step
		}
		if next < 0 || next >= len(text) || text[next] != f.text[j] {
			break
		}
		i, j = next+step, j+step
	}
	return i, j
}

// telling reports whether a piece of a value could hardly have come from elsewhere.
func telling(piece string) bool {
	if len(piece) < leastPiece {
		return false
	}
	run := keyText.longestRun(piece)
	return len(run) >= leastPiece && jumbled(run)
}
