package tools

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Instructions is a file such as AGENTS.md.
type Instructions struct{ Path, Text string }

// given notes the guidance that results have given the model. A summary of the conversation would lose it.
type given struct {
	// mu guards the lists while calls run side by side.
	mu                   sync.Mutex
	skills, instructions []string
}

func (g *given) noteSkill(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Contains(g.skills, name) {
		g.skills = append(g.skills, name)
	}
}

// withInstructions adds to a file's lines the instructions of its folders that the model has not had yet.
// What does not fit into the result is only named.
func (o Options) withInstructions(lines, file string) string {
	if o.InstructionsFor == nil {
		return lines
	}
	o.given.mu.Lock()
	defer o.given.mu.Unlock()
	for _, found := range o.InstructionsFor(file) {
		if slices.Contains(o.given.instructions, found.Path) {
			continue
		}
		o.given.instructions = append(o.given.instructions, found.Path)
		addition := fmt.Sprintf("\n[Berth] The repository's instructions for this folder (%s):\n%s\n", found.Path, strings.TrimSpace(found.Text))
		if len(lines)+len(addition) > maxBody {
			addition = fmt.Sprintf("\n[Berth] Read %s, which has the repository's instructions for this folder.\n", found.Path)
		}
		lines += addition
	}
	return lines
}

// Guidance names the skills and the folders' instructions that the model has read, for a summary of the conversation.
func (s Set) Guidance() (text string) {
	g := s.options.given
	if len(g.skills) > 0 {
		text += "Skills, which skill_view shows again: " + firstOf(g.skills) + "\n"
	}
	if len(g.instructions) > 0 {
		text += "Instructions for folders, which read_file shows again: " + firstOf(g.instructions) + "\n"
	}
	return text
}
