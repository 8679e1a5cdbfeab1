package e2e

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// npmWorld has a package with a dependency, whose postinstall compiles its source unless there is a build already.
func npmWorld(t *testing.T) *world {
	t.Helper()
	testenv.NeedBubblewrap(t)
	testenv.Slow(t)
	testenv.Need(t, "npm")
	w := newWorld(t)
	w.write(w.home+"/.npmrc", "update-notifier=false\nregistry="+w.npmRegistry("plain")+"\n",
		"package.json", `{"dependencies": {"plain": "1"}, "scripts": {
			"postinstall": "mkdir -p node_modules; test -e node_modules/built.js || cp source.js node_modules/built.js",
			"test": "node -e 'require(\"plain\"); process.exit(require(\"built\") == \"mended\" ? 0 : 1)'"}}`,
		"source.js", "module.exports = 'broken'\n")
	w.sh("npm install --package-lock-only --ignore-scripts --no-audit")
	w.commit("First") // which has no .gitignore
	return w
}

const mend = `echo "module.exports = 'mended'" > source.js`

func TestNPMNeedsNoSettingsAndNoStaleBuildPasses(t *testing.T) {
	t.Parallel()
	w := npmWorld(t)
	mended := w.berth("exec", "--verify", "npm test", mend).want(0)
	expect.Contains(t, mended.stderr, "prepared with `npm ci --no-audit`, `npm run postinstall`, as detected")
	expect.Equal(t, "the changes", w.show("last").changes(), "modified source.js")

	// What a session does to its own copy, or to its settings, passes no check.
	w.berth("exec", "--verify", "npm test", `rm -rf node_modules && npm ci && npm config set script-shell true && npm test`).want(4)
	w.berth("exec", "--verify", "npm test", "touch other").want(4)
}

func TestWorkThatDropsADependencyLosesItInTheCheck(t *testing.T) {
	t.Parallel()
	w := npmWorld(t)
	dropped := w.berth("exec", "--verify", "ls node_modules/plain", "npm uninstall plain --package-lock-only --no-audit; ls node_modules/plain").want(4)
	expect.Contains(t, dropped.stderr, "cannot access 'node_modules/plain'")
	unlocked := w.berth("exec", "--verify", "true", "npm pkg set dependencies.other=1").want(4)
	expect.Contains(t, unlocked.stderr, "the preparation has failed")
}

func TestWithASetupOnlyTheCachesArePrepared(t *testing.T) {
	t.Parallel()
	w := npmWorld(t)
	w.exec("node -e 'require(\"plain\")'", "--setup", "test ! -e node_modules && npm ci --offline")
}

func TestAWorkspacesScriptsRunInOrder(t *testing.T) {
	t.Parallel()
	w := npmWorld(t)
	w.sh("git rm -q package-lock.json")
	w.commit("Split", ".gitignore", "node_modules\nout\n", "package.json", `{"workspaces": ["packages/*"]}`,
		"packages/app/package.json", `{"name": "app", "dependencies": {"lib": "*"}, "scripts": {"prepare": "cp ../../node_modules/lib/out out"}}`,
		"packages/lib/package.json", `{"name": "lib", "version": "1.0.0", "bin": {"lib": "out"}, "dependencies": {"plain": "1"}, "scripts": {"prepare": "cp source out"}}`,
		"packages/lib/source", "#!/bin/sh\necho one\n")
	session := w.exec("npx --no lib; sed -i s/one/two/ packages/lib/source", "--verify", "grep two packages/app/out")
	expect.Equal(t, "the output", session.Output, "one\n")
	expect.Equal(t, "the changes", session.changes(), "modified packages/lib/source")
}

func TestADetectedLineThatFailsIsANoticeAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	w := npmWorld(t)
	var asked atomic.Int32
	w.write(w.home+"/.npmrc", fmt.Sprint("update-notifier=false\nregistry=http://localhost:", w.hostServer(func(out http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		http.NotFound(out, r)
	})))
	w.sh("git rm -q package-lock.json; git commit -qm Unlock")
	model := w.serve(scripted.Steps(terminal("npm pkg set version=2.0.0"), scripted.Say("done")))
	first := w.berth("run", "--verify", "grep 2.0.0 package.json", "the task").want(0)
	expect.Contains(t, first.stderr, "the session goes on, though its preparation failed: npm install", "404", "`berth prepare` tries again")
	expect.Contains(t, toolResults(model)[0], "Dependencies may be missing", "404")

	before := asked.Load()
	expect.Contains(t, w.berth("exec", "true").want(0).stderr, "preparation failed")
	expect.Equal(t, "the requests of a second session", asked.Load(), before)
	w.berth("prepare").want(1)
	w.write(w.home+"/.npmrc", "update-notifier=false\nregistry="+w.npmRegistry("plain"))
	w.berth("prepare").want(0)
	expect.Lacks(t, w.berth("exec", "test -d node_modules/plain").want(0).stderr, "failed")
}

