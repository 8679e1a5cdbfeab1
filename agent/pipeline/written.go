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
		filled := t.fill(valuesOf(inputs, item, func(string) string { return " " }))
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
