package effect

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/berth/berth/policy/internal/effect/table"
)

// call is one command while it is judged.
type call struct {
	*judge
	index  int // in judge.commands
	name   string
	args   []word
	in     input
	traits table.Traits
	uses   []table.Use
	result outcome
	ran    bool // it was given something to run
	traffic
}

func (j *judge) begin(c Command) *call {
	j.commands = append(j.commands, c)
	return &call{judge: j, index: len(j.commands) - 1, result: outcome{printed: unknown}}
}

func (c *call) command() *Command { return &c.commands[c.index] }

func (c *call) find(kind Kind, reason string) { c.command().add(Finding{kind, reason}) }

// simple follows assignments and the words after them.
func (j *judge) simple(expr *syntax.CallExpr, in input) outcome {
	words := j.words(expr.Args)
	if len(words) == 0 {
		j.assignments(nil, expr.Assigns, false)
		if len(expr.Assigns) > 0 && !strings.ContainsAny(j.written(expr), "(`") {
			return j.surely(word{})
		}
		return j.either(word{})
	}
	assigned := make([]assignment, len(expr.Assigns))
	for i, a := range expr.Assigns {
		assigned[i] = assignment{a.Name.Value, j.value(a.Value)}
	}
	return j.run(assigned, words, in, true)
}

// run follows a command. Only one that the shell itself looks up can be a function or an alias.
func (j *judge) run(assigned []assignment, words []word, in input, byShell bool) outcome {
	if !j.descend() {
		return j.either(unknown)
	}
	defer j.ascend()
	c := j.begin(j.describe(assigned, words))
	c.name, c.args, c.in = words[0].text, words[1:], in
	j.spend(len(in.content.text) / 4)
	if in.from != fromNowhere {
		c.command().Fixed = false
	}
	outer := j.state.bindings
	for _, a := range assigned {
		c.judgeVariable(a, true)
		j.set(a.name, true, a.value)
	}
	if !byShell || !c.defined() {
		c.program(words[0])
	}
	for _, a := range assigned {
		j.bind(a.name, outer[a.name])
	}
	if c.result.failed == nil {
		c.result.failed = j.state
	}
	return c.result
}

// defined follows a function or an alias, and says whether that is all that the name can be.
func (c *call) defined() bool {
	c.expandAlias(c.name)
	b := c.state.bindings[functionKey(c.name)]
	if b == nil {
		return false
	}
	c.result.printed = c.callFunction(b.function, &binding{values: append([]word{unknown}, c.args...)})
	return !b.unsure
}

// wrap follows the command that this one runs.
func (c *call) wrap(words []word, in input) {
	c.ran = true
	var assigned []assignment
	for len(words) > 0 {
		name, value, ok := strings.Cut(words[0].text, "=")
		if !ok || strings.ContainsAny(name, "/ "+holes) {
			break
		}
		assigned, words = append(assigned, assignment{name, words[0].with(value)}), words[1:]
	}
	if len(words) == 0 {
		return
	}
	before, first := c.state, len(c.commands)
	result := c.run(assigned, words, in, false)
	c.result.printed = result.printed
	if c.traits.Has(table.Inline) {
		c.result = result
	} else {
		c.state = before
	}
	c.enclose(first)
}

// enclose clears the findings of the commands from first on if they run on another system: this one's own covers them.
func (c *call) enclose(first int) {
	for i := first; i < len(c.commands) && c.traits.Has(table.Elsewhere); i++ {
		c.commands[i].Findings = nil
	}
}
