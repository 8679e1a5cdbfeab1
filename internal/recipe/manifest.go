package recipe

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"
)

// A manifest is a package.json, with its folder.
type manifest struct {
	folder `json:"-"`
	text   string

	Name, PackageManager                                string
	Bin                                                 any
	Scripts                                             map[string]string
	Dependencies, DevDependencies, OptionalDependencies map[string]string
}

// readManifest returns what can be made out of a folder's package.json. The package manager reports what is wrong with it.
func readManifest(f folder) manifest {
	m := manifest{folder: f, text: f.read("package.json")}
	_ = json.Unmarshal([]byte(m.text), &m)
	return m
}

func (p manifest) dependencies() map[string]string {
	all := map[string]string{}
	for _, some := range []map[string]string{p.Dependencies, p.DevDependencies, p.OptionalDependencies} {
		maps.Copy(all, some)
	}
	return all
}

// localDependencies returns the repository's folders and archives that the package depends on by path.
func (p manifest) localDependencies() (paths []string) {
	for _, spec := range p.dependencies() {
		if local, isFile := strings.CutPrefix(spec, "file:"); isFile || strings.HasPrefix(spec, "./") || strings.HasPrefix(spec, "../") {
			paths = append(paths, p.path(local))
		}
	}
	slices.Sort(paths)
	return paths
}

// pinnedManager returns what the field packageManager names, or nothing.
func (p manifest) pinnedManager() (name, version string) {
	match := regexp.MustCompile(`^(npm|pnpm|yarn)@(\d[\w.-]*)?`).FindStringSubmatch(p.PackageManager)
	if match == nil {
		return "", ""
	}
	return match[1], match[2]
}

// withoutScripts returns the manifest's text, changed so that installing runs none of the package's own code.
func (p manifest) withoutScripts(events []string) string {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal([]byte(p.text), &fields) // it has been read once
	scripts := maps.Clone(p.Scripts)
	maps.DeleteFunc(scripts, func(event, _ string) bool { return slices.Contains(events, event) })
	if p.has("binding.gyp") { // without an install script, that file is built
		scripts = map[string]string{"install": "exit 0"}
	}
	fields["scripts"], _ = json.Marshal(scripts) // strings always encode
	text, _ := json.Marshal(fields)
	return string(text)
}

// members returns the other packages of a workspace, and those that npm links from the repository's own folders.
func members(root manifest, manager nodeManager) (found []manifest) {
	const mostPatterns = 200
	patterns := workspacePatterns(root, manager)
	patterns = patterns[:min(len(patterns), mostPatterns)]
	dirs := map[string]bool{}
	for _, pattern := range patterns {
		if !strings.HasPrefix(pattern, "!") {
			findPackages(root.folder, root.path(pattern), dirs)
		}
	}
	for _, pattern := range patterns {
		if excluded, negated := strings.CutPrefix(pattern, "!"); negated {
			maps.DeleteFunc(dirs, func(dir string, _ bool) bool { return doublestar.MatchUnvalidated(root.path(excluded), dir) })
		}
	}
	delete(dirs, root.dir)
	found = []manifest{root}
	add := func(dir string) {
		if f := openFolder(root.Files, dir); f.has("package.json") {
			found = append(found, readManifest(f))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		add(dir)
	}
	for i := 0; i < len(found) && manager.name == "npm"; i++ {
		for _, local := range found[i].localDependencies() {
			if !dirs[local] && local != root.dir {
				dirs[local] = true
				add(local)
			}
		}
	}
	return found[1:]
}

func workspacePatterns(root manifest, manager nodeManager) (patterns []string) {
	if manager.name == "pnpm" {
		var workspace struct{ Packages []string }
		_ = yaml.Unmarshal([]byte(root.read("pnpm-workspace.yaml")), &workspace) // pnpm reports what is wrong with it
		return workspace.Packages
	}
	list := gjson.Get(root.text, "workspaces")
	if list.IsObject() {
		list = list.Get("packages")
	}
	for _, pattern := range list.Array() {
		patterns = append(patterns, pattern.String())
	}
	return patterns
}

// findPackages adds the folders that match a pattern to dirs. It looks only where the pattern can match.
func findPackages(root folder, pattern string, dirs map[string]bool) {
	const deepest, longest, mostGroups = 8, 300, 3
	if len(pattern) > longest || strings.Count(pattern, "{") > mostGroups || !doublestar.ValidatePattern(pattern) {
		return
	}
	base, rest := doublestar.SplitPattern(pattern)
	depth := strings.Count(rest, "/") + 1
	if strings.Contains(rest, "**") {
		depth = deepest
	}
	for level := []string{base}; len(level) > 0 && depth > 0; depth-- {
		var next []string
		for _, dir := range level {
			_, folders := root.List(dir)
			for _, name := range folders {
				below := path.Join(dir, name)
				if name != "node_modules" {
					next = append(next, below)
				}
				if doublestar.MatchUnvalidated(pattern, below) {
					dirs[below] = true
				}
			}
		}
		level = next
	}
}

// inBuildOrder puts each package after those that it depends on.
func inBuildOrder(packages []manifest) (ordered []manifest) {
	byName := map[string]manifest{}
	for _, p := range packages {
		byName[p.Name] = p
	}
	seen := map[string]bool{}
	var visit func(manifest)
	visit = func(p manifest) {
		if seen[p.dir] {
			return
		}
		seen[p.dir] = true
		local := p.localDependencies()
		for _, name := range slices.Sorted(maps.Keys(p.dependencies())) {
			if dependency, isMember := byName[name]; isMember {
				visit(dependency)
			}
		}
		for _, other := range packages { // a dependency by path may have any name
			if slices.Contains(local, other.dir) {
				visit(other)
			}
		}
		ordered = append(ordered, p)
	}
	for _, p := range packages {
		visit(p)
	}
	return ordered
}

func namesOf(packages []manifest, wanted func(manifest) bool) (names []string) {
	for _, p := range packages {
		if wanted(p) && p.Name != "" && !strings.HasPrefix(p.Name, "-") {
			names = append(names, p.Name)
		}
	}
	return names
}
