package config

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/berth/berth/internal/hint"
)

// fold removes the differences that a reader would not notice or mind: letter
// case, the separators of words, and invisible characters.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// nearest returns the candidate that name is most likely a slip for, or "".
func nearest(name string, candidates []string) string {
	if i := closest(name, candidates, fold); i >= 0 {
		return candidates[i]
	}
	return ""
}

// nearChild returns the child whose name is nearest to name, or nil.
func (b *branch) nearChild(name string) *branch {
	if i := closest(name, b.children, func(c *branch) string { return c.folded }); i >= 0 {
		return b.children[i]
	}
	return nil
}

func closest[T any](name string, candidates []T, foldedName func(T) string) int {
	name = fold(name)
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

// unknownKey is the error for a key that the user typed and Berth does not know.
func unknownKey(key string) error {
	err := fmt.Errorf("%.80q is not a setting", key)
	if likely := likelyKey(key); likely != "" {
		return hint.For(err).Hint("did you mean %s?", likely)
	}
	return hint.For(err).Hint("docs/settings.md lists them all")
}

// likelyKey prefers a slip in the whole key to a right name in a wrong section.
func likelyKey(key string) string {
	path := strings.Split(key, ".")
	keys, leaves := make([]string, len(table)), make([]string, len(table))
	keyOf := map[string]string{}
	for i, s := range table {
		filled := fill(s.key, path)
		keys[i], leaves[i] = dotted(filled), s.key[strings.LastIndex(s.key, ".")+1:]
		if keyOf[leaves[i]] == "" || filled[0] == path[0] {
			keyOf[leaves[i]] = keys[i]
		}
	}
	if near := nearest(key, keys); near != "" {
		return near
	}
	if section := schema().nearChild(key); section != nil {
		return section.name
	}
	return keyOf[nearest(path[len(path)-1], leaves)]
}
