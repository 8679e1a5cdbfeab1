package recipe

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/shell"
)

// installEvents are the scripts that npm, pnpm and Yarn 1 run for a project's own packages when they install, in order.
var installEvents = []string{"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"}

// A nodeManager is npm, pnpm or Yarn, as one project uses it.
type nodeManager struct {
	name, install string
	// fetch, if set, installs the manager unless the sandbox has it.
	fetch string
	// events are the scripts that it runs when it installs.
	events []string
	// installed has the paths that it fills beside node_modules.
	installed []string
}

func detectNode(f folder) (Project, bool) {
	// The dependencies of some projects are committed, or Bun's.
	if !f.has("package.json") || slices.Contains(f.folders, "node_modules") || f.has("bun.lock", "bun.lockb") && !f.has("package-lock.json") {
		return Project{}, false
	}
	root := readManifest(f)
	manager := chooseManager(f, root)
	packages := append(inBuildOrder(members(root, manager)), root)
	project := Project{Dir: f.dir, Tool: manager.fetch, Manifests: map[string]string{}}
	if root.Scripts["test"] != "" && !strings.Contains(root.Scripts["test"], "no test specified") {
		project.Test = f.run(manager.name + " test")
	}
	if len(packages) > 1 || len(root.dependencies()) > 0 || manager.name != "npm" {
		project.Install = f.run(manager.install)
	}
	if manager.fetch != "" {
		project.Env = []string{"PATH=$HOME/.local/bin:$PATH"}
	}
	for _, name := range manager.installed {
		project.Installed = append(project.Installed, f.path(name))
	}
	project.Inputs = func() []string { return copiedPaths(f, packages, manager) }
	// npm links only those of a workspace's programs that exist, and makes them executable, as it installs.
	relink := func(wanted func(manifest) bool) {
		hasPrograms := func(p manifest) bool { return p.dir != f.dir && p.Bin != nil && wanted(p) }
		if names := namesOf(packages, hasPrograms); manager.name == "npm" && names != nil {
			project.Scripts = append(project.Scripts, f.run("npm rebuild --ignore-scripts "+shell.Quote(names...)))
		}
	}
	relink(func(p manifest) bool { return p.installScripts(manager) == nil })
	runsScripts := !npmrcSets(f, "ignore-scripts")
	for _, p := range packages {
		project.Packages = append(project.Packages, p.dir)
		project.Installed = append(project.Installed, p.path("node_modules"))
		if scripts := p.installScripts(manager); scripts != nil && runsScripts {
			project.Manifests[p.path("package.json")] = p.withoutScripts(manager.events)
			project.Scripts = append(project.Scripts, scripts...)
			relink(func(other manifest) bool { return other.dir == p.dir })
		}
	}
	return project, true
}

// copiedPaths returns the repository's own folders and archives that a manager copies into node_modules, in place of linking them.
func copiedPaths(f folder, packages []manifest, manager nodeManager) (paths []string) {
	linksFolders := manager.name == "npm" && !npmrcSets(f, "install-links")
	for _, p := range packages {
		for _, local := range p.localDependencies() {
			if !linksFolders || !openFolder(f.Files, local).has("package.json") {
				paths = append(paths, local)
			}
		}
	}
	if manager.name == "pnpm" { // its settings can have it copy the workspace's packages too
		paths = append(paths, f.pathsIn(f.read("pnpm-lock.yaml"), `directory: '?([^,'\n]+)'?, type: directory`)...)
	}
	return paths
}

// installScripts returns the lines that run the package's own part of an installation.
func (p manifest) installScripts(manager nodeManager) (lines []string) {
	for _, event := range manager.events {
		buildsAddon := event == "install" && p.has("binding.gyp") && p.Scripts["install"]+p.Scripts["preinstall"] == ""
		switch {
		case buildsAddon:
			lines = append(lines, p.run("npm exec --call 'node-gyp rebuild'"))
		case p.Scripts[event] != "" && !p.runsAround(event, manager):
			lines = append(lines, p.run(manager.name+" run "+event))
		}
	}
	return lines
}

// runsAround reports whether running another of the install scripts runs this one too, as `npm run prepare` runs postprepare.
func (p manifest) runsAround(event string, manager nodeManager) bool {
	hooks := []string{"preinstall", "postinstall", "preprepare", "postprepare"}
	if !slices.Contains(hooks, event) || manager.name != "npm" {
		return false
	}
	main, found := strings.CutPrefix(event, "pre")
	if !found {
		main = strings.TrimPrefix(event, "post")
	}
	return p.Scripts[main] != ""
}

// npmrcSets reports whether the folder's .npmrc turns a setting on.
func npmrcSets(f folder, key string) bool {
	return f.has(".npmrc") && regexp.MustCompile(`(?m)^\s*`+key+`\s*=\s*true`).MatchString(f.read(".npmrc"))
}

func chooseManager(f folder, root manifest) nodeManager {
	name, version := root.pinnedManager()
	switch {
	case name == "pnpm" || name == "" && f.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		return pnpm(f, version)
	case name == "yarn" || name == "" && f.has("yarn.lock") && !f.has("package-lock.json"):
		return yarn(f, version)
	case f.has("package-lock.json", "npm-shrinkwrap.json"):
		return nodeManager{name: "npm", install: "npm ci --no-audit", events: installEvents}
	}
	return nodeManager{name: "npm", install: "npm install --no-audit --no-package-lock", events: installEvents}
}

func pnpm(f folder, version string) nodeManager {
	m := nodeManager{name: "pnpm", install: "pnpm install --no-lockfile", events: append([]string{"pnpm:devPreinstall"}, installEvents...)}
	usual := "10"
	if f.has("pnpm-lock.yaml") {
		m.install = "pnpm install --frozen-lockfile"
		if format := regexp.MustCompile(`^lockfileVersion: '?(\d)`).FindStringSubmatch(f.read("pnpm-lock.yaml")); format != nil {
			usual = cmp.Or(map[string]string{"5": "7", "6": "8"}[format[1]], usual)
		}
	}
	// The workspace and the home are different mounts, so left to itself, pnpm would put its store among the project's files.
	m.fetch = fetchManager("pnpm", "pnpm", version, usual) + " && pnpm config set store-dir ~/.local/share/pnpm/store"
	return m
}

func yarn(f folder, version string) nodeManager {
	if strings.HasPrefix(version, "1.") || version == "" && !f.has(".yarnrc.yml") {
		return nodeManager{name: "yarn", install: "yarn install --frozen-lockfile", fetch: fetchManager("yarn", "yarn", version, "1"), events: installEvents}
	}
	m := nodeManager{
		name: "yarn", install: "yarn install", fetch: fetchManager("yarn", "@yarnpkg/cli-dist", version, "4"), events: installEvents[:3],
		installed: []string{".pnp.cjs", ".pnp.loader.mjs", ".pnp.data.json", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz"},
	}
	if f.has("yarn.lock") {
		m.install += " --immutable"
	}
	return m
}

// fetchManager returns a line that installs a package manager in the home, unless the
// sandbox has the pinned version. Without a pin, any version that runs will do.
func fetchManager(program, npmPackage, pinned, usual string) string {
	present := program + " --version >/dev/null 2>&1"
	if pinned != "" {
		present = fmt.Sprintf(`[ "$(%s --version 2>/dev/null)" = %s ]`, program, pinned)
	}
	return fmt.Sprintf(`export PATH="$HOME/.local/bin:$PATH" && { %s || { npm install --global --force --prefix ~/.local %s@%s && hash -r; }; }`,
		present, npmPackage, cmp.Or(pinned, usual))
}
