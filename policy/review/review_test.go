package review_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy/review"
)

func TestFilesThatRun(t *testing.T) {
	t.Parallel()
	repo := review.Repo{Hooks: []string{"tools/hooks", "scripts/check.sh"}}
	for reason, paths := range map[string]string{
		"CI":            ".github/workflows/ci.yml .github/actions/x/run.js .gitlab-ci.yml .circleci/config.yml Jenkinsfile azure-pipelines-pr.yml .buildkite/a/b.sh",
		"git hook":      ".husky/pre-commit .githooks/pre-push .pre-commit-config.yaml lefthook.yml",
		"your machine":  "Makefile GNUmakefile rules.mk justfile Taskfile.yml Rakefile gulpfile.js noxfile.py",
		"build":         "setup.py build.rs binding.gyp CMakeLists.txt build.gradle.kts Gemfile Dockerfile.dev",
		"enter":         ".envrc mise.toml flake.nix",
		"editor":        ".vscode/tasks.json .vscode/settings.json a.code-workspace .idea/runConfigurations/a.xml .nvim.lua",
		"dev container": ".devcontainer/devcontainer.json",
		"coding agents": "AGENTS.md CLAUDE.md .claude/settings.json .mcp.json .cursor/rules/a.mdc .github/copilot-instructions.md",
		"packages":      ".npmrc .yarnrc.yml .cargo/config.toml gradle/wrapper/gradle-wrapper.properties",
		"git":           ".gitattributes .gitmodules .lfsconfig",
		"Berth":         ".berth.yaml",
	} {
		for path := range strings.FieldsSeq(paths) {
			for _, spelling := range []string{path, "a/b/" + path, strings.ToUpper(path), strings.ReplaceAll(path, "s", "ſ")} {
				expect.Contains(t, spelling+": "+repo.Judge(review.Change{Path: spelling}).Reason+"!", reason)
			}
		}
	}
	for _, path := range []string{"tools/hooks/pre-commit", "Tools/Hooks/lib/a.sh", "scripts/check.sh"} {
		expect.Contains(t, repo.Judge(review.Change{Path: path}).Reason, "git hook")
	}
	for path := range strings.FieldsSeq(`main.go README.md go.mod go.sum src/hooks/useUser.ts tools/hooks.go parser/dockerfile.go docs/makefile.md .github/ISSUE_TEMPLATE/bug.md
		.gitignore .editorconfig workflows/a.yml configure/main.go makefile/a.txt tests/conftest.py tsconfig.json scripts/check.sh.txt`) {
		expect.Equal(t, path, repo.Judge(review.Change{Path: path}).Reason, "")
	}
	atTop := review.Repo{Hooks: []string{"."}}
	expect.Contains(t, atTop.Judge(review.Change{Path: "pre-commit"}).Reason, "git hook")
	expect.Equal(t, "a neighbour", atTop.Judge(review.Change{Path: "main.go"}).Reason, "")
}

func TestFilesNamedLikeSecrets(t *testing.T) {
	t.Parallel()
	for path := range strings.FieldsSeq(".env app/.env.production secrets.env .ssh/id_rsa ID_ED25519 tls.key privkey.pem .aws/credentials .netrc examples/.env") {
		expect.Equal(t, path, review.Repo{}.Judge(review.Change{Path: path}).Reason, "may hold secrets, by its name")
		expect.Equal(t, path+" deleted", review.Repo{}.Judge(review.Change{Path: path, Deleted: true}).Reason, "")
	}
	for path := range strings.FieldsSeq(".env.example .env.local.sample template.env .env.dist id_rsa.pub cert.pem credentials.go credentials/store.go env.py .env/bin/python") {
		expect.Equal(t, path, review.Repo{}.Judge(review.Change{Path: path}).Reason, "")
	}
}

func TestDeletionsMatterWhereACheckIsLost(t *testing.T) {
	t.Parallel()
	for path, matters := range map[string]bool{
		".github/workflows/ci.yml": true, ".husky/pre-commit": true, ".npmrc": true, ".berth.yaml": true, ".gitattributes": true,
		"Makefile": false, "package.json": false, ".envrc": false, "main.go": false,
	} {
		expect.Equal(t, path, review.Repo{}.Judge(review.Change{Path: path, Deleted: true}).Reason != "", matters)
	}
}

