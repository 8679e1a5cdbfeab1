package effect

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect/table"
)

// printer follows the commands that only print something that can be worked out, and says whether this is one.
func (c *call) printer() bool {
	var printed word
	switch c.name {
	case "echo":
		printed = join(operands(c.args, "-n", "-e", "-E", "-ne", "-en"), " ")
		printed = printed.with(pick(hasFlag(c.args[:min(1, len(c.args))], 'e'), unescape(printed.text), printed.text) + "\n")
	case "printf":
		printed = c.printf()
	case "pwd":
		printed = c.workingDir()
	case "jobs":
		printed.text = ownJob
		if hasFlag(c.args, 'x') {
			c.wrap(c.args[1:], c.in)
		}
	case "true", ":":
	case "false", "test", "[":
		c.result.printed = word{}
		return true
	default:
		return false
	}
	c.result = c.surely(printed)
	return true
}

// print works out what a program of the table prints, and notes what it leaves on the disk.
func (c *call) print(hasPaths bool) {
	printed := &c.result.printed
	switch {
	case c.ran || c.printPath():
	case c.traits.Has(table.Rewrites):
	case c.name == "mkdir":
		for _, dir := range c.withRole(table.Change) {
			c.noteFolder(dir)
		}
		*printed = word{}
	case c.name == "cat" || c.name == "tee":
		c.copyInput()
	case c.traits.Has(table.Root) && c.atHome():
		*printed = word{text: c.place.Workspace}
	case c.traits.Has(table.Installed):
		*printed = word{text: "/usr/" + aName}
	case c.traits.Has(table.Word) && !slices.ContainsFunc(c.args, isPathFormat):
		*printed = word{text: aName}
	case c.traits.Has(table.Lists):
		*printed = listing(found(c.withRole(table.Read, table.Tree, table.Name), somePath))
	case c.traits.Has(table.Filter) && !hasPaths:
		in := c.content(c.in)
		if *printed = in.with(fewer(in.text)); in.known() {
			*printed = unknown
		}
	case c.contacted:
		*printed = downloaded
	}
}

// isPathFormat is true of a format such as /var/%F, with which date or seq prints a path.
func isPathFormat(w word) bool {
	before, _, isFormat := strings.Cut(w.text, "%")
	return isFormat && (strings.ContainsAny(before, "/"+anything) || strings.Contains(w.text, ".."))
}

// listing is the output of a program that prints paths.
func listing(paths []word) word {
	lines := join(paths, "\n")
	lines.computed = true
	return lines.with(lines.text + "\n")
}

func (c *call) copyInput() {
	sources := c.withRole(table.Read)
	switch {
	case len(sources) == 0:
		c.result.printed = c.content(c.in)
	case len(sources) == 1:
		c.result.printed = c.content(input{fromFile, sources[0]})
	}
	appends := hasFlag(c.args, 'a')
	for _, target := range c.withRole(table.Write) {
		c.divert(c.result.printed, diversion{c.absolute(target), appends})
	}
}

// printPath follows the programs that print one path.
func (c *call) printPath() bool {
	args := c.withRole(table.Name)
	var w word
	switch {
	case c.name == "mktemp":
		w = c.mktemp()
	case len(args) != 1:
		return false
	case c.name == "basename" && args[0].fixed() && len(c.args) == 1:
		w = args[0].with(path.Base(args[0].text))
	case c.name == "basename":
		w.text = aName
	case strings.Contains(args[0].text, anything):
		return false
	case c.name == "dirname" && strings.ContainsAny(path.Base(args[0].text), pathHoles):
		w = renamed(args[0])
	case c.name == "dirname":
		w = args[0].with(path.Dir(strings.TrimSuffix(args[0].text, "/")))
	case len(c.state.dirs) == 1 && (c.name == "realpath" && len(c.args) == 1 || c.name == "readlink" && hasFlag(c.args, 'f')):
		w = args[0].with(c.place.followed(c.absolute(args[0])))
	case c.name == "which":
		w.text = "/usr/" + aName + "/" + path.Base(args[0].text)
	default:
		return false
	}
	c.result.printed = w
	return true
}

// mktemp returns the new path. One of mktemp's own choosing is harmless wherever it is, so it counts as the workspace's.
func (c *call) mktemp() word {
	dir := word{text: cmp.Or(c.place.Temp, c.place.Workspace)}
	if c.state.bindings["TMPDIR"] != nil {
		dir = join(c.variable("TMPDIR"), " ")
	}
	if dirs := c.withRole(table.Change); len(dirs) > 0 {
		dir = dirs[0]
	} else if templates := c.withRole(table.Name); len(templates) > 0 && !hasFlag(c.args, 't') {
		dir = templates[0].with(path.Dir(templates[0].text))
		c.touch(changing, templates[0])
	}
	return dir.with(dir.text + "/tmp." + aName)
}
