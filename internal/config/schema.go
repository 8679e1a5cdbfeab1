package config

import (
	"slices"
	"strings"
	"sync"
)

// A branch is a section or a setting in the tree that the table's keys form.
type branch struct {
	name, folded string
	children     []*branch
	setting      *setting // nil for a section
	// respelled says that the setting has another key, which is preferred.
	respelled bool
}

var schema = sync.OnceValue(func() *branch {
	root := &branch{}
	for i := range table {
		root.grow(table[i].key).setting = &table[i]
	}
	for _, other := range otherSpellings {
		b := root.grow(other.key)
		b.setting, b.respelled = root.grow(other.means).setting, true
	}
	return root
})

func (b *branch) grow(key string) *branch {
	for name := range strings.SplitSeq(key, ".") {
		i := slices.IndexFunc(b.children, func(c *branch) bool { return c.name == name })
		if i < 0 {
			i = len(b.children)
			b.children = append(b.children, &branch{name: name, folded: fold(name)})
		}
		b = b.children[i]
	}
	return b
}

func isPlaceholder(name string) bool { return strings.HasPrefix(name, "<") }

// child returns the branch that a key of that name stands for, or nil.
func (b *branch) child(name string) *branch {
	for _, c := range b.children {
		if c.name == name || isPlaceholder(c.name) {
			return c
		}
	}
	return nil
}

// at returns the branch at the end of a path that is known to be there.
func (b *branch) at(path ...string) *branch {
	for _, name := range path {
		b = b.child(name)
	}
	return b
}

// find splits a key, whose names are joined by sep, into a path. A name may
// itself hold sep, so a placeholder takes the shortest text that lets the
// rest of the key match.
func (b *branch) find(key, sep string) ([]string, *branch) {
	const longestKey = 512
	if len(key) > longestKey {
		return nil, nil
	}
	for _, c := range b.children {
		for end := 1; end <= len(key); end++ {
			name := key[:end]
			if name != c.name && !isPlaceholder(c.name) {
				continue
			}
			if end == len(key) {
				return []string{name}, c
			}
			if rest, ok := strings.CutPrefix(key[end:], sep); ok {
				if path, found := c.find(rest, sep); found != nil {
					return append([]string{name}, path...), found
				}
			}
		}
	}
	return nil, nil
}

// guarded reports whether the branch is a guard or holds one.
func (b *branch) guarded() bool {
	return b.setting != nil && b.setting.is(guard) || slices.ContainsFunc(b.children, (*branch).guarded)
}

// fill turns a key of the table into a path, with the user's own names taken
// from the same places in like.
func fill(key string, like []string) []string {
	path := strings.Split(key, ".")
	for i, name := range path {
		if isPlaceholder(name) && i < len(like) {
			path[i] = like[i]
		}
	}
	return path
}

func dotted(path []string) string { return strings.Join(path, ".") }

// extend returns a longer path that shares no memory with the shorter one.
func extend(path []string, name string) []string {
	return append(slices.Clip(path), name)
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}
