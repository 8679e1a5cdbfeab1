package setting

import (
	"fmt"
	"strings"
	"unicode"
)

// Shown quotes what the user wrote, unless it is long enough to be a secret
// that was pasted in the wrong place.
func Shown(text string) string {
	if len(text) >= 20 {
		return "this value"
	}
	return fmt.Sprintf("%q", text)
}

// Fold removes the differences that a reader would not notice or mind: letter
// case, the separators of words, and invisible characters.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Nearest returns the candidate that name is most likely a slip for, or "".
func Nearest(name string, candidates []string) string {
	if i := Closest(name, candidates, Fold); i >= 0 {
		return candidates[i]
	}
	return ""
}

// Closest returns the index of the candidate that a misspelt name most likely means, or -1.
func Closest[T any](name string, candidates []T, foldedName func(T) string) int {
	name = Fold(name)
	best, least := -1, len(name)
	for i, candidate := range candidates {
		folded := foldedName(candidate)
		// The shorter a word, the sooner a change makes another word of it.
		allowed := min(len(folded)/4, 2)
		if max(len(name)-len(folded), len(folded)-len(name)) > allowed {
			continue
		}
		if d := distance(name, folded); d <= allowed && d < least {
			best, least = i, d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps between a and b.
func distance(a, b string) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		before, above, row = above, row, before
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := above[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, above[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], before[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
