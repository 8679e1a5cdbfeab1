package pipeline

import (
	"maps"
	"slices"
	"strings"
)

// UserText returns what the user has written for the models: the inputs, the
// items and the tasks, with a space wherever a step's result would go.
func (p *Pipeline) UserText(inputs map[string]string) string {
	const enough = 4 * MaxSize
	var text strings.Builder
	add := func(t template, item string) string {
		if text.Len() > enough {
			return ""
		}
		filled := t.fill(func(name string) string {
			if input, isInput := strings.CutPrefix(name, "inputs."); isInput {
				return inputs[input]
			} else if name == "item" {
				return item
			}
			return " "
		})
		text.WriteString(filled + "\n")
		return filled
	}
	text.WriteString(strings.Join(slices.Collect(maps.Values(inputs)), "\n") + "\n")
	for _, step := range p.Steps {
		add(step.task, " ")
		for item := range strings.FieldsSeq(add(step.lines, " ")) {
			add(step.task, item)
		}
		for _, item := range step.items {
			add(step.task, add(item, " "))
		}
	}
	return text.String()
}
