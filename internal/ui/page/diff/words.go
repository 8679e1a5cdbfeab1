package diff

import (
	"regexp"
	"sync"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// longestCompared is the most bytes in a line whose words are compared.
const longestCompared = 1000

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_]+|\s+|.`) })

// changedWords returns the offsets at which the differing parts of two versions of a line begin and end.
// It returns none for lines that have too little in common to be read as versions of each other.
func changedWords(before, after string) (removed, added []int) {
	if len(before) > longestCompared || len(after) > longestCompared {
		return nil, nil
	}
	// The library compares characters, so each distinct word becomes one.
	var lengths []int
	codes := map[string]rune{}
	encode := func(line string) (encoded []rune) {
		for _, word := range wordPattern().FindAllString(line, -1) {
			if _, known := codes[word]; !known {
				codes[word] = rune(len(lengths)) //nolint:gosec // two lines have at most 2,000 words
				lengths = append(lengths, len(word))
			}
			encoded = append(encoded, codes[word])
		}
		return encoded
	}
	library := diffmatchpatch.New()
	atBefore, atAfter, shared := 0, 0, 0
	for _, part := range library.DiffCleanupSemantic(library.DiffMainRunes(encode(before), encode(after), false)) {
		length := 0
		for _, code := range part.Text {
			if code != utf8.RuneError {
				length += lengths[code]
			}
		}
		switch part.Type {
		case diffmatchpatch.DiffDelete:
			removed = append(removed, atBefore, atBefore+length)
			atBefore += length
		case diffmatchpatch.DiffInsert:
			added = append(added, atAfter, atAfter+length)
			atAfter += length
		case diffmatchpatch.DiffEqual:
			atBefore += length
			atAfter += length
			shared += length
		}
	}
	if 3*shared < min(len(before), len(after)) || shared == 0 {
		return nil, nil
	}
	return removed, added
}
