package knowledge

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/berth/berth/agent/memory"
	"github.com/berth/berth/agent/skills"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/redact"
)

// maxSkillsIndex bounds the bytes that skills add to every request.
const maxSkillsIndex = 24_000

// A Snapshot keeps the memories and the index of skills as they were when a conversation began,
// so that the provider can go on caching the system prompt. A session's children share its snapshot.
type Snapshot struct {
	// Path is the file that keeps it.
	Path string
	Mask *redact.Masker
	// Notify hears of a memory or a skill that cannot be read.
	Notify func(string)

	mu sync.Mutex
}

// A Prompt has the parts of the system prompt that come from memories and skills.
type Prompt map[string]string

func (p Prompt) String() string { return p["skills"] + p["memory"] + p["user"] }

// HasSkills reports whether the prompt lists any skill.
func (p Prompt) HasSkills() bool { return p["skills"] != "" }

// Prompt returns the memories of a scope and, with withSkills, the index of its skills.
// A resumed session that had no skills looks again, since it may have made the first skill itself.
func (s *Snapshot) Prompt(scope Scope, withSkills, resumed bool) Prompt {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := Prompt{}
	if text, err := os.ReadFile(s.Path); err == nil {
		_ = json.Unmarshal(text, &kept) // what is missing is read anew
	}
	if resumed && withSkills && !kept.HasSkills() {
		delete(kept, "skills")
	}
	readers := map[string]func() string{}
	for target, file := range scope.Memories() {
		readers[target] = func() string { return s.memoryPrompt(target, file) }
	}
	if withSkills {
		readers["skills"] = func() string { return s.skillsPrompt(scope) }
	}
	prompt, grown := Prompt{}, false
	for name, read := range readers {
		if _, has := kept[name]; !has {
			kept[name] = s.Mask.Text(read())
			grown = true
		}
		prompt[name] = kept[name]
	}
	if text, err := json.Marshal(kept); err == nil && grown {
		_ = os.WriteFile(s.Path, text, 0o600) // without the file, a later turn only misses the provider's cache
	}
	return prompt
}

// Renew has the next conversation begin with the memories and skills as they are then.
func (s *Snapshot) Renew() { _ = os.Remove(s.Path) }

var memoryHeadings = map[string]string{"memory": "Your notes from earlier sessions", "user": "What you know of the user"}

// memoryPrompt returns the part of the system prompt for one file, as far as that can be read.
func (s *Snapshot) memoryPrompt(target string, file memory.File) string {
	entries, err := file.Read()
	if err != nil {
		s.Notify(fmt.Sprintf("a memory is left out: %s; mend or remove the file", hint.OneLine(err)))
		return ""
	}
	if len(entries) == 0 {
		return ""
	}
	text := fmt.Sprintf("\n# %s (%s)\n%s\n", memoryHeadings[target], file.Usage(entries.Size()), entries)
	if utf8.ValidString(text) {
		return text
	}
	if err := file.CheckUTF8(); err != nil {
		s.Notify(hint.OneLine(err))
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

func (s *Snapshot) skillsPrompt(scope Scope) string {
	found := scope.Skills(s.Notify)
	if len(found) == 0 {
		return ""
	}
	return "\n# Skills\nThese are the user's procedures. If one fits the task, read it with skill_view before you begin.\n" + skills.Index(found, maxSkillsIndex)
}
