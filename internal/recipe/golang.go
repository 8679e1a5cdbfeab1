package recipe

import (
	"fmt"
	"slices"
)

// keepGoCache dates the build cache far ahead. Go would otherwise touch each entry that it uses,
// which has an overlay copy the entry, and would delete the others after five days.
const keepGoCache = `find "$(go env GOCACHE)" -type f -exec touch -t 203712310000 {} +`

// warmSeconds bounds the first session's wait in a large module, of which a task may test one package. What is compiled by then is kept.
const warmSeconds = 90

// forAtMost returns a shell line that ends a program after some seconds. Not every system has timeout(1).
func forAtMost(seconds int, program string) string {
	return fmt.Sprintf(`{ %s & job=$!; waited=0; while [ $waited -lt %d ] && kill -0 $job 2>/dev/null; do sleep 1; waited=$((waited + 1)); done; `+
		`kill $job 2>/dev/null; wait $job; }`, program, seconds)
}

func detectGo(f folder) (Project, bool) {
	if !f.has("go.mod", "go.work") {
		return Project{}, false
	}
	install, packages := "go mod download", "./..."
	if slices.Contains(f.folders, "vendor") {
		install = "go list -m"
	}
	if f.has("go.work") {
		packages = "$(go list -m -f '{{.Dir}}/...')"
	}
	// The tests are compiled, and not run. Go's cache goes by the content of files, so nothing in it can be stale.
	warm := f.run(forAtMost(warmSeconds, "go test -count=1 -exec=true "+packages)) + "; " + keepGoCache
	return Project{Dir: f.dir, Install: f.run(install), Warm: warm, Test: f.run("go test " + packages)}, true
}
