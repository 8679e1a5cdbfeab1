package recipe

import (
	"path"
	"slices"
	"strings"
)

// inputNames are the lockfiles, the manifests and the settings of package managers and version managers.
var inputNames = setOf(`package.json package-lock.json npm-shrinkwrap.json .npmrc pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs .pnpmfile.mjs
	yarn.lock .yarnrc .yarnrc.yml bun.lock bun.lockb bunfig.toml deno.json deno.jsonc deno.lock .nvmrc .node-version
	go.mod go.sum go.work go.work.sum Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml
	pyproject.toml setup.py setup.cfg uv.lock uv.toml poetry.lock poetry.toml pdm.lock pylock.toml Pipfile Pipfile.lock pip.conf environment.yml .python-version
	Gemfile Gemfile.lock .ruby-version composer.json composer.lock mix.exs mix.lock pubspec.yaml pubspec.lock Package.swift Package.resolved
	pom.xml gradle.properties gradle.lockfile gradle-wrapper.properties libs.versions.toml build.sbt
	packages.lock.json global.json nuget.config NuGet.Config Directory.Packages.props Directory.Build.props
	conanfile.txt conanfile.py conan.lock vcpkg.json .tool-versions mise.toml .mise.toml`)

// Prisma's client is generated from the project's schema as it is installed.
var inputEndings = []string{".patch", ".prisma", ".gemspec", ".gradle", ".gradle.kts", ".csproj", ".fsproj"}

// inputFolders hold only such files.
var inputFolders = setOf(`patches requirements .cargo .bundle .mvn`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// IsInput reports whether a file is of a kind that decides what a package manager installs.
func IsInput(file string) bool {
	dir, name := path.Split(file)
	isRequirements := strings.HasSuffix(name, ".txt") && (strings.Contains(name, "requirements") || strings.Contains(name, "constraints"))
	isYarns := strings.Contains(dir, ".yarn/releases/") || strings.Contains(dir, ".yarn/plugins/")
	return inputNames[name] || isRequirements || isYarns || inputFolders[path.Base(dir)] ||
		slices.ContainsFunc(inputEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// otherManagers have the usual line for each kind of project that [Detect] leaves alone.
var otherManagers = []struct{ file, install string }{
	{"bun.lock", "bun install --frozen-lockfile"},
	{"poetry.lock", "poetry install --no-root"},
	{"Pipfile.lock", "pipenv sync --dev"},
	{"pdm.lock", "pdm sync --no-self"},
	{"Gemfile.lock", "bundle install"},
	{"composer.lock", "composer install"},
	{"pom.xml", "mvn --batch-mode dependency:go-offline"},
	{"gradlew", "./gradlew --no-daemon dependencies"},
}

// Suggest returns lines that would install what [Detect] leaves alone, for the user to try.
func Suggest(files Files) (lines []string) {
	top := openFolder(files, ".")
	for _, m := range otherManagers {
		if top.has(m.file) {
			lines = append(lines, m.install)
		}
	}
	return lines
}
