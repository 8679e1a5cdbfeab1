package effect

import (
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect/table"
)

// guess judges an argument that the program may do anything with.
func (c *call) guess(w word) {
	if name, value, ok := strings.Cut(w.text, "="); ok && !strings.ContainsAny(name, "/ ") {
		w = w.with(value)
		c.judgeVariable(assignment{name, w}, false)
	} else if !strings.Contains(w.text, "/") && !c.traits.Has(table.Tests) {
		c.task(w.text)
	}
	switch {
	case strings.Contains(w.text, "://"):
		c.contact(w)
	case strings.ContainsAny(w.text, "\n^$|(") || strings.HasPrefix(w.text, "//") && strings.ContainsAny(w.text, ":."):
		// a pattern, prose, or a build system's label
	case c.leadsOutside(w):
		c.touch(searching, w)
		c.touch(guessing, w)
	default:
		c.touch(naming, w)
	}
}

var sendingTasks = []string{"publish", "deploy", "push", "upload"}

// task judges the name of a script, a target or a subcommand, such as deploy.sh or docker-push.
func (c *call) task(name string) {
	parts := strings.FieldsFunc(strings.TrimSuffix(name, path.Ext(name)), func(r rune) bool { return strings.ContainsRune("-_:", r) })
	if len(parts) == 0 || slices.ContainsFunc(parts, isCheck) {
		return
	}
	for _, part := range []string{parts[0], parts[len(parts)-1]} {
		for _, task := range sendingTasks {
			// A capital may go on, as in publishToMaven.
			if rest, ok := strings.CutPrefix(part, task); ok && (rest == "" || rest[0] >= 'A' && rest[0] <= 'Z') {
				c.find(Remote, "runs "+shown(name)+", which by its name sends something out")
			}
		}
	}
}

func isCheck(part string) bool {
	return slices.Contains([]string{"test", "tests", "spec", "check", "lint", "pre", "dry", "validate", "verify"}, part)
}

func (c *call) scriptArgument(arg word) {
	if !strings.HasPrefix(arg.text, "-") {
		c.guess(arg)
	} else if _, value, _ := strings.Cut(arg.text, "="); strings.ContainsAny(value, "/.") {
		c.guess(arg.with(value))
	}
}
