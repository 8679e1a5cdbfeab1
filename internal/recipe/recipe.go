// Package recipe finds the projects in a repository's files, and the commands that install their dependencies.
// It runs nothing. The files are not trusted, so the commands are for a sandbox alone.
package recipe

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/shell"
)

// Files are those of a repository. Paths are relative to its top, which is ".".
type Files interface {
	// List returns the names in a folder.
	List(dir string) (files, folders []string)
	// Read returns the text of a file, or nothing.
	Read(path string) string
}

// A Project is a folder whose dependencies one package manager installs. Its commands run at the top of the repository.
type Project struct {
	Dir string
	// Install installs the dependencies that others have written. It is the line that the user is told.
	Install string
	// Tool, if set, readies the package manager in the project's folder.
	Tool string
	// Warm, if set, fills a cache. It pays only where the result is kept, and it may fail.
	Warm string
	// Manifests take the place of the project's own during Install, by path. They lack the project's install scripts.
	Manifests map[string]string
	// Scripts do the rest of an installation. They build from the project's own files, so their results are never kept.
	Scripts []string
	// Installed has the paths that Install fills, beside caches. One that begins with ~/ is in the home.
	Installed []string
	// Env has NAME=value for variables with which commands find what is installed.
	Env []string
	// Inputs, if set, returns the files and folders on which Install depends, beside those that [IsInput] accepts. It may read a large lockfile.
	Inputs func() []string
	// Packages are the folders with the project's manifests.
	Packages []string
	// Test is the project's usual test command, if it has one.
	Test string
}

// Command returns the line that readies the package manager, and then installs.
func (p Project) Command() string {
	switch {
	case p.Tool == "":
		return p.Install
	case p.Dir == ".":
		return p.Tool + " && " + p.Install
	}
	return folder{dir: p.Dir}.run(p.Tool) + " && cd - >/dev/null && " + p.Install
}

// An ecosystem knows the projects of one language.
type ecosystem struct {
	// lockfiles show that a folder below the top is a project of its own.
	lockfiles []string
	// detect reports false if the folder has no such project.
	detect func(folder) (Project, bool)
	// hasToolsAtTop says that a project at the top often holds only tools, with the real projects below it.
	hasToolsAtTop bool
}

var ecosystems = []ecosystem{
	{[]string{"go.sum", "go.work"}, detectGo, false},
	{[]string{"Cargo.lock"}, detectCargo, false},
	{[]string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"}, detectNode, true},
	{[]string{"uv.lock", "requirements.txt"}, detectPython, false},
}

// sideFolders hold projects that a repository's own tests seldom need.
var sideFolders = strings.Fields(`bench benchmark benchmarks demo demos doc docs documentation example examples fixtures fuzz hack node_modules
	sample samples scripts site template templates test testdata tests third_party tools vendor website`)

// maxSiblings bounds the projects of one language below the top. A repository with more is a collection, of which a task needs few.
const maxSiblings = 3

// Detect returns each language's project at the top of a repository. It adds the project that start
// lies in, and for a language that has neither, those in the folders just below the top.
func Detect(files Files, start string) (projects []Project) {
	top := openFolder(files, ".")
	var below []folder
	for _, name := range top.folders {
		if !strings.HasPrefix(name, ".") && !slices.Contains(sideFolders, strings.ToLower(name)) {
			below = append(below, openFolder(files, name))
		}
	}
	for _, e := range ecosystems {
		projects = append(projects, e.find(top, below, path.Clean(start))...)
	}
	return projects
}

func (e ecosystem) find(top folder, below []folder, start string) []Project {
	projects := e.add(nil, top)
	dir := "."
	for name := range strings.SplitSeq(start, "/") {
		dir = path.Join(dir, name)
		if f := openFolder(top.Files, dir); projects == nil || f.has(e.lockfiles...) {
			projects = e.add(projects, f)
		}
	}
	if projects != nil && !e.hasToolsAtTop {
		return projects
	}
	all := slices.Clone(projects)
	for _, f := range below {
		if f.has(e.lockfiles...) {
			all = e.add(all, f)
		}
	}
	if len(all)-len(projects) > maxSiblings {
		return projects
	}
	return all
}

// add appends the project of a folder, if it has one that is no part of the others.
func (e ecosystem) add(projects []Project, f folder) []Project {
	// Two projects cannot both have their Python first on PATH.
	excludes := func(p Project) bool { return p.Dir == f.dir || slices.Contains(p.Packages, f.dir) || p.HasVirtualEnv() }
	if slices.ContainsFunc(projects, excludes) {
		return projects
	}
	if project, found := e.detect(f); found {
		return append(projects, project)
	}
	return projects
}

// HasVirtualEnv reports whether the project is Python's.
func (p Project) HasVirtualEnv() bool {
	return slices.ContainsFunc(p.Env, func(variable string) bool { return strings.HasPrefix(variable, "VIRTUAL_ENV=") })
}

// A folder is one of the repository's, with the names in it.
type folder struct {
	Files
	dir            string
	files, folders []string
}

func openFolder(files Files, dir string) folder {
	f := folder{Files: files, dir: dir}
	f.files, f.folders = files.List(dir)
	return f
}

// has reports whether the folder has a file with one of the names.
func (f folder) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(f.files, name) })
}

func (f folder) path(name string) string { return path.Join(f.dir, name) }

func (f folder) read(name string) string { return f.Read(f.path(name)) }

// pathsIn returns the paths that the first group of a pattern finds in a text, taken as relative to the folder. It leaves out the folder itself.
func (f folder) pathsIn(text, pattern string) (paths []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		if found := f.path(match[1]); found != f.dir {
			paths = append(paths, found)
		}
	}
	return paths
}

// run returns a line for the top of the repository, which runs a command in the folder.
func (f folder) run(command string) string {
	if f.dir == "." {
		return command
	}
	return "cd " + shell.Quote("./"+f.dir) + " && " + command
}
