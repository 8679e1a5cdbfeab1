package effect

import (
	"strings"
)

// later follows code that runs at some other time, if at all.
func (c *call) later(code word) {
	before, left := c.state, c.branching.left
	defer c.guarded()()
	c.nested(code, piped)
	c.state, c.branching.left = before, left
}

// runTraps follows the traps from one on again, with the variables and the directory that the shell ends with.
func (j *judge) runTraps(first int) {
	if len(j.state.traps) <= first || !j.descend() {
		return
	}
	defer j.ascend()
	defer j.guarded()()
	for _, code := range j.state.traps[first:] {
		if code.text != anything {
			j.script(code.text, piped)
		}
	}
}

func (c *call) alias() {
	for _, arg := range c.args {
		if name, text, ok := strings.Cut(arg.text, "="); ok {
			c.later(arg.with(text))
			c.bind(aliasKey(name), &binding{values: []word{arg.with(text)}})
		}
	}
}
