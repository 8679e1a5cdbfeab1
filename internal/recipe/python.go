package recipe

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/shell"
)

// requirementFiles are the usual names for what a project and its tests need.
var requirementFiles = strings.Fields(`requirements.txt requirements-dev.txt requirements_dev.txt dev-requirements.txt requirements-test.txt
	requirements_test.txt test-requirements.txt requirements/dev.txt requirements/test.txt requirements/tests.txt`)

// testExtras are the usual names for a package's optional dependencies that its tests need. pip passes over those that it lacks.
const testExtras = "'.[dev,test,tests,testing]'"

func detectPython(f folder) (project Project, found bool) {
	switch {
	case f.has("poetry.lock", "Pipfile.lock", "pdm.lock"): // other programs' projects
		return project, false
	case f.has("uv.lock") && f.has("pyproject.toml"):
		return uvProject(f), true
	}
	return pipProject(f)
}

func uvProject(f folder) Project {
	const sync = "uv sync --frozen --all-packages"
	venv := f.path(".venv")
	return Project{
		Dir: f.dir, Install: f.run(sync + " --no-install-workspace"), Scripts: []string{f.run(sync)},
		// A whole installation caches the build tools. The second takes the project's own packages out again.
		Warm:      f.run("{ " + sync + "; " + sync + " --no-install-workspace; }"),
		Installed: []string{venv}, Env: inVirtualEnv("$PWD/" + venv), Test: pythonTest(f, "uv run python"),
		Inputs: localPaths(f, f.read("uv.lock"), `(?m)^source = \{ (?:path|directory) = "(.+)" \}`),
	}
}

func pipProject(f folder) (project Project, found bool) {
	var wanted []string
	project = Project{Dir: f.dir, Installed: []string{"~/.venv"}, Env: inVirtualEnv("$HOME/.venv"), Test: pythonTest(f, "python")}
	for _, name := range requirementFiles {
		if !f.has(name) && !slices.Contains(f.folders, path.Dir(name)) {
			continue
		}
		if text := f.read(name); strings.TrimSpace(text) != "" {
			wanted = append(wanted, "-r "+shell.Quote(name))
			project.Inputs = append(project.Inputs, localPaths(f, text, `(?m)^\s*(?:-[rce]\s*|--\w+[= ])?([\w./-]*(?:/|\.txt)[\w./-]*)`)...)
		}
	}
	if f.has("setup.py") || f.has("pyproject.toml") && regexp.MustCompile(`(?m)^\s*\[(project|build-system)\]`).MatchString(f.read("pyproject.toml")) {
		wanted = append(wanted, "-e "+testExtras)
		project.Scripts = []string{f.run("pip install --no-deps -e .")}
	}
	// With the system's packages in sight, a test runner that the user has installed still works.
	project.Tool = `python3 -m venv --system-site-packages ~/.venv && export PATH="$HOME/.venv/bin:$PATH"`
	project.Install = f.run("pip install " + strings.Join(wanted, " "))
	return project, len(wanted) > 0
}

func inVirtualEnv(dir string) []string {
	return []string{"VIRTUAL_ENV=" + dir, "PATH=$VIRTUAL_ENV/bin:$PATH"}
}

// localPaths returns the paths that the first group of a pattern finds in a text, other than the project's own folder.
func localPaths(f folder, text, pattern string) (paths []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		if found := f.path(match[1]); found != f.dir {
			paths = append(paths, found)
		}
	}
	return paths
}

func pythonTest(f folder, python string) string {
	mentionsPytest := func(name string) bool { return f.has(name) && strings.Contains(f.read(name), "pytest") }
	switch {
	case f.has("pytest.ini", "conftest.py") || slices.ContainsFunc(append([]string{"pyproject.toml", "setup.cfg", "tox.ini"}, requirementFiles...), mentionsPytest):
		return f.run(python + " -m pytest")
	case slices.Contains(f.folders, "tests") || slices.Contains(f.folders, "test"):
		return f.run(python + " -m unittest")
	}
	return ""
}
