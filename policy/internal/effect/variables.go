package effect

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// declaration follows export, declare, local and their like.
func (j *judge) declaration(decl *syntax.DeclClause) {
	words := []word{{text: decl.Variant.Value}}
	var assigns []*syntax.Assign
	for _, a := range decl.Args {
		switch {
		case !a.Naked:
			assigns = append(assigns, a)
			j.localize(decl.Variant.Value, a.Name.Value)
		case a.Name != nil:
			words = append(words, word{text: a.Name.Value})
		default:
			words = append(words, j.words([]*syntax.Word{a.Value})...)
		}
	}
	c := j.assignments(words, assigns, exports(words))
	c.declare(words)
}

func exports(words []word) bool { return words[0].text == "export" || hasFlag(words[1:], 'x') }

func hasFlag(args []word, letter byte) bool {
	return slices.ContainsFunc(args, func(w word) bool {
		return strings.HasPrefix(w.text, "-") && strings.IndexByte(w.text, letter) > 0
	})
}

// assignments sets variables, and returns the command that does so. The words, if any, are a declaration's.
func (j *judge) assignments(words []word, assigns []*syntax.Assign, exported bool) *call {
	fixed := len(j.state.bindings) == 0
	assigned := make([]assignment, len(assigns))
	references := len(words) > 0 && words[0].text != "export" && hasFlag(words[1:], 'n')
	for i, a := range assigns {
		values := j.assigned(a)
		if references {
			values = []word{unknown}
		}
		assigned[i] = assignment{a.Name.Value, join(values, " ")}
		j.set(a.Name.Value, exported, values...)
	}
	command := j.describe(assigned, nil)
	if len(words) > 0 {
		start := j.describe(nil, words)
		command.Text = strings.TrimSpace(start.Text + " " + command.Text)
	}
	command.Fixed = fixed && j.atHome() && !slices.ContainsFunc(words, func(w word) bool { return !w.fixed() }) &&
		!slices.ContainsFunc(assigned, func(a assignment) bool { return !a.value.fixed() })
	command.spell(strings.ReplaceAll(command.Text, "'", ""))
	c := j.begin(command)
	for _, a := range assigned {
		b := j.state.bindings[a.name]
		c.judgeVariable(a, b != nil && b.exported)
	}
	if command.Text == "" {
		j.commands = j.commands[:c.index]
	}
	return c
}

func (j *judge) assigned(a *syntax.Assign) []word {
	values := []word{j.value(a.Value)}
	if a.Array != nil {
		values = nil
		for _, elem := range a.Array.Elems {
			if elem.Index != nil {
				j.expressions(elem.Index)
			}
			if elem.Value != nil {
				values = append(values, j.words([]*syntax.Word{elem.Value})...)
			}
		}
	}
	old := j.variable(a.Name.Value)
	switch {
	case a.Index != nil:
		j.expressions(a.Index)
		return []word{unknown}
	case !a.Append:
		return values
	case !j.spend(stepCost*len(old) + len(join(old, "").text)):
		return []word{unknown}
	case a.Array != nil:
		return slices.Concat(old, values)
	}
	return []word{join(slices.Concat(old, values), "")}
}

// declare follows the words of a declaration that the parser did not take for assignments.
func (c *call) declare(words []word) {
	exported, functions := exports(words), hasFlag(words[1:], 'f')
	for _, w := range words[1:] {
		name, text, assigns := strings.Cut(w.text, "=")
		value := w.with(text)
		switch {
		case strings.HasPrefix(name, anything) && exported:
			c.find(Opaque, "exports variables whose names are computed")
			continue
		case !syntax.ValidName(name) || functions:
			continue
		case !assigns && words[0].text == "local":
			value = unknown
		case !assigns && c.state.bindings[name] == nil:
			continue
		case !assigns:
			value = join(c.variable(name), " ")
		}
		c.localize(words[0].text, name)
		c.set(name, exported, value)
		if c.spend(len(value.text)) && (assigns || exported) {
			c.judgeVariable(assignment{name, value}, exported)
		}
	}
}

// localize notes what a variable was before a function made it its own.
func (j *judge) localize(builtin, name string) {
	if len(j.frames) == 0 || builtin == "export" || builtin == "readonly" {
		return
	}
	locals := j.frames[len(j.frames)-1].locals
	if _, seen := locals[name]; !seen {
		locals[name] = j.state.bindings[name]
	}
}
