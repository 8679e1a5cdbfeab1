package recipe

import "slices"

// keepGoCache dates the build cache far ahead. Go would otherwise touch each entry that it uses,
// which has an overlay copy the entry, and would delete the others after five days.
const keepGoCache = `find "$(go env GOCACHE)" -type f -exec touch -t 203712310000 {} +`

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
	warm := f.run("go test -count=1 -exec=true "+packages) + "; " + keepGoCache
	return Project{Dir: f.dir, Install: f.run(install), Warm: warm, Test: f.run("go test " + packages)}, true
}
