package session

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
)

// recalled has the parts of the system prompt that come from memory and skills. They are
// kept as they were when the conversation began, so that providers can go on caching it.
type recalled map[string]string

func (s *session) recalledFile() string { return filepath.Join(s.dir(), "recalled.json") }

// recalled returns the parts that the settings and the toolsets ask for. A child has those of the top session.
func (t *turn) recalled(toolsets []string) recalled {
	root := t.root()
	root.recalling.Lock()
	defer root.recalling.Unlock()
	kept, parts := recalled{}, recalled{}
	if text, err := os.ReadFile(root.recalledFile()); err == nil {
		_ = json.Unmarshal(text, &kept) // what is missing is read anew
	}
	known := len(kept)
	take := func(name string, read func() string) {
		if _, ok := kept[name]; !ok {
			kept[name] = t.client.mask.text(read())
		}
		parts[name] = kept[name]
	}
	for target, file := range t.client.memories(t.saveScope()) {
		take(target, func() string {
			text, err := memoryPrompt(target, file)
			if err != nil {
				root.notify(inOneLine(err))
			}
			return text
		})
	}
	if slices.Contains(toolsets, "skills") {
		if t.resumed && kept["skills"] == "" { // it may have made the first one itself
			delete(kept, "skills")
			known = -1
		}
		take("skills", func() string { return t.client.skillsPrompt(t.saveScope()) })
	}
	if text, err := json.Marshal(kept); err == nil && len(kept) != known {
		_ = os.WriteFile(root.recalledFile(), text, 0o600) // without it, a later turn only misses the cache
	}
	return parts
}

func (r recalled) prompt() string { return r["skills"] + r["memory"] + r["user"] }

// renewPrompt has the next conversation begin with the memories and skills as they are then.
func (s *session) renewPrompt() { _ = os.Remove(s.recalledFile()) }
