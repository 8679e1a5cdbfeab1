package recipe_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/recipe"
)

type files struct{ fstest.MapFS }

// filesOf takes a path, its content, a path, and so on.
func filesOf(pairs ...string) files {
	f := files{fstest.MapFS{}}
	for i := 0; i < len(pairs); i += 2 {
		f.MapFS[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return f
}

func (f files) List(dir string) (names, folders []string) {
	entries, _ := fs.ReadDir(f.MapFS, dir)
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, entry.Name())
		} else {
			names = append(names, entry.Name())
		}
	}
	return names, folders
}

func (f files) Read(path string) string {
	content, _ := f.ReadFile(path)
	return string(content)
}

const withDependency = `{"dependencies": {"a": "1"}}`

func TestDetectedLines(t *testing.T) {
	for want, repo := range map[string]files{
		"":                  filesOf("README.md", "", "examples/package-lock.json", "", "examples/package.json", withDependency, "poetry.lock", "", "setup.py", ""),
		"npm ci --no-audit": filesOf("package.json", withDependency, "package-lock.json", ""),
		"npm install --no-audit --no-package-lock":            filesOf("package.json", withDependency),
		"pnpm install --frozen-lockfile":                      filesOf("package.json", "{}", "pnpm-lock.yaml", "", "package-lock.json", ""),
		"yarn install --frozen-lockfile":                      filesOf("package.json", "not JSON", "yarn.lock", ""),
		"yarn install --immutable":                            filesOf("package.json", `{"packageManager": "yarn@4.1.0+sha512.0a"}`, "yarn.lock", ""),
		"go mod download; cd './my web' && npm ci --no-audit": filesOf("go.mod", "", "my web/package.json", withDependency, "my web/package-lock.json", ""),
		"npm install --no-audit --no-package-lock; cd ./web && npm ci --no-audit": filesOf(
			"package.json", withDependency, "web/package.json", withDependency, "web/package-lock.json", ""),
		"pip install 'pytest>=8' mypy": filesOf(
			"pyproject.toml", "[dependency-groups]\ndev = ['pytest>=8', {include-group = 'types'}]\ntypes = ['mypy']\ndocs = ['sphinx']"),
		"cargo fetch": filesOf("Cargo.toml", "", "crates/Cargo.toml", "", "crates/Cargo.lock", ""),
		"uv sync --frozen --all-packages --no-install-workspace": filesOf("pyproject.toml", "", "uv.lock", ""),
		"pip install -r requirements.txt -r requirements/dev.txt -e '.[dev,test,tests,testing]'": filesOf(
			"requirements.txt", "a", "requirements/dev.txt", "b", "pyproject.toml", "[project]"),
	} {
		var lines []string
		for _, project := range recipe.Detect(repo, "") {
			lines = append(lines, project.Install)
		}
		expect.Equal(t, "the lines", strings.Join(lines, "; "), want)
	}
}

func TestTheProjectThatCommandsStartInIsFound(t *testing.T) {
	projects := recipe.Detect(filesOf("services/api/go.mod", "", "services/other/go.mod", ""), "services/api/internal")
	expect.Equal(t, "the projects", len(projects), 1)
	expect.Equal(t, "the line", projects[0].Install, "cd ./services/api && go mod download")
}

func TestAWorkspacesOwnScriptsAreLeftToEachSandbox(t *testing.T) {
	project := recipe.Detect(filesOf(
		"package.json", `{"scripts": {"postinstall": "root", "test": "kept"}, "dependencies": {"copied": "file:./local"}}`,
		"pnpm-lock.yaml", "resolution: {directory: injected, type: directory}",
		"pnpm-workspace.yaml", "packages: ['{apps,libs}/**', '!**/fixture']",
		"apps/a/package.json", `{"name": "a", "dependencies": {"z": "workspace:*"}, "scripts": {"prepare": "a"}}`,
		"libs/deep/z/package.json", `{"name": "z", "dependencies": {"a": "*"}, "scripts": {"prepare": "z"}}`,
		"libs/fixture/package.json", `{"scripts": {"prepare": "no member"}}`,
	), "")[0]
	expect.Equal(t, "the scripts", strings.Join(project.Scripts, "; "),
		"cd ./libs/deep/z && pnpm run prepare; cd ./apps/a && pnpm run prepare; pnpm run postinstall")
	expect.Equal(t, "the manifest", project.Manifests["package.json"], `{"dependencies":{"copied":"file:./local"},"scripts":{"test":"kept"}}`)
	expect.Equal(t, "what pnpm copies", strings.Join(project.Inputs(), " "), "local injected")
}

func TestAPackagesProgramsAreLinkedBeforeOthersNeedThem(t *testing.T) {
	project := recipe.Detect(filesOf(
		"package.json", `{"workspaces": ["p/*"], "scripts": {"postinstall": "cli"}}`,
		"p/cli/package.json", `{"name": "cli", "bin": "out", "scripts": {"prepare": "build"}, "dependencies": {"other-name": "file:../../libs/u"}}`,
		"libs/u/package.json", `{"name": "u", "scripts": {"prepare": "build"}}`,
	), "")[0]
	expect.Equal(t, "the scripts", strings.Join(project.Scripts, "; "),
		"cd ./libs/u && npm run prepare; cd ./p/cli && npm run prepare; npm rebuild --ignore-scripts cli; npm run postinstall")
}

func TestWhatAManagerCopiesIsAnInput(t *testing.T) {
	const local = `{"dependencies": {"lib": "file:lib"}}`
	for want, repo := range map[string]files{
		"":    filesOf("package.json", local, "lib/package.json", "{}"),
		"lib": filesOf("package.json", local, "lib/package.json", "{}", ".npmrc", "install-links=true"),
		"libs/a libs/b requirements.txt pyproject.toml more/base.in": filesOf(
			"requirements.txt", "six\n./libs/a\n-e ./linked\n-r more/base.in\n", "more/base.in", "b @ file:./libs/b\n-r ../requirements.txt"),
	} {
		expect.Equal(t, "the inputs", strings.Join(recipe.Detect(repo, "")[0].Inputs(), " "), want)
	}
}

func TestAPinnedVersionIsNoCommand(t *testing.T) {
	project := recipe.Detect(filesOf("package.json", `{"packageManager": "pnpm@9.1.0; touch x"}`), "")[0]
	expect.Contains(t, project.Command(), "pnpm@9.1.0 ")
	expect.Lacks(t, project.Command(), "touch")
}

func TestInputs(t *testing.T) {
	for _, name := range []string{"a/package.json", ".npmrc", "go.sum", "patches/a.diff", "a.patch", "dev-requirements.txt", ".cargo/config.toml", ".yarn/releases/a.cjs"} {
		expect.Equal(t, name, recipe.IsInput(name), true)
	}
	for _, name := range []string{"main.go", "README.md", "notes.txt", "src/package.js"} {
		expect.Equal(t, name, recipe.IsInput(name), false)
	}
}

func TestOnlyTheCheckOfATemplateIsNoComment(t *testing.T) {
	repo := filesOf("go.mod", "", "a\nimage: b/package.json", `{"scripts": {"test": "x"}, "dependencies": {"a": "1"}}`, "a\nimage: b/package-lock.json", "")
	var settings map[string][]string
	expect.NoError(t, yaml.Unmarshal([]byte(recipe.Template(repo, recipe.Detect(repo, ""))), &settings))
	expect.Equal(t, "the keys", len(settings), 1)
	expect.Equal(t, "the check", strings.Join(settings["verify"], "; "), "go test ./...; cd './a\nimage: b' && npm test")
}
