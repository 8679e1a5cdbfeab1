package effect

import (
	"path"
	"slices"
	"strings"
)

// changeDir follows cd, pushd and popd.
func (c *call) changeDir() {
	before := c.state
	args := operands(c.args, "--", "-L", "-P", "-e")
	dirs, sure := []string{anything}, true
	switch {
	case c.name == "popd" && len(args) == 0 && len(before.pushed) > 0:
		dirs = before.pushed[len(before.pushed)-1]
		c.change(func(s *state) { s.pushed = s.pushed[:len(s.pushed)-1] })
	case c.name == "cd" && len(args) == 0:
		dirs = c.destinations(join(c.variable("HOME"), " "))
	case c.name == "popd" || len(args) == 0:
	case args[0].text == "-" && len(before.previous) > 0:
		dirs = before.previous
	case strings.IndexAny(args[0].text, "+-") == 0, before.bindings["CDPATH"] != nil && strings.IndexAny(args[0].text, "/.") != 0:
	default:
		c.touch(naming, args[0])
		dirs = c.destinations(args[0])
		sure = len(args) == 1 && (args[0].text == ".." || !slices.ContainsFunc(dirs, c.mayBeMissing))
	}
	c.change(func(s *state) {
		s.dirs, s.previous = dirs, before.dirs
		if c.name == "pushd" && len(s.pushed) < maxDepth {
			s.pushed = append(slices.Clip(s.pushed), before.dirs)
		}
	})
	c.bind("PWD", nil)
	failed := *before
	failed.ended = failed.ended || sure
	c.result = outcome{pick(c.name == "cd" && (len(args) == 0 || args[0].text != "-"), word{}, unknown), &failed}
}

// destinations returns where a change to dir leads from each place that the shell may be in.
func (j *judge) destinations(dir word) (all []string) {
	for _, from := range j.state.dirs {
		to := j.place.locate(from, dir)
		if dir.glob && j.place.owns(to) {
			to = strings.NewReplacer("*", aName, "?", aName).Replace(to)
		} else if dir.glob || strings.Contains(to, anything) {
			to = anything
		}
		all = union(all, []string{fewer(to)})
	}
	return all
}

// mayBeMissing is false for a folder that was found or made, or that holds one that must exist.
func (j *judge) mayBeMissing(dir string) bool {
	holds := func(other string) bool { return under(other, dir) }
	return !hasHole(dir) && !j.made[dir] && !holds(j.place.Dir) &&
		!slices.ContainsFunc(j.place.own, holds) && !slices.ContainsFunc(j.place.homes, holds)
}

func (j *judge) noteFolder(dir word) {
	for name := j.absolute(dir); j.place.owns(name) && !j.made[name] && j.spend(len(name)); name = path.Dir(name) {
		j.made[name] = true
	}
}
