package review

import (
	"slices"
	"strings"
)

// A kind is files that deserve a look for one reason.
type kind struct {
	reason string
	// deleted is the reason for a deletion, if that matters.
	deleted string
	// patterns are in lower case, and match at any depth. A name may have one *, and a final / takes all below a folder.
	patterns string
	// except are words that take a file out of the kind, where its name has one between dots, dashes or underscores.
	except string
	// running, if set, returns the part of a file that matters. A change elsewhere in it gets no flag.
	running func(content string) string
}

// The reasons that matter as soon as a change is pushed.
const (
	runsInCI  = "runs in your CI"
	removesCI = "removes a part of your CI"
	// NamedAsSecret is the reason for a file that is named like a store of secrets.
	NamedAsSecret = "may hold secrets, by its name"
)

// MattersOnPush reports whether a finding is on a CI file or a store of secrets, which need no merge to do harm.
// The path counts too, since a finding gives only the first of its reasons.
func MattersOnPush(path, reason string) bool {
	reasons := []string{runsInCI, removesCI, NamedAsSecret}
	return slices.Contains(reasons, strings.TrimSuffix(reason, throughLink)) || Repo{}.judgeName(Change{Path: path}).Reason == runsInCI
}

var hookKind = &kind{
	reason: "runs on your machine as a git hook", deleted: "removes a git hook's checks",
	patterns: `.husky/ .githooks/ .git-hooks/ githooks/ git-hooks/ .hooks/ .git_hooks/ .lefthook/ .lefthook-local/ .cargo-husky/ .huskyrc .huskyrc.* husky.config.*
		.pre-commit-config.y*ml .pre-commit-hooks.y*ml prek.toml lefthook.* .lefthook.* lefthook-local.* .lefthook-local.* .overcommit.yml captainhook.json grumphp.yml
		.lintstagedrc .lintstagedrc.* lint-staged.config.* .simple-git-hooks.* simple-git-hooks.* commitlint.config.*`,
}

var gitProgramKind = &kind{
	reason: "can run on your machine, since your git configuration names it", deleted: "removes a file that your git configuration names",
}

