package hooks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/session/internal/summary"
)

// A lack is something without which a hook cannot judge the work.
type lack struct {
	// line is the hook's own complaint. Name is the program, file or module, if the line says which.
	line, name string
}

// complaints are what shells and the usual hook managers say of something that is not there. The first group, if any, has its name.
var complaints = []string{
	`([^\s:]+): command not found$`,
	`(?:sh|: (?:line )?\d+): (?:exec: |eval: )?([^\s:]+): not found$`,
	`([^\s:]+): (?:cannot execute|[^\s:]+: bad interpreter)`,
	`^env: (?:can't execute )?['‘]?([^\s'’:]+)['’]?: No such file`,
	`^/usr/bin/env: ['‘]?([^\s'’:]+)['’]?: No such file`,
	`: (?:line )?\d+: (?:\.: )?([^\s:]+): No such file or directory$`,
	`: \.: (?:cannot|Can't) open ([^\s:]+)`,
	`^make(?:\[\d+\])?: ([^\s:]+): No such file`,
	`: No module named '?([\w.]+)`,
	"^`(pre-commit)` not found",
	`npx canceled due to missing packages`,
	`(\S+) failed without output \(ENOENT\)`,
	`Task failed to spawn: (\S+)`,
	`(?i)([\w.+-]+)\W? (?:gem )?(?:is )?not (?:installed|found in (?:your )?\$?PATH)`,
	`/dev/tty: No such device or address`,
}

// findLack looks for such a complaint near the end of a failed hook's output. Shown is the result with its refused connections.
func findLack(result backends.Result, shown string) (lack, bool) {
	const lastLines = 5
	const cannotExecute, notFound = 126, 127
	output := strings.TrimSpace(string(result.Head) + string(result.Tail))
	lines := strings.Split(output, "\n")
	lines = lines[max(0, len(lines)-lastLines):]
	if skipped := "Can't find lefthook in PATH"; slices.Contains(lines, skipped) { // after which its hook exits with 0
		return lack{line: skipped}, true
	}
	if result.Code == 0 || result.TimedOut || result.Stopped {
		return lack{}, false
	}
	for _, complaint := range complaints {
		pattern := regexp.MustCompile(complaint)
		for _, line := range lines {
			if match := pattern.FindStringSubmatch(strings.TrimSpace(line)); match != nil {
				return lack{line: summary.Title(line), name: strings.Join(match[1:], "")}, true
			}
		}
	}
	// A refused connection counts only if the hook itself complains of that host.
	if refused := regexp.MustCompile(`A connection was refused: .*?([\w.-]+):\d+`).FindStringSubmatch(shown); refused != nil && strings.Contains(output, refused[1]) {
		return lack{line: "it needs " + refused[1] + ", which the sandbox may not reach"}, true
	}
	if result.Code == cannotExecute || result.Code == notFound {
		return lack{line: summary.Title(lines[len(lines)-1] + " (a program is missing)")}, true
	}
	return lack{}, false
}
