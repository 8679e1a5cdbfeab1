package effect

import (
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect/table"
)

func (c *call) useCode(u table.Use) {
	w := c.arg(u)
	switch u.Role {
	case table.Command:
		c.wrap(c.rest(u), c.in)
	case table.Line:
		c.childShell(join(c.rest(u), " "), nil, c.in)
	case table.Shell:
		c.shellArgument(w)
	case table.Script:
		c.ran = true
		c.runFile(w, c.traits.Has(table.Posix))
		c.scriptArguments(path.Base(w.text), c.args[u.Arg+1:])
	case table.Load:
		c.runFile(w, false)
	case table.Startup:
		if strings.Contains(w.text, "/") && !isHarmlessDevice(w.text) {
			c.runFile(w, false)
		}
	case table.Flags:
		c.runtimeFlags(w)
	case table.Code:
		c.inlineCode(w)
	case table.Debug:
		if !slices.Contains(debuggerCommands, w.text) {
			c.inlineCode(w)
		}
	case table.Sed:
		c.sed(w)
	case table.Awk:
		c.awk(w)
	case table.SQLite:
		c.sqlite(w)
	case table.Setting:
		c.gitSetting(u)
	case table.Alias:
		line, isShell := strings.CutPrefix(w.text, "!")
		c.childShell(w.with(pick(isShell, line, "git "+line)), nil, piped)
	}
}

// shellArgument follows the line of sh -c, or one that a program hands to a shell, such as a pager.
func (c *call) shellArgument(line word) {
	if !c.traits.Has(table.Posix) {
		c.childShell(line, nil, piped)
		return
	}
	params := &binding{values: []word{{text: c.name}}}
	if last := c.uses[len(c.uses)-1]; last.Role == table.Params {
		params.values = c.rest(last)
	}
	c.childShell(line, params, c.in)
}

// childShell follows a line in a new shell.
func (c *call) childShell(line word, params *binding, in input) {
	before, left, first := c.state, c.branching.left, len(c.commands)
	c.state = before.forChild(params)
	c.result.printed = c.nested(line, in).printed
	c.runTraps(0)
	c.state, c.branching.left = before, left
	c.enclose(first)
}

// nested follows a line in this shell.
func (c *call) nested(line word, in input) outcome {
	c.ran = true
	if strings.Contains(line.text, anything) {
		c.find(Opaque, "runs shell code that is computed")
	}
	if strings.TrimSpace(line.text) == anything || !c.descend() {
		return c.either(unknown)
	}
	defer c.ascend()
	return c.script(line.text, in)
}

// runInput judges an interpreter that takes its program from standard input.
func (c *call) runInput() {
	c.ran, c.command().Fixed = true, false
	if c.in.from == fromFile && !isInput(c.in.content.text) {
		c.runFile(c.in.content, c.traits.Has(table.Posix))
		return
	}
	if c.in.from != fromDocument || !c.traits.Has(table.Posix) {
		c.find(Opaque, "runs whatever code comes on its standard input")
	}
	c.runContent(c.content(c.in), c.traits.Has(table.Posix))
}

func (c *call) runContent(code word, isShell bool) {
	switch {
	case strings.TrimSpace(code.text) == anything && c.in.from != fromDocument:
	case isShell:
		c.shellFile(code, nil, piped)
	default:
		c.readCode(code.text)
	}
}

// shellFile follows the text of a script, which source runs in this shell.
func (c *call) shellFile(code word, params *binding, in input) {
	if c.traits.Has(table.Inline) {
		c.result = c.nested(code, in)
	} else {
		c.childShell(code, params, in)
	}
}

func isInput(name string) bool {
	return name == "-" || name == "/dev/stdin" || name == "/dev/fd/0" || name == "/proc/self/fd/0"
}

// runFile judges a file of code. The workspace's own may run; what this line put in one is read.
func (c *call) runFile(w word, isShell bool) {
	if isInput(w.text) {
		c.runInput()
		return
	}
	name := c.absolute(w)
	content, written := c.files[name]
	c.touch(reading, w)
	switch {
	case under(name, "/dev/fd"):
		c.find(Opaque, "runs the output of another command")
		c.runContent(content, isShell)
		return
	case content.fetched:
		c.find(Opaque, "runs "+w.shown()+", which it has just downloaded")
	case strings.Contains(w.text, "://"):
		c.find(Opaque, "runs code from "+w.shown())
	case strings.Contains(name, anything):
		c.find(Opaque, "runs "+w.unknownAs("a file that cannot be known in advance"))
	case !written && c.place.isToolSetup(name):
	case c.leadsOutside(w) && (!isToolFolder(path.Dir(name)+"/") || !c.place.owns(name)):
		c.find(Opaque, "runs "+w.shown()+", which is outside the workspace")
	}
	if written {
		c.command().Fixed = false
		if strings.TrimSpace(content.text) != anything && (isShell || isShellScript(name, content.text)) {
			delete(c.files, name) // it may run itself
			c.shellFile(content.with(strings.TrimPrefix(content.text, anything)), c.scriptParams(w), c.in)
			c.files[name] = content
		}
	}
}

// scriptParams returns $0, $1... of a script, or nil if it is loaded rather than run.
func (c *call) scriptParams(script word) *binding {
	if len(c.uses) == 0 { // it is the command itself
		return &binding{values: append([]word{script}, c.args...)}
	}
	if last := c.uses[len(c.uses)-1]; last.Role == table.Script && last.Value == script.text {
		return &binding{values: c.rest(last)}
	}
	return nil
}

func isShellScript(name, content string) bool {
	first, _, _ := strings.Cut(content, "\n")
	if strings.HasPrefix(first, "#!") {
		return strings.HasSuffix(first, "sh") || strings.Contains(first, "sh ")
	}
	return path.Ext(name) == ".sh" || path.Ext(name) == ""
}