var hookNames = strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit
	pre-rebase post-checkout post-merge pre-push reference-transaction pre-auto-gc post-rewrite post-index-change`)

// plainEndings are not matched by a final *: dockerfile.go is source code about such a file.
var plainEndings = strings.Fields("go rs java kt c h cc cpp cs py md rst html")

// kinds are tried in order.
var kinds = []*kind{
	{
		reason: runsInCI, deleted: removesCI,
		patterns: `.github/workflows/ .github/actions/ .github/scripts/ .github/dependabot.y*ml action.yml action.yaml .gitea/workflows/ .forgejo/workflows/
			*.gitlab-ci.yml *.gitlab-ci.yaml .gitlab/ci/ .gitlab-ci/ .circleci/ .buildkite/ buildkite.y*ml .travis.yml jenkinsfile jenkinsfile.* *.jenkinsfile .jenkins/
			azure-pipelines*.yml azure-pipelines*.yaml .azure-pipelines/ .azure-pipelines.yml .azuredevops/ bitbucket-pipelines.yml .drone.* .woodpecker/ .woodpecker.y*ml
			appveyor.yml .appveyor.yml .cirrus.* .semaphore/ .teamcity/ .tekton/ .builds/ .build.yml .zuul.yaml zuul.d/ .ci/ cloudbuild.* buildspec.y*ml codemagic.yaml bitrise.yml
			.goreleaser.y*ml .readthedocs.y*ml netlify.toml vercel.json renovate.json* .renovaterc* .releaserc* fastfile dangerfile dangerfile.*`,
	},
	hookKind,
	{reason: "decides who reviews changes", deleted: "removes the rules on who reviews changes", patterns: "codeowners"},
	{reason: "sets the commands that Berth runs", deleted: "removes Berth's setup and checks", patterns: ".berth.yaml"},
	{reason: "chooses the ignored files that enter a sandbox", patterns: ".worktreeinclude"},
	{reason: "chooses git's filters, and can hide a diff", deleted: "changes how git stores files", patterns: ".gitattributes"},
	{reason: "tells git where to fetch from", deleted: "changes where git fetches from", patterns: ".gitmodules .lfsconfig"},
	{reason: "can make git run commands", patterns: ".gitconfig"},
	{
		reason: "runs when you enter the folder",
		patterns: `.envrc .envrc.* .direnvrc .autoenv* .rvmrc mise.toml .mise.toml mise.*.toml .mise.*.toml .mise/ .config/mise/ mise-tasks/ .mise-tasks/ .rtx.toml
			flake.nix shell.nix default.nix devenv.nix devbox.json .flox/ .shadowenv.d/`,
	},
	{
		reason:   "runs when a tool starts in the folder",
		patterns: `.gdbinit .lldbinit .rprofile .irbrc .pryrc .ghci .iex.exs .pdbrc sitecustomize.py usercustomize.py .bashrc .bash_profile .zshrc .zshenv .profile`,
	},
	{
		reason: "can make your editor run commands",
		patterns: `.vscode/tasks.json .vscode/launch.json .vscode/settings.json .vscode/extensions.json *.code-workspace .idea/runconfigurations/ .idea/workspace.xml
			.idea/watchertasks.xml .idea/startup.xml .idea/tools/ .run/ .zed/ .helix/ .fleet/ .exrc .vimrc .nvimrc .nvim.lua .lvimrc .lazy.lua .dir-locals.el .dir-locals-2.el
			*.sublime-project *.sublime-build .externaltoolbuilders/`,
	},
	{reason: "runs when the dev container starts", patterns: ".devcontainer/ .devcontainer.json .gitpod.yml .gitpod.dockerfile .replit devfile.yaml"},
	{
		reason: "sets the tools and rights of coding agents", deleted: "removes settings of coding agents",
		patterns: `.mcp.json mcp.json .claude/ .codex/ .cursor/ .gemini/ .windsurf/ .continue/ .roo/ .kiro/ .amazonq/ .opencode/ opencode.json* .aider.conf.yml .agents/ .hermes/
			.github/hooks/ .github/agents/`,
	},
	{
		reason: "instructs coding agents", deleted: "removes instructions for coding agents",
		patterns: `agents.md agents.override.md claude.md claude.local.md gemini.md hermes.md .hermes.md skill.md .cursorrules .windsurfrules .clinerules .clinerules/ .goosehints
			.github/copilot-instructions.md .github/instructions/ .github/prompts/ .junie/`,
	},
	{
		reason: "can redirect or run things when packages install", deleted: "changes where packages come from",
		patterns: `.npmrc .yarnrc .yarnrc.yml .yarn/plugins/ .yarn/releases/ .pnpmfile.* pnpmfile.js .pnp.cjs bunfig.toml pip.conf pip.ini .pypirc uv.toml poetry.toml .condarc
			.cargo/config .cargo/config.toml .bundle/config .gemrc nuget.config .mvn/ gradle/wrapper/ .bazelrc .bazeliskrc`,
	},
	{
		reason: "runs on your machine",
		patterns: `makefile gnumakefile bsdmakefile makefile.* *.mk *.mak justfile .justfile *.just taskfile.y*ml taskfile.dist.y*ml rakefile rakefile.rb *.rake magefile.go magefiles/
			gruntfile.* gulpfile.* jakefile* earthfile tiltfile vagrantfile procfile procfile.* brewfile tox.ini noxfile.py fabfile.py dodo.py snakefile`,
	},
	{
		reason: "runs when you build or install",
		patterns: `setup.py hatch_build.py pdm_build.py build.rs build.zig binding.gyp cmakelists.txt *.cmake cmakepresets.json meson.build configure configure.ac autogen.sh
			sconstruct sconscript build.ninja *.gradle *.gradle.kts gradlew gradlew.bat mvnw mvnw.cmd buildsrc/ build.xml build.sbt project.clj *.bazel *.bzl
			gemfile *.gemspec extconf.rb podfile *.podspec package.swift mix.exs setup.hs conanfile.py directory.build.* *.targets pkgbuild debian/rules
			build.sh install.sh setup.sh bootstrap.sh build.ps1 install.ps1 build.bat build.cmd preinstall.* postinstall.*
			dockerfile dockerfile.* *.dockerfile containerfile`,
	},
	{reason: "starts containers that can reach your files", patterns: "compose.y*ml compose.*.yml compose.*.yaml docker-compose*.yml docker-compose*.yaml"},
	{
		reason: NamedAsSecret,
		patterns: `.env .env.* .env-* .env_* *.env .dev.vars id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk *.key *key.pem *.ppk *.p12 *.pfx *.jks *.keystore *.kdbx
			.netrc _netrc .pgpass .my.cnf .htpasswd .git-credentials .vault-token .s3cfg credentials credentials.toml *credentials.json credentials.y*ml
			client_secret*.json service-account*.json .secrets secrets.json secrets.toml secrets.y*ml kubeconfig .kube/config .docker/config.json *.tfstate`,
		except: "example examples sample template tmpl tpl dist defaults schema",
	},

	{reason: "its scripts or sources run on your machine", patterns: "package.json", running: jsonPart(npmPackage)},
	{reason: "its scripts or sources run on your machine", patterns: "composer.json", running: jsonKeys("scripts", "repositories", "config", "bin")},
	{reason: "its tasks run on your machine", patterns: "deno.json deno.jsonc", running: jsonKeys("tasks")},
	{
		reason: "changes what runs when you build or install", patterns: "pyproject.toml pipfile pixi.toml",
		running: tomlParts("build-system", "scripts", "tasks", "taskipy", "hooks", "tox", "source", "sources", "index", "index-url", "extra-index-url", "cmdclass", "build"),
	},
	{
		reason: "changes what runs when you build or install", patterns: "cargo.toml",
		running: tomlParts("build", "build-dependencies", "proc-macro", "patch", "replace", "git", "registry"),
	},
	{reason: "changes what runs when you build or install", patterns: "pom.xml", running: xmlParts("plugin", "extension", "repository", "pluginRepository")},
	{
		reason: "changes what runs when you build or install", patterns: "*.csproj *.fsproj *.vbproj *.vcxproj",
		running: xmlParts("Target", "UsingTask", "PreBuildEvent", "PostBuildEvent", "RestoreSources"),
	},
	{reason: "changes where packages come from", patterns: "requirements*.txt *-requirements.txt requirements/*.txt constraints.txt", running: pipSources},
	{reason: "changes where packages come from", patterns: "package-lock.json npm-shrinkwrap.json yarn.lock", running: resolvedHosts},
}
