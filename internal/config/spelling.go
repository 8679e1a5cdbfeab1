package config

import (
	"fmt"
	"strings"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// nearChild returns the child whose name is nearest to name, or nil.
func (b *branch) nearChild(name string) *branch {
	if i := setting.Closest(name, b.children, func(c *branch) string { return c.folded }); i >= 0 {
		return b.children[i]
	}
	return nil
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
		filled := setting.Fill(s.Key, path)
		keys[i], leaves[i] = file.Dotted(filled), s.Key[strings.LastIndex(s.Key, ".")+1:]
		if keyOf[leaves[i]] == "" || filled[0] == path[0] {
			keyOf[leaves[i]] = keys[i]
		}
	}
	if near := setting.Nearest(key, keys); near != "" {
		return near
	}
	if section := schema().nearChild(key); section != nil {
		return section.name
	}
	return keyOf[setting.Nearest(path[len(path)-1], leaves)]
}
