package config

import (
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
)

// A branch is a section or a setting in the tree that the table's keys form.
type branch struct {
	name, folded string
	children     []*branch
	setting      *setting.Setting // nil for a section
	// respelled says that the setting has another key, which is preferred.
	respelled bool
}

var schema = sync.OnceValue(func() *branch {
	root := &branch{}
	for i := range table {
		root.grow(table[i].Key).setting = &table[i]
	}
	for _, other := range hermes.Spellings {
		b := root.grow(other.Key)
		b.setting, b.respelled = root.grow(other.Means).setting, true
	}
	return root
})

func (b *branch) grow(key string) *branch {
	for name := range strings.SplitSeq(key, ".") {
		i := slices.IndexFunc(b.children, func(c *branch) bool { return c.name == name })
		if i < 0 {
			i = len(b.children)
			b.children = append(b.children, &branch{name: name, folded: setting.Fold(name)})
		}
		b = b.children[i]
	}
	return b
}

// child returns the branch that a key of that name stands for, or nil.
func (b *branch) child(name string) *branch {
	for _, c := range b.children {
		if c.name == name || setting.IsPlaceholder(c.name) {
			return c
		}
	}
	return nil
}

// at returns the branch at the end of a path that is known to be there.
func (b *branch) at(path ...string) *branch {
	for _, name := range path {
		if b = b.child(name); b == nil {
			break
		}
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
			if name != c.name && !setting.IsPlaceholder(c.name) {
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

// isForeign reports whether a path leads through a key that Berth does not read.
func isForeign(path []string) bool {
	b := schema()
	for _, name := range path {
		if b.setting != nil || b == schema() && name == repositoriesKey {
			return false
		}
		if b = b.child(name); b == nil {
			return true
		}
	}
	return false
}

// guarded reports whether the branch is a guard or holds one.
func (b *branch) guarded() bool {
	return b.setting != nil && b.setting.Is(setting.Guard) || slices.ContainsFunc(b.children, (*branch).guarded)
}

// onDemand reports whether the branch holds only settings that not every session needs, and no guard.
func (b *branch) onDemand() bool {
	if b.setting != nil {
		return b.setting.Is(setting.OnDemand) && !b.setting.Is(setting.Guard)
	}
	return !slices.ContainsFunc(b.children, func(c *branch) bool { return !c.onDemand() })
}