func TestAFailureOnTheUsersCommitExcusesOnlyItsOwnCommand(t *testing.T) {
	t.Parallel()
	w := npmWorld(t)
	w.sh("npm pkg set scripts.prepare=no-such-hooks; git commit -qam Hooks")
	expect.Contains(t, w.berth("exec", "--verify", "npm test", mend).want(0).stderr, "the check runs without what `npm run prepare` installs")
	expect.Contains(t, w.berth("exec", "--verify", "true", "npm pkg set dependencies.other=1").want(4).stderr, "check 1 failed: npm ci")
}

func TestATimeoutIsTriedAgainWithMoreTimeAndSpoilsNoEnvironment(t *testing.T) {
	t.Parallel()
	w := npmWorld(t)
	const short = "--set=terminal.setup_timeout=0.01"
	expect.Contains(t, w.berth("exec", short, "true").want(0).stderr, "raise terminal.setup_timeout")
	w.exec("test -d node_modules/plain")
	w.berth("prepare", "--rebuild", short).want(1)
	w.exec("test -d node_modules/plain")
}

func TestGoStartsWithItsModulesAndAWarmCache(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	testenv.Slow(t)
	testenv.Need(t, "go")
	w := newWorld(t, "go.mod", "module a\n\ngo 1.21\n\nrequire example.invalid/lib v1.0.0\n", "a.go", "package a\n\nimport \"errors\"\n\nvar E = errors.New(\"e\")\n")
	w.write(w.home+"/.config/go/env", "GOSUMDB=off\nGOPROXY="+w.moduleProxy()+"\n", w.home+"/.config/go/telemetry/mode", "off")
	session := w.exec("ls ~/go/pkg/mod/example.invalid; go build -v ./...")
	expect.Equal(t, "the modules, and the packages that were compiled", session.Output, "lib@v1.0.0\n")
	expect.Equal(t, "the changes", session.changes(), "")
}

func TestCargoBuildsInAPreparedSandbox(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	testenv.Slow(t)
	testenv.Need(t, "cargo", "cc")
	w := newWorld(t, "Cargo.toml", "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/main.rs", `fn main() { println!("one") }`, ".gitignore", "target\nCargo.lock\n")
	expect.Contains(t, w.berth("exec", "cargo run -q").want(0).stderr, "`cargo fetch`, as detected")
	session := w.exec("cargo run -q; sed -i s/one/two/ src/main.rs; cargo run -q", "--prepare", "cargo build", "--verify", "cargo run -q | grep two")
	expect.Equal(t, "the output", session.Output, "one\ntwo\n")
}

// wheelIndex serves version 1 of some empty modules, as a package index for pip and uv.
func (w *world) wheelIndex() (url string) {
	return fmt.Sprint("http://localhost:", w.hostServer(func(out http.ResponseWriter, r *http.Request) {
		name, isPage := strings.CutPrefix(strings.TrimSuffix(r.URL.Path, "/"), "/simple/")
		if isPage {
			out.Header().Set("Content-Type", "text/html")
			_, _ = fmt.Fprintf(out, `<a href="/%s-1-py3-none-any.whl">%[1]s-1-py3-none-any.whl</a>`, name)
			return
		}
		name, _, _ = strings.Cut(r.URL.Path[1:], "-")
		var wheel bytes.Buffer
		zipped := zip.NewWriter(&wheel)
		for file, content := range map[string]string{
			".py": "", "-1.dist-info/RECORD": "", "-1.dist-info/METADATA": "Metadata-Version: 2.1\nVersion: 1\nName: " + name + "\n",
			"-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		} {
			entry, err := zipped.Create(name + file)
			_, writeErr := io.WriteString(entry, content)
			expect.NoError(w, errors.Join(err, writeErr))
		}
		expect.NoError(w, zipped.Close())
		_, _ = out.Write(wheel.Bytes())
	}), "/simple")
}

func TestWhatTheModelInstallsWithPipIsNotInTheCheck(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	testenv.Slow(t)
	testenv.Need(t, "python3")
	w := newWorld(t, "requirements.txt", "declared\n")
	w.env = append(w.env, "PIP_INDEX_URL="+w.wheelIndex())
	const use = "python3 -c 'import declared, undeclared'"
	failed := w.berth("exec", "--verify", use, "pip install -q undeclared && "+use).want(4)
	expect.Contains(t, failed.stderr, "`pip install -r requirements.txt`, as detected", "No module named 'undeclared'")
	w.exec("echo undeclared >> requirements.txt", "--verify", use)
}

func TestUVInstallsWhatIsLocked(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	testenv.Slow(t)
	testenv.Need(t, "uv", "python3")
	w := newWorld(t, "pyproject.toml", "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['declared']\n")
	w.env = append(w.env, "UV_DEFAULT_INDEX="+w.wheelIndex(), "UV_PYTHON_DOWNLOADS=never")
	w.sh("uv lock --quiet")
	w.commit("Lock")
	const use = "python -c 'import declared, added'"
	failed := w.berth("exec", "--verify", use, "uv pip install --quiet added && "+use).want(4)
	expect.Contains(t, failed.stderr, "prepared with `uv sync", "No module named 'added'")
	expect.Equal(t, "the changes", w.exec("uv add --quiet added", "--verify", use).changes(), "modified pyproject.toml, modified uv.lock")
}
