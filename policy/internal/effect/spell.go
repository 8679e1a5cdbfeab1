package effect

import (
	"path"
	"slices"
	"strings"
)

// assignment is NAME=value.
type assignment struct {
	name  string
	value word
}

// describe returns a command without its findings.
func (j *judge) describe(assigned []assignment, words []word) Command {
	c := Command{Fixed: len(j.state.bindings) == 0 && j.atHome(), Away: !j.atHome()}
	parts := make([]string, 0, len(assigned)+len(words))
	for _, a := range assigned {
		parts = append(parts, fillHoles(a.name, placeholder)+"="+display(a.value))
		c.Fixed = c.Fixed && a.value.fixed()
	}
	for _, w := range words {
		parts = append(parts, display(w))
		c.Fixed = c.Fixed && w.fixed()
	}
	c.Text = strings.Join(parts, " ")
	j.spend(len(c.Text))
	if len(words) > 0 {
		c.spell(strings.Join(parts[len(assigned):], " "))
		c.spellWords(words[0].text, words[1:])
	}
	return c
}

func (w word) fixed() bool { return !w.computed && !w.glob && w.known() }

// spellWords adds the forms without quotes: with and without the program's folder, expanded and as written.
func (c *Command) spellWords(program string, args []word) {
	expanded, written := make([]string, 1, len(args)+1), make([]string, 1, len(args)+1)
	for _, w := range args {
		text := fillHoles(w.text, placeholder)
		expanded = append(expanded, text)
		if w.source != "" {
			text = strings.ReplaceAll(strings.ReplaceAll(fillHoles(w.source, placeholder), `"`, ""), "'", "")
		}
		written = append(written, text)
	}
	for _, name := range slices.Compact([]string{program, path.Base(program)}) {
		expanded[0] = fillHoles(name, placeholder)
		written[0] = expanded[0]
		c.spell(strings.Join(expanded, " "))
		c.spell(strings.Join(written, " "))
	}
}

// spellSubcommand adds the forms without the options that come before the words of a subcommand.
func (c *call) spellSubcommand(places []int) {
	if len(places) == 0 || places[len(places)-1] == len(places)-1 {
		return
	}
	var args []word
	for _, i := range places {
		args = append(args, c.args[i])
	}
	c.command().spellWords(c.name, append(args, c.args[places[len(places)-1]+1:]...))
}

// display is a word as Text has it: its value, unless its source says more.
func display(w word) string {
	if w.source == placeholder || w.source != "" && (!w.known() || !w.computed || strings.HasPrefix(w.text, "/dev/fd/")) {
		return fillHoles(w.source, placeholder)
	}
	return fillHoles(quoted(w), placeholder)
}

// quoted returns a word as a shell would read it back.
func quoted(w word) string {
	special := " \t\n\r'\"\\$`;&|<>(){}#*?["
	if w.glob || w.text == "[" {
		special = strings.TrimRight(special, "*?[")
	}
	if w.text != "" && w.text[0] != '~' && !strings.ContainsAny(w.text, special) {
		return w.text
	}
	return "'" + strings.ReplaceAll(w.text, "'", `'\''`) + "'"
}
