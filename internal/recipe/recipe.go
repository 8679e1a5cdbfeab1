// Package recipe finds the projects in a repository's files, and the commands that install their dependencies.
// It runs nothing. The files are not trusted, so the commands are for a sandbox alone.
package recipe

import (
	"path"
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
	// Inputs has the files and folders on which Install depends, beside those that [IsInput] accepts.
	Inputs []string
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
}

var ecosystems = []ecosystem{
	{[]string{"go.sum", "go.work"}, detectGo},
	{[]string{"Cargo.lock"}, detectCargo},
	{[]string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"}, detectNode},
	{[]string{"uv.lock", "requirements.txt"}, detectPython},
}

// sideFolders hold projects that a repository's own tests seldom need.
var sideFolders = strings.Fields(`bench benchmark benchmarks demo demos doc docs documentation example examples fixtures fuzz hack node_modules
	sample samples scripts site template templates test testdata tests third_party tools vendor website`)

// maxSiblings bounds the projects of one language below the top. A repository with more is a collection, of which a task needs few.
const maxSiblings = 3

// Detect returns each language's project at the top of a repository. For a language without one there,
// it returns the project that start lies in, or else those in the folders just below the top.
func Detect(files Files, start string) (projects []Project) {
	top := openFolder(files, ".")
	var below []folder
	for _, name := range top.folders {
		if !strings.HasPrefix(name, ".") && !slices.Contains(sideFolders, strings.ToLower(name)) {
			below = append(below, openFolder(files, name))
		}
	}
	for _, e := range ecosystems {
		found := e.around(top, path.Clean(start))
		if found == nil {
			found = e.among(below)
		}
		projects = append(projects, found...)
	}
	return projects
}

// around returns the project at the top, or else the outermost project on the way to start.
func (e ecosystem) around(top folder, start string) []Project {
	if project, found := e.detect(top); found {
		return []Project{project}
	}
	dir := "."
	for name := range strings.SplitSeq(start, "/") {
		dir = path.Join(dir, name)
		if project, found := e.detect(openFolder(top.Files, dir)); found {
			return []Project{project}
		}
	}
	return nil
}

func (e ecosystem) among(folders []folder) (projects []Project) {
	for _, f := range folders {
		if !f.has(e.lockfiles...) {
			continue
		}
		project, found := e.detect(f)
		// Two projects cannot both have their Python first on PATH.
		clashes := len(projects) > 0 && slices.ContainsFunc(project.Env, func(v string) bool { return strings.HasPrefix(v, "VIRTUAL_ENV=") })
		if found && !clashes {
			projects = append(projects, project)
		}
	}
	if len(projects) > maxSiblings {
		return nil
	}
	return projects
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

// run returns a line for the top of the repository, which runs a command in the folder.
func (f folder) run(command string) string {
	if f.dir == "." {
		return command
	}
	return "cd " + shell.Quote("./"+f.dir) + " && " + command
}
