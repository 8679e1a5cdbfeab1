package effect

import (
	"path"
	"slices"
	"strings"
)

// findValues says how many values a test or an option of find takes.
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

func isAction(primary string) bool {
	return slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir", "-delete"}, primary)
}

// selection is what the tests of find have let through so far.
type selection struct {
	roots                        []word
	narrowed, shallow, onlyFiles bool
	name                         string // what -name asks for, since the last -o
	negated                      bool
}

func (s *selection) test(primary, value string) {
	if primary == "-o" || primary == "-or" || primary == "-name" && !s.negated {
		s.name = value
	}
	s.negated = primary == "!" || primary == "-not"
	switch primary {
	case "-depth", "-xdev", "-mount", "-print", "-print0", "-true", "-follow", "-noleaf", "-ignore_readdir_race":
	case "-maxdepth":
		s.shallow = true
	case "-mindepth":
		s.narrowed = s.narrowed || value != "1" && value != "0"
	case "-type":
		s.onlyFiles, s.narrowed = true, s.narrowed || value != "f"
	case "-name", "-iname", "-path":
		s.narrowed = s.narrowed || value != "*"
	case "-files0-from":
		s.roots = []word{unknown}
	default:
		s.narrowed = true
	}
}

// selected returns the files, and by its name a guarded folder that find is looking for.
func (c *call) selected(s *selection) []word {
	which := everyPath
	if s.narrowed || s.shallow && s.onlyFiles {
		which = somePath
	} else if s.shallow { // everything, but only for a command that goes into folders itself
		which = everyEntry
	}
	files := found(s.roots, which)
	for _, dir := range c.place.guarded {
		if name := path.Base(dir); matchesName(s.name, name) {
			files = append(files, found(s.roots, name)...)
		}
	}
	return files
}

// findFiles judges find.
func (c *call) findFiles() {
	args := operands(c.args, "-H", "-L", "-P", "-E", "-X", "-x", "-s", "-O1", "-O2", "-O3", "--")
	n := slices.IndexFunc(args, func(w word) bool { return strings.HasPrefix(w.text, "-") || w.text == "(" || w.text == "!" })
	if n < 0 {
		n = len(args)
	}
	s, prints := selection{roots: args[:n]}, true
	for _, root := range s.roots {
		c.touch(naming, root)
	}
	for rest := args[n:]; len(rest) > 0 && c.spend(stepCost*n); {
		primary := rest[0].text
		rest = rest[1+c.findPrimary(&s, primary, rest[1:]):]
		prints = prints && !isAction(primary) && primary != "-printf" && primary != "-ls"
	}
	if c.result.printed = unknown; prints {
		c.result.printed = listing(c.selected(&s))
	}
}

// findPrimary judges one test or action, and returns how many of the words after it are its own.
func (c *call) findPrimary(s *selection, primary string, rest []word) int {
	n := min(findValues(primary), len(rest))
	switch primary {
	case "-exec", "-execdir", "-ok", "-okdir":
		s.narrowed = s.narrowed || strings.HasPrefix(primary, "-ok")
		n = c.findExec(rest, c.selected(s), strings.HasSuffix(primary, "dir"))
		s.narrowed = true
	case "-delete":
		for _, w := range c.selected(s) {
			c.touch(deleting, w)
		}
	case "-fprint", "-fprint0", "-fprintf", "-fls":
		c.touch(writing, join(rest[:min(1, n)], ""))
	default:
		if n > 0 && isAction(rest[0].text) { // finds differ in what takes a value
			n = 0
		}
		s.test(primary, join(rest[:n], "").text)
	}
	return n
}

func found(roots []word, which string) []word {
	if len(roots) == 0 {
		roots = []word{{text: "."}}
	}
	return each(roots, func(root word) word { return root.with(strings.TrimSuffix(root.text, "/") + "/" + which) })
}

// findExec follows the command of -exec, and returns how many words it took.
func (c *call) findExec(args, files []word, inTheirDir bool) int {
	end := 0
	for end < len(args) && args[end].text != ";" && (args[end].text != "+" || end == 0 || args[end-1].text != "{}") {
		end++
	}
	before := c.state
	defer c.overFiles()()
	for _, file := range files {
		if !c.spend(end + len(file.text)) {
			break
		}
		if inTheirDir {
			c.change(func(s *state) { s.dirs = c.destinations(file) })
			file = word{text: "./" + somePath}
		}
		c.wrap(c.filled(args[:end], file, "{}"), piped)
		c.state = before
	}
	return min(end+1, len(args))
}
