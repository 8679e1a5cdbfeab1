package effect

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/berth/berth/policy/internal/effect/table"
)

// builtin follows the commands that change the shell itself, and says whether this is one.
func (c *call) builtin() bool {
	switch c.name {
	case "cd", "pushd", "popd":
		c.changeDir()
		return true
	case "eval":
		c.find(Opaque, "runs text as code, with eval")
		c.result = c.nested(join(operands(c.args, "--"), " "), c.in)
		return true
	case "source", ".":
		if args := operands(c.args, "--"); len(args) > 0 {
			c.traits |= table.Posix | table.Inline
			c.runFile(args[0], true)
		}
		return true
	case "trap":
		if args := operands(c.args, "--", "-p", "-l"); len(args) > 1 && args[0].text != "-" {
			c.later(args[0])
			c.change(func(s *state) { s.traps = append(slices.Clip(s.traps[:min(len(s.traps), maxDepth)]), args[0]) })
		}
	case "alias":
		c.alias()
	case "export", "declare", "typeset", "local", "readonly":
		c.declare(append([]word{{text: c.name}}, c.args...))
	case "read", "mapfile", "readarray", "getopts":
		c.readVariables()
	case "unset":
		c.unset()
	case "set", "shift":
		c.setParams()
	case "exit", "return", "break", "continue":
		c.leave()
	default:
		return false
	}
	c.result.printed = word{}
	return true
}

// operands drops the given options from the start of args.
func operands(args []word, options ...string) []word {
	for len(args) > 0 && slices.Contains(options, args[0].text) {
		args = args[1:]
	}
	return args
}

// readVariables gives a lone variable the line that is known to come, and any other an unknown value.
func (c *call) readVariables() {
	names := slices.DeleteFunc(slices.Clone(c.args), func(w word) bool { return !syntax.ValidName(w.text) })
	value := c.content(c.in)
	value = value.with(strings.TrimSpace(value.text))
	if c.name != "read" || len(names) > 1 || strings.Contains(value.text, "\n") || hasFlag(c.args, 'u') {
		value = unknown
	}
	if len(names) == 0 {
		names = []word{{text: "REPLY"}}
	}
	for _, name := range names {
		c.set(name.text, false, value)
		c.judgeVariable(assignment{name.text, value}, false)
	}
}

func (c *call) unset() {
	variables := !hasFlag(c.args, 'f')
	for _, arg := range c.args {
		c.bind(functionKey(arg.text), nil)
		if variables && syntax.ValidName(arg.text) {
			c.set(arg.text, false)
		}
	}
}

func (c *call) setParams() {
	params, errexit := c.state.params, c.state.errexit
	if c.name == "shift" {
		if params = nil; len(c.args) == 0 && c.state.params != nil && len(c.state.params.values) > 1 {
			params = &binding{values: slices.Delete(slices.Clone(c.state.params.values), 1, 2)}
		}
		c.change(func(s *state) { s.params = params })
		return
	}
	for i := 0; i < len(c.args); i++ {
		text := c.args[i].text
		if text == "--" || !strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "+") {
			params = &binding{values: append([]word{unknown}, operands(c.args[i:], "--")...)}
			break
		}
		if strings.HasSuffix(text, "o") && i+1 < len(c.args) {
			i++
		}
		if strings.Contains(text, "e") || c.args[i].text == "errexit" {
			errexit = text[0] == '-'
		}
	}
	c.change(func(s *state) { s.params, s.errexit = params, errexit })
}

func (c *call) leave() {
	c.branching.exits++
	if left := c.branching.left; c.name != "exit" && left != nil {
		c.branching.left = c.merge(left, c.state)
	} else if c.name != "exit" {
		c.branching.left = c.state
	}
	// Outside a function or a loop, all but exit fail, and the shell goes on.
	if c.name == "exit" || c.name == "return" && len(c.frames) > 0 || c.name != "return" && c.branching.loops > 0 {
		c.change(func(s *state) { s.ended = true })
	}
}

// kill allows signals to the line's own jobs.
func (c *call) kill() {
	args := c.args
	if len(args) > 0 && strings.HasPrefix(args[0].text, "-") {
		switch args[0].text {
		case "-0", "-l", "-L", "--list", "--help":
			return
		case "-s", "-n", "--signal":
			args = args[min(1, len(args)-1):]
		}
		args = operands(args[1:], "--")
	}
	for _, arg := range args {
		if !strings.HasPrefix(strings.TrimPrefix(arg.text, "-"), "%") {
			c.find(System, "signals a process that this line did not start")
		}
	}
}
