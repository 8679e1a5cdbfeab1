package effect

import (
	"slices"
	"strings"
)

// findValues says how many values the tests and options of find take, where that is not one.
func findValues(primary string) int {
	switch primary {
	case "(", ")", "!", ",", "-a", "-and", "-o", "-or", "-not", "-print", "-print0", "-ls", "-prune", "-quit", "-delete", "-depth", "-d",
		"-xdev", "-mount", "-follow", "-noleaf", "-daystart", "-empty", "-true", "-false", "-readable", "-writable", "-executable",
		"-nouser", "-nogroup", "-ignore_readdir_race", "-warn", "-nowarn":
		return 0
	case "-fprintf":
		return 2
	}
	return pick(strings.HasPrefix(primary, "-"), 1, 0)
}

// findFiles judges find.
func (c *call) findFiles() {
	args := operands(c.args, "-H", "-L", "-P", "-E", "-X", "-x", "-s", "-O1", "-O2", "-O3", "--")
	n := slices.IndexFunc(args, func(w word) bool { return strings.HasPrefix(w.text, "-") || w.text == "(" || w.text == "!" })
	if n < 0 {
		n = len(args)
	}
	roots, rest := args[:n], args[n:]
	for _, root := range roots {
		c.touch(naming, root)
	}
	which, prints := everyPath, true
	for len(rest) > 0 && c.spend(stepCost*len(roots)) {
		primary := rest[0].text
		rest = rest[1:]
		values := rest[:min(findValues(primary), len(rest))]
		switch primary {
		case "-exec", "-execdir", "-ok", "-okdir":
			values, prints = c.findExec(rest, found(roots, which), strings.HasSuffix(primary, "dir")), false
			which = somePath
		case "-delete":
			for _, w := range found(roots, which) {
				c.touch(deleting, w)
			}
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			c.touch(writing, join(values[:min(1, len(values))], ""))
		case "-printf", "-ls":
			prints = false
		case "-files0-from":
			roots = []word{unknown}
		default:
			which = pick(narrows(primary, join(values, "").text), somePath, which)
		}
		rest = rest[len(values):]
	}
	if c.result.printed = unknown; prints {
		c.result.printed = listing(roots, which)
	}
}

// narrows says whether a test leaves out some of the files.
func narrows(primary, value string) bool {
	switch primary {
	case "-depth", "-xdev", "-mount", "-print", "-print0", "-true", "-follow", "-noleaf", "-ignore_readdir_race":
		return false
	case "-mindepth":
		return value != "1" && value != "0"
	case "-type":
		return value != "f"
	case "-name", "-iname", "-path":
		return value != "*"
	}
	return true
}

func found(roots []word, which string) []word {
	if len(roots) == 0 {
		roots = []word{{text: "."}}
	}
	return each(roots, func(root word) word { return root.with(strings.TrimSuffix(root.text, "/") + "/" + which) })
}

// findExec follows the command of -exec, and returns the words that it took.
func (c *call) findExec(args, files []word, inTheirDir bool) []word {
	end := 0
	for end < len(args) && args[end].text != ";" && (args[end].text != "+" || end == 0 || args[end-1].text != "{}") {
		end++
	}
	before := c.state
	for _, file := range files {
		if inTheirDir {
			c.change(func(s *state) { s.dirs = c.destinations(file) })
			file = word{text: "./" + file.text[len(file.text)-1:]}
		}
		c.wrap(c.filled(args[:end], file, "{}"), piped)
		c.state = before
	}
	return args[:min(end+1, len(args))]
}
