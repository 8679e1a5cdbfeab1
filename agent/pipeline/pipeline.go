// Package pipeline reads a pipeline file, checks all of it, and runs its steps
// in the order of their needs. A [Runner] does the steps and merges their files.
package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// Pipeline is a file that has been checked.
type Pipeline struct {
	name   string
	inputs []string
	// Steps are in the order of the file.
	Steps []*Step
}

// Step is a task for a subagent, or a command.
type Step struct {
	ID    string
	Needs []string
	// Line is where the step begins in its file.
	Line int
	Settings

	// failsOnConflict keeps the step's conflicts from being resolved.
	failsOnConflict bool

	task, run template
	verify    []template
	// A step is done once for each of its items, or for each line of lines.
	items []template
	lines template
	// needLines has the line of each of Needs.
	needLines []int
}

// Settings are a step's own. Zero values leave the session's in force.
type Settings struct {
	// Agent is left out of the JSON if it is empty, so that a job keeps its digest from release to release.
	Agent          string `json:",omitempty"`
	Model, Backend string
	Toolsets       []string
	ToolLimits     map[string]int
	MaxTurns       int
}

// IsTask tells a step that needs a model from a command.
func (s *Step) IsTask() bool { return s.task.text != "" }

func (s *Step) fansOut() bool { return s.items != nil || s.lines.text != "" }

func (p *Pipeline) step(id string) *Step {
	if i := slices.IndexFunc(p.Steps, func(s *Step) bool { return s.ID == id }); i >= 0 {
		return p.Steps[i]
	}
	return nil
}

// CheckInputs fails unless there is a value for each of the file's inputs, and no other.
func (p *Pipeline) CheckInputs(values map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(p.inputs, name) {
			return hint.Errorf("%s has no input %q", p.name, name).Hint("%s", choices("inputs", p.inputs))
		}
	}
	for _, name := range p.inputs {
		if _, ok := values[name]; !ok {
			return hint.Errorf("%s needs the input %s", p.name, name).Hint("add --input %s=VALUE", name)
		}
	}
	return nil
}

func choices(what string, names []string) string {
	if len(names) == 0 {
		return "there are no " + what
	}
	return "the " + what + " are " + strings.Join(names, ", ")
}

// mistakes collects what is wrong with a file.
type mistakes []mistake

type mistake struct {
	line int
	text string
}

func (m *mistakes) add(line int, format string, args ...any) {
	*m = append(*m, mistake{line, fmt.Sprintf(format, args...)})
}

func (m mistakes) err(file string) error {
	const most = 20
	if len(m) == 0 {
		return nil
	}
	slices.SortStableFunc(m, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	m = slices.Compact(m)
	var text strings.Builder
	for _, e := range m[:min(len(m), most)] {
		fmt.Fprintf(&text, "%s:%d: %s\n", file, e.line, e.text)
	}
	if len(m) > most {
		fmt.Fprintf(&text, "and %d more\n", len(m)-most)
	}
	return hint.Errorf("%s", strings.TrimSuffix(text.String(), "\n")).Hint("mend the file; nothing was started")
}
