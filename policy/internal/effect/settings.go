package effect

import (
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect/table"
)

// judgeVariable judges what a variable makes programs do. Exports outlast the line, so this cannot wait for a use.
func (c *call) judgeVariable(a assignment, exported bool) {
	if entry := table.Variable(a.name); entry != nil {
		c.judgeValue(entry, a.value)
	} else if exported && strings.Contains(a.value.text, "/") {
		c.touch(naming, a.value)
		c.service(a.value)
	}
}

// gitSetting judges key=value, or a key and the operand after it.
func (c *call) gitSetting(u table.Use) {
	key, text, ok := strings.Cut(u.Value, "=")
	value := c.arg(u).with(text)
	if !ok && u.Arg+1 < len(c.args) {
		value = c.args[u.Arg+1]
	} else if !ok {
		return
	}
	if strings.HasPrefix(key, anything) {
		c.find(Opaque, "gives git a setting that is computed")
	}
	if entry := table.GitSetting(strings.ToLower(key)); entry != nil {
		c.judgeValue(entry, value)
	}
}

// judgeValue judges the value of a variable or of a setting as part of this command.
func (c *call) judgeValue(entry *table.Entry, value word) {
	if value.text != "" {
		part := call{judge: c.judge, index: c.index, name: c.name, args: []word{value}}
		part.apply(entry.Only(value.text))
	}
}

// setsGit says whether git config changes a setting, rather than showing one.
func (c *call) setsGit() bool {
	i := slices.IndexFunc(c.uses, func(u table.Use) bool { return u.Role == table.Setting })
	return c.traits.Has(table.Edits) || i >= 0 && c.uses[len(c.uses)-1].Role == table.Text
}

// runtimeFlags judges a variable such as NODE_OPTIONS.
func (c *call) runtimeFlags(flags word) {
	for flag := range strings.FieldsSeq(flags.text) {
		name, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimLeft(flag, "-"), ":", "="), "=")
		loads := slices.Contains([]string{"require", "import", "loader", "experimental-loader", "toolexec", "exec", "javaagent", "agentpath"}, name)
		if loads || strings.HasPrefix(flag, "-r") && flag != "-race" || strings.HasPrefix(flag, "-M") {
			c.find(Opaque, "makes other programs load code that the line does not show")
		}
	}
}

// searchPath judges a new PATH: in a folder that all can write to, any name may be any program.
func (c *call) searchPath(w word) {
	for dir := range strings.SplitSeq(w.text, ":") {
		if name := path.Clean(dir); isSharedTemp(name) && !c.place.owns(name) && !under(name, c.place.Home) {
			c.find(Opaque, "takes programs from "+shown(dir)+", which is outside the workspace")
		}
	}
}

// staged says whether an install is sent to a folder of the line's choosing, which is judged where it is named.
func (c *call) staged() bool {
	for name, b := range c.state.bindings {
		if entry := table.Variable(name); b.exported && entry != nil && entry.Traits().Has(table.Staged) {
			return true
		}
	}
	return c.traits.Has(table.Staged)
}
