package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// toolchain is a real one, with a project that it can test offline.
type toolchain struct {
	name     string
	programs []string
	files    []string
	line     string
	passed   string
	// cache is filled by line, below the home.
	cache string
	// where prints the installation's folder. install lays $real out below $HOME,
	// as a manager would, and path is what then goes on PATH.
	where, install, path string
}

// linkOrCopy defines a shell function that fills a folder quickly, and leaves no link that leads back.
const linkOrCopy = `clone() { mkdir -p "$(dirname "$2")"; cp -RHl "$1" "$2" 2>/dev/null || { rm -rf "$2"; cp -RH "$1" "$2"; }; }; `

var toolchains = []toolchain{
	{
		name: "go", programs: []string{"go"},
		// From an empty cache `go test` is slow, so one test alone runs that.
		files: []string{"go.mod", "module example\n\ngo 1.21\n", "a.go", "package a\n"},
		line:  "go build -v ./... 2>&1 && go env GOROOT", passed: "example", cache: ".cache/go-build",
		where: "go env GOROOT", install: `clone "$real" sdk/go1; for part in src pkg; do if [ -L sdk/go1/$part ]; then rm sdk/go1/$part; clone "$real/$part" sdk/go1/$part; fi; done`,
		path: "sdk/go1/bin",
	},
	{
		name: "npm", programs: []string{"npm", "node"},
		files: []string{"package.json", `{"scripts": {"test": "node test.js"}}`, "test.js", "console.log('passed', process.execPath)"},
		line:  "npm test", passed: "passed", cache: ".npm",
		where: `dirname "$(dirname "$(readlink -f "$(command -v npm)")")"`,
		install: `v=.nvm/versions/node/v1; clone "$(node -p process.execPath)" $v/bin/node; clone "$real" $v/lib/node_modules/npm
			ln -s ../lib/node_modules/npm/bin/npm-cli.js $v/bin/npm`,
		path: ".nvm/versions/node/v1/bin",
	},
	{
		name: "cargo", programs: []string{"cargo", "rustup", "cc"},
		files: []string{"Cargo.toml", "[package]\nname = \"a\"\nversion = \"0.1.0\"\n", "src/lib.rs", "#[test]\nfn works() {}\n", ".gitignore", "target\n"},
		line:  "cargo test --lib && rustc --print sysroot", passed: "1 passed", cache: ".cargo",
		where: "rustc --print sysroot",
		install: `name=$(basename "$real"); for part in bin lib; do clone "$real/$part" ".rustup/toolchains/$name/$part"; done
			printf 'version = "12"\ndefault_toolchain = "%s"\n' "$name" >.rustup/settings.toml
			for program in rustup cargo rustc; do clone "$(command -v rustup)" .cargo/bin/$program; done`,
		path: ".cargo/bin",
	},
	{
		name: "python", programs: []string{"python3"},
		files: []string{"test_a.py", "import sqlite3, ssl, sys, unittest\nclass A(unittest.TestCase):\n  def test(self): print(sys.executable)\n"},
		line:  "python3 -B -m unittest 2>&1", passed: "OK",
		where: `python3 -c 'import os, sys; print(os.path.realpath(sys.executable), os.path.dirname(os.__file__))'`,
		install: `set -- $real; v=.pyenv/versions/3; clone "$1" $v/bin/python3; mkdir -p $v/lib/${2##*/} .pyenv/shims
			for part in "$2"/*; do case $part in */site-packages|*/test) ;; *) clone "$part" "$v/lib/${2##*/}/${part##*/}";; esac; done
			for library in "$2"/../libpython*; do if [ -f "$library" ]; then clone "$library" "$v/lib/${library##*/}"; fi; done
			printf '#!/bin/sh\nLD_LIBRARY_PATH=%s/lib exec %s/bin/python3 "$@"\n' "$PWD/$v" "$PWD/$v" >.pyenv/shims/python3; chmod +x .pyenv/shims/python3`,
		path: ".pyenv/shims",
	},
}

func withEachToolchain(t *testing.T, test func(*world, toolchain)) {
	t.Helper()
	testenv.NeedBubblewrap(t)
	for _, tool := range toolchains {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, tool.programs...)
			w := newWorld(t, tool.files...)
			w.env = append(w.env, "BERTH_TERMINAL_NETWORK=none")
			test(w, tool)
		})
	}
}

// The test's home is not the one that holds the toolchains, and no variable but PATH names them.
func TestToolchainsOfThisMachine(t *testing.T) {
	t.Parallel()
	withEachToolchain(t, func(w *world, tool toolchain) {
		session := w.exec(tool.line, "--prepare", "none")
		expect.Contains(w, session.Output, tool.passed)
		if tool.cache != "" {
			w.exec("test -d ~/"+tool.cache, "-r", session.Session)
			expect.Equal(w, "the user's own cache is used", w.exists(w.home+"/"+tool.cache), false)
		}
	})
}

func TestToolchainsUnderTheHome(t *testing.T) {
	t.Parallel()
	withEachToolchain(t, func(w *world, tool toolchain) {
		// The programs of this machine need its own environment.
		install := exec.Command("sh", "-ec", linkOrCopy+"real=$("+tool.where+"); cd "+w.home+"; "+tool.install)
		w.start(install).wait().want(0)
		git, err := exec.LookPath("git")
		expect.NoError(w, err)
		w.env = append(w.env, "PATH="+strings.Join([]string{w.home + "/" + tool.path, filepath.Dir(git), "/usr/bin", "/bin"}, ":"))
		expect.Contains(w, w.berth("exec", "--prepare", "none", tool.line).want(0).stdout, tool.passed, w.home)
	})
}

func TestGoTestIsCachedForTheSessionAlone(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "go.mod", "module example\n\ngo 1.21\n", "a_test.go", "package a\n\nimport \"testing\"\n\nfunc Test(*testing.T) {}\n")
	w.env = append(w.env, "BERTH_TERMINAL_NETWORK=none", "BERTH_TERMINAL_TIMEOUT=0", "GOCACHE="+w.home+"/cache")
	expect.Contains(w, w.exec("go test ./...; go test ./...").Output, "(cached)")
	next := w.exec("go test ./...").Output
	expect.Contains(w, next, "ok")
	expect.Lacks(w, next, "(cached)")
	expect.Equal(w, "the user's own cache is used", w.exists(w.home+"/cache"), false)

	w.git("clone", "--quiet", ".", "../other")
	w.in("../other").exec("test ! -e ~/.cache", "--prepare", "none")
}

func TestPipSucceedsUnderPyenv(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	if pip, _ := exec.LookPath("pip"); !strings.HasSuffix(pip, "/shims/pip") {
		testenv.Skip(t, "pip is not pyenv's")
	}
	newWorld(t, "a.txt", "one\n").exec("pip uninstall --yes not-installed", "--set", "terminal.network=none")
}

func TestRelativePathShowsNothing(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a.txt", "one\n")
	w.write(w.home+"/private/deploy", canary)
	w.sh("chmod +x ~/private/deploy; mkdir bin; ln -s ~/private/deploy bin/go")
	w.env = append(w.env, "PATH=bin:"+w.sh("echo $PATH"))
	w.exec("test ! -e " + w.home + "/private/deploy")
}
