package effect

import (
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect/table"
)

// filled returns a command with an item in place of each of the marks.
func (c *call) filled(command []word, item word, marks ...string) []word {
	return each(command, func(w word) word {
		for _, mark := range marks {
			if n := strings.Count(w.text, mark); n > 0 && mark != "" && c.spend(n*len(item.text)) {
				whole := w.text == mark
				w = w.with(strings.ReplaceAll(w.text, mark, item.text))
				w.inherit(item)
				w.computed, w.source = true, pick(whole, placeholder, "")
			}
		}
		return w
	})
}

// itemSource returns what xargs or parallel takes its items from.
func (c *call) itemSource() word {
	if files := c.withRole(table.Read); len(files) > 0 {
		return c.content(input{fromFile, files[0]})
	}
	return c.content(c.in)
}

// items returns the words or the lines of a list.
func (c *call) items(content word, wholeLines bool) []word {
	if !c.spend(len(content.text) * 8) {
		content = unknown
	}
	var f fields
	f.split(content, pick(wholeLines, "\n", " \t\n"))
	if f.end(); len(f.done) == 0 {
		f.done = []word{unknown}
	}
	return each(f.done, func(w word) word {
		return word{text: strings.Trim(w.text, `'"`), glob: content.glob, computed: true, source: placeholder}
	})
}

// ownCommand judges the options of a program that runs a command for each item, and returns that command.
func (c *call) ownCommand() []word {
	m := table.Find(c.name).Match(texts(c.args))
	var command []word
	for _, u := range slices.Concat(m.Options, m.Operands) {
		if u.Role == table.Command {
			command = c.rest(u)
		}
	}
	isCommand := func(u table.Use) bool { return u.Role == table.Command }
	m.Options, m.Operands = slices.DeleteFunc(m.Options, isCommand), slices.DeleteFunc(m.Operands, isCommand)
	c.apply(m)
	return command
}

func (c *call) xargs() {
	command := c.ownCommand()
	if len(command) == 0 {
		c.result.printed = c.content(c.in)
		return
	}
	defer c.overFiles()()
	if !c.traits.Has(table.Fills) {
		c.wrap(slices.Concat(command, c.items(c.itemSource(), false)), input{})
		return
	}
	marks := append([]string{"{}"}, texts(c.withRole(table.Mark))...)
	marks = marks[len(marks)-1:] // the last one given counts
	for _, item := range c.items(c.itemSource(), true) {
		if !c.spend(len(command)) {
			break
		}
		c.wrap(c.filled(command, item, marks...), input{})
	}
	c.result.printed = unknown
}

// parallel follows GNU parallel, which hands its command to a shell, or without one runs each item.
func (c *call) parallel() {
	command := c.ownCommand()
	if len(c.args) == 1 && (c.args[0].text == "--help" || c.args[0].text == "--version") {
		return
	}
	defer c.overFiles()()
	items := c.items(c.itemSource(), true)
	if i := slices.IndexFunc(command, func(w word) bool { return strings.HasPrefix(w.text, ":::") }); i >= 0 {
		items = slices.DeleteFunc(slices.Clone(command[i:]), func(w word) bool { return strings.HasPrefix(w.text, ":::") })
		if command[i].text == "::::" {
			items = []word{unknown}
		}
		command = command[:i]
	}
	line := join(command, " ")
	marks := []string{"'{}'", `"{}"`, "{}", "{.}", "{/}", "{//}", "{/.}", "{1}", "{2}"}
	if own := c.withRole(table.Mark); len(own) > 0 {
		marks = append(marks, own[0].text)
	}
	if len(command) > 0 && !containsAny(line.text, marks...) {
		line = line.with(line.text + " {}")
	}
	for _, item := range items {
		if !c.spend(len(line.text)) {
			break
		}
		if len(command) == 0 {
			c.childShell(item, nil, input{})
			continue
		}
		// The item goes in as a parameter, since parallel quotes it.
		c.childShell(c.filled([]word{line}, word{text: `"$1"`}, marks...)[0], &binding{values: []word{unknown, item}}, input{})
	}
	c.result.printed = unknown
}

func (c *call) fd() {
	command := c.ownCommand()
	if i := slices.IndexFunc(command, func(w word) bool { return w.text == ";" }); i >= 0 {
		command = command[:i]
	}
	if len(command) == 0 {
		return
	}
	marks := []string{"{}", "{.}", "{/}", "{//}", "{/.}"}
	if !containsAny(join(command, " ").text, marks...) {
		command = append(slices.Clip(command), word{text: "{}"})
	}
	for _, file := range found(c.withRole(table.Name, table.Dir), somePath) {
		if c.spend(len(command)) {
			c.wrap(c.filled(command, file, marks...), input{})
		}
	}
	c.result.printed = unknown
}
