package recipe

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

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
		Inputs: func() []string {
			return f.pathsIn(f.read("uv.lock"), `(?m)^source = \{ (?:path|directory) = "(.+)" \}`)
		},
	}
}

func pipProject(f folder) (project Project, found bool) {
	var wanted, files []string
	project = Project{Dir: f.dir, Installed: []string{"~/.venv"}, Env: inVirtualEnv("$HOME/.venv"), Test: pythonTest(f, "python")}
	for _, name := range requirementFiles {
		if !f.has(name) && !slices.Contains(f.folders, path.Dir(name)) {
			continue
		}
		if text := f.read(name); strings.TrimSpace(text) != "" {
			wanted = append(wanted, "-r "+shell.Quote(name))
			files = append(files, f.path(name))
		}
	}
	if f.has("setup.py") || f.has("pyproject.toml") && regexp.MustCompile(`(?m)^\s*\[(project|build-system)\]`).MatchString(f.read("pyproject.toml")) {
		wanted = append(wanted, "-e "+testExtras)
		project.Scripts = []string{f.run("pip install --no-deps -e .")}
	}
	if f.has("pyproject.toml") {
		wanted = append(wanted, testGroups(f.read("pyproject.toml"))...)
	}
	project.Inputs = func() []string { return requiredPaths(f, append(files, f.path("pyproject.toml"))) }
	// With the system's packages in sight, a test runner that the user has installed still works.
	project.Tool = `python3 -m venv --system-site-packages ~/.venv && export PATH="$HOME/.venv/bin:$PATH"`
	project.Install = f.run("pip install " + strings.Join(wanted, " "))
	return project, len(wanted) > 0
}

// requiredPaths returns the other requirement files that some files name, and the local packages that pip would copy.
func requiredPaths(f folder, files []string) (paths []string) {
	const mostFiles = 100
	for i := 0; i < min(len(files), mostFiles); i++ {
		text := f.Read(files[i])
		beside := folder{dir: path.Dir(files[i])}
		for _, named := range beside.pathsIn(text, `(?m)^\s*(?:-[rc]\s*|--(?:requirement|constraint)[= ])([\w./-]+)`) {
			if !slices.Contains(files, named) {
				files = append(files, named)
			}
		}
		paths = append(paths, f.pathsIn(text, `(?m)(?:^\s*(?:-f\s*|--find-links[= ])?|file:(?://)?(?:\$?\{\w+\}/)?)([\w.-]*/[\w./-]*)`)...)
	}
	return append(paths, files...)
}

// testGroups returns, as words for a shell, the requirements in those dependency groups of a pyproject.toml that tests usually need.
func testGroups(pyproject string) (words []string) {
	var file struct {
		Groups map[string][]any `toml:"dependency-groups"`
	}
	_ = toml.Unmarshal([]byte(pyproject), &file) // pip reports what is wrong with it
	names := []string{"dev", "test", "tests", "testing"}
	for i := 0; i < len(names); i++ {
		for _, item := range file.Groups[names[i]] {
			table, _ := item.(map[string]any)
			if included, _ := table["include-group"].(string); included != "" && !slices.Contains(names, included) {
				names = append(names, included)
			} else if requirement, _ := item.(string); requirement != "" && !strings.HasPrefix(requirement, "-") {
				words = append(words, shell.Quote(requirement))
			}
		}
	}
	return words
}

func inVirtualEnv(dir string) []string {
	return []string{"VIRTUAL_ENV=" + dir, "PATH=$VIRTUAL_ENV/bin:$PATH"}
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