func TestOnlyThePartsThatRunCount(t *testing.T) {
	t.Parallel()
	const npm = `{"version": "1", "scripts": {"a": "x", "b": "y"}, "dependencies": {"c": "^1"}}`
	const python = "[build-system]\nrequires = [\n  \"hatchling\",\n]\n[project]\nversion = \"1\"\ndependencies = [\n  \"flask\",\n]\n"
	const cargo = "[package]\nname = \"a\"\n[dependencies]\nserde = { version = \"1\" }\n"
	const maven = "<version>1</version><plugins><plugin>\n<goal>a</goal></plugin></plugins>"
	const lock = "\"resolved\": \"https://registry.npmjs.org/a/-/a-1.tgz\",\n\"url\": \"https://example.com/fund\"\n"
	for _, c := range []struct {
		path, before, old, new string
		flagged                bool
	}{
		{"package.json", npm, `"1"`, `"2"`, false},
		{"package.json", npm, `"^1"`, `"^2", "d": "workspace:*"`, false},
		{"package.json", npm, `"a": "x", "b": "y"`, "\"b\":\"y\",\n\"a\":\"x\"", false},
		{"package.json", "", "", `{"name": "new", "scripts": {}}`, false},
		{"package.json", "", "", npm, true},
		{"package.json", npm, `"x"`, `"z"`, true},
		{"package.json", npm, `"^1"`, `"someone/c"`, true},
		{"package.json", npm, `}}`, `}, "scr\u0069pts": {"postinstall": "z"}}`, true},
		{"package.json", npm, `}}`, `},}`, true},
		{"pyproject.toml", python, `"1"`, `"2"`, false},
		{"pyproject.toml", python, `"flask"`, `"build>=1"`, false},
		{"pyproject.toml", python, "hatchling", "other", true},
		{"pyproject.toml", python, "[project]", "[tool.poe.tasks]\nx = 'y'\n[project]", true},
		{"Cargo.toml", cargo, `"1"`, `"2", features = ["git"]`, false},
		{"Cargo.toml", cargo, `version = "1"`, `git = "https://example.com/a"`, true},
		{"Cargo.toml", cargo, `name = "a"`, "name = \"a\"\nbuild = \"src/x.rs\"", true},
		{"pom.xml", maven, ">1<", ">2<", false},
		{"pom.xml", maven, ">a<", ">exec<", true},
		{"requirements.txt", "a==1\n", "1", "2 # https://example.com", false},
		{"requirements-dev.txt", "a==1\n", "a", "--extra-index-url https://example.com\na", true},
		{"package-lock.json", "", "", lock, false},
		{"package-lock.json", lock, "registry.npmjs.org", "example.com", true},
	} {
		finding, after := review.Repo{}.Judge(review.Change{Path: c.path}), strings.Replace(c.before, c.old, c.new, 1)
		expect.Equal(t, c.path+" with "+c.new, finding.NeedsContent() && finding.Holds(c.before, after), c.flagged)
	}
}

func TestLinks(t *testing.T) {
	t.Parallel()
	links := map[string]struct{ target, reason string }{
		"inside": {"docs/a.md", ""}, "docs/top": {"..", ""}, "docs/sibling": {"../src/./b", ""}, "dangling": {"none", ""},
		"absolute": {"/etc/hosts", "outside"}, "docs/up": {"../../x", "outside"}, "windows": {`C:\Users`, "outside"},
		"second": {"absolute", "outside"}, "climbs": {"docs/top/..", "outside"}, "folded": {"DOCS/Top/../x", "outside"},
		"config": {".git/config", "into .git"}, "docs/git": {"top/.GIT", "into .git"}, "loop": {"loop", "circle"},
		".github": {"meta", "CI"}, "app/Makefile": {"../notes.txt", "your machine"}, "app/package.json": {"../data.json", "scripts"},
	}
	targets := map[string]string{}
	for path, link := range links {
		targets[path] = link.target
	}
	repo := review.Repo{Links: review.NewLinks(targets)}
	for path, link := range links {
		finding := repo.Judge(review.Change{Path: path, Link: true})
		expect.Contains(t, finding.Reason, link.reason)
		expect.Equal(t, path+" is flagged", finding.Reason != "" && !finding.NeedsContent(), link.reason != "")
	}
	expect.Equal(t, "below a linked folder", repo.Judge(review.Change{Path: "meta/workflows/a.yml"}).Reason, "runs in your CI, through a link")
	expect.Equal(t, "a link's target", repo.Judge(review.Change{Path: "notes.txt"}).Reason, "runs on your machine, through a link")
	expect.Equal(t, "an ordinary target", repo.Judge(review.Change{Path: "docs/a.md"}).Reason, "")
	expect.Contains(t, repo.Judge(review.Change{Path: "lib", Submodule: true}).Reason, "another repository")
}
