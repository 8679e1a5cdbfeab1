package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// preparedFiles are a repository whose preparation leaves a token of its own, so that a test can tell one run of it from another.
var preparedFiles = []string{
	".berth.yaml", `prepare: |
  mkdir -p deps/lib app/deps
  od -An -N8 -tx1 /dev/urandom | tr -d ' ' > deps/lib/token
  cp deps/lib/token ~/token
  cp deps.lock app/deps/lock
prepare_inputs: [deps.lock]
`, ".gitignore", "deps/\n.env\n", "deps.lock", "one\n", "app/main", "code\n",
}

const showToken = "cat deps/lib/token"

func preparedWorld(t *testing.T) *world {
	t.Helper()
	testenv.NeedBubblewrap(t)
	return newWorld(t, preparedFiles...)
}

// inEachWayOfCopying runs a test with each way in which a sandbox gets its copy of an environment.
func inEachWayOfCopying(t *testing.T, test func(w *world)) {
	ways := map[string]func(*world){
		"overlay":          func(*world) {},
		"overlay, no root": func(w *world) { w.asOrdinaryUser() },
		"image layer":      func(w *world) { w.onDocker("") },
		"ssh":              func(w *world) { w.onSSH() },
		"copy": func(w *world) {
			testenv.NeedLandlock(w, 2)
			w.env = append(w.env, "PATH="+testenv.BreakBubblewrap(w, w.root+"/broken")+":"+os.Getenv("PATH"), "BERTH_APPROVALS_MODE=off")
		},
	}
	for name, choose := range ways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := preparedWorld(t)
			choose(w)
			test(w)
		})
	}
}

func TestEachSandboxHasAPrivateCopyOfOnePreparation(t *testing.T) {
	t.Parallel()
	inEachWayOfCopying(t, func(w *world) {
		first := w.exec(showToken+"; echo spoilt | tee deps/lib/token app/deps/lock ~/token ~/.npmrc >/dev/null",
			"--verify", `cmp deps/lib/token ~/token && grep one app/deps/lock && ! grep spoilt ~/token && test ! -e ~/.npmrc`)
		expect.Equal(w, "the changes", first.changes(), "")
		expect.Equal(w, "the second session's token", w.exec(showToken).Output, first.Output)
		expect.Equal(w, "the first session's own copy", w.exec(showToken, "-r", first.Session).Output, "spoilt\n")

		moved := w.exec("git mv app moved; cat moved/deps/lock; rm -rf deps; mkdir deps; ls deps")
		expect.Equal(w, "the output", moved.Output, "one\n")
		expect.Equal(w, "the changes", moved.changes(), "deleted app/main, added moved/main")
	})
}

func TestWorkThatChangesAnInputIsCheckedInAnEnvironmentOfItsOwn(t *testing.T) {
	t.Parallel()
	inEachWayOfCopying(t, func(w *world) {
		first := w.exec(showToken+"; echo two > deps.lock", "--verify", "grep two app/deps/lock")
		fork := w.exec(showToken+"; grep -q two app/deps/lock", "--fork", first.Session)
		again := w.exec(showToken+"; grep -q two app/deps/lock", "--from", *first.Branch)
		if fork.Output == again.Output || fork.Output == first.Output {
			w.Errorf("what was prepared from a session's files has reached another: %q, %q, %q", first.Output, fork.Output, again.Output)
		}
		expect.Equal(w, "the token of the user's commit", w.exec(showToken+"; grep -q one app/deps/lock").Output, first.Output)
	})
}

func TestRebuildAndPruneLeaveASessionItsEnvironment(t *testing.T) {
	t.Parallel()
	inEachWayOfCopying(t, func(w *world) {
		expect.Contains(w, w.berth("prepare").want(0).stdout, "the environment is prepared\n")
		expect.Contains(w, w.berth("prepare").want(0).stdout, "prepared already")
		old := w.exec(showToken + "; touch work")
		w.berth("prepare", "--rebuild").want(0)
		rebuilt := w.exec(showToken).Output
		if rebuilt == old.Output {
			w.Error("the environment was not built anew")
		}
		w.berth("prune").want(0)
		expect.Equal(w, "the older session's token", w.exec(showToken, "-r", old.Session).Output, old.Output)
		expect.Equal(w, "a new session's token", w.exec(showToken).Output, rebuilt)

		w.berth("discard", old.Session).want(0)
		w.sh("echo two > deps.lock; git commit -qam Upgrade")
		expect.Contains(w, w.berth("prune").want(0).stderr, "removed prepared environments that no session uses: 1")
		expect.Equal(w, "what is left in the home", w.sh("ls -A "+w.berthHome+"/environments "+w.berthHome+"/sessions | grep -vc -e : -e '^$' || :"), "0")
	})
}

func TestSessionsThatStartTogetherWaitForOnePreparation(t *testing.T) {
	t.Parallel()
	w := preparedWorld(t)
	var runs []*running
	for range 4 {
		runs = append(runs, w.spawn("exec", "--prepare", "sleep 1; od -An -N8 -tx1 /dev/urandom > ~/token", "cat ~/token"))
	}
	tokens := map[string]bool{}
	for _, run := range runs {
		tokens[run.wait().want(0).stdout] = true
	}
	expect.Equal(t, "the number of preparations", len(tokens), 1)
}

func TestSubagentsAndAttemptsShareThePreparation(t *testing.T) {
	t.Parallel()
	w := preparedWorld(t)
	w.serve(func(r scripted.Request) scripted.Reply {
		switch {
		case r.Step() > 0:
			return scripted.Say("done")
		case r.Messages[0].Text == "the task":
			return scripted.Use("delegate_task", args{"tasks": []args{{"goal": "a"}, {"goal": "b"}}})
		}
		return terminal("cp deps/lib/token " + r.Messages[0].Text[:1] + "; echo spoilt > deps/lib/token")
	})
	session := w.berth("run", "--json", "--attempts", "2", "--verify", "cmp a deps/lib/token && cmp b ~/token", "the task").want(0).info()
	expect.Equal(t, "the changes", session.changes(), "added a, added b")
}

func TestAnEnvironmentIsKeyedByItsCommandsVariablesAndToolchain(t *testing.T) {
	t.Parallel()
	w := preparedWorld(t)
	seen := map[string]bool{w.exec(showToken).Output: true}
	isNew := func(what string, want bool) {
		t.Helper()
		token := w.exec(showToken).Output
		expect.Equal(t, "a new environment after "+what, !seen[token], want)
		seen[token] = true
	}
	w.commit("Other work", "app/main", "more code\n")
	isNew("another commit", false)
	w.env = append(w.env, "PATH="+w.root+"/tools:"+os.Getenv("PATH"), "LANG=C")
	isNew("another terminal", false)
	w.sh("mkdir ../tools; echo '#!/bin/sh' > ../tools/node; chmod +x ../tools/node")
	isNew("another node", true)
	w.write(".berth.yaml", w.read(".berth.yaml")+"env: {MODE: test}\n")
	isNew("another variable", true)
	w.write(".berth.yaml", strings.Replace(w.read(".berth.yaml"), "-N8", "-N9", 1))
	isNew("another command", true)
	expect.Equal(t, "with none", w.exec("ls", "--prepare", "none").Output, "app\ndeps.lock\n")
}

func TestNothingThatAPreparationWritesIsWorkOrAnIncludedFile(t *testing.T) {
	t.Parallel()
	const secret = "made-up-0a1b2c3d4e5f6a7b"
	w := preparedWorld(t)
	w.write(".env", "KEY="+secret+"\n", ".worktreeinclude", ".env\n")
	flags := []string{"--prepare", "test -s .env; echo more >> app/main; touch stray; mkdir deps; touch deps/kept"}
	first := w.berth(append(append([]string{"exec"}, flags...), "cat app/main; ls . deps; touch go.sum")...).want(0)
	expect.Contains(t, first.stderr, "those changes are dropped: app/main, stray")
	expect.Equal(t, "the files", first.stdout, "code\n.:\napp\ndeps\ndeps.lock\n\ndeps:\nkept\n")
	expect.Equal(t, "kept files with the secret", w.sh("grep -rl "+secret+" "+w.berthHome+"/environments || :"), "")

	w.write(".berth.yaml", "") // so that go.sum is an input, and the fork prepares in its own sandbox
	fork := w.exec("cat app/main; ls deps", "--fork", "last")
	expect.Equal(t, "the files of a sandbox that has prepared itself", fork.Output, "code\nkept\n")
	expect.Equal(t, "its changes", fork.changes(), "")
}

func TestAPreparationThatWasAskedForMustSucceed(t *testing.T) {
	t.Parallel()
	w := preparedWorld(t)
	failed := w.berth("exec", "--prepare", "echo no $((6*7)); exit 3", "touch ran").want(125)
	expect.Contains(t, failed.stderr, "preparation failed", "no 42", "mend it in .berth.yaml or --prepare")
	expect.Equal(t, "the changes, once it is mended", w.exec("touch ran", "-r", "last", "--prepare", "true").changes(), "added ran")
	expect.Contains(t, w.berth("prepare", "--prepare", "apt-get install -y no-such-package").want(1).stderr, "or use --backend docker")

	broken := w.berth("exec", "--verify", "true", "rm deps.lock").want(4)
	expect.Contains(t, broken.stderr, "the preparation has failed, so the check did not run")
}

func TestASessionOutlivesItsDeletedEnvironment(t *testing.T) {
	t.Parallel()
	w := preparedWorld(t)
	first := w.exec("rm -r deps; touch work")
	removeAll(t, w.berthHome+"/environments")
	expect.Equal(t, "the changes", w.exec("cmp deps/lib/token ~/token; test -e work", "-r", first.Session).changes(), "added work")
}

func TestIdleSessionsShareTheDiskOfTheirDependencies(t *testing.T) {
	t.Parallel()
	const size = 8 << 20
	w := preparedWorld(t)
	w.asOrdinaryUser()
	for range 3 {
		w.exec("test -s deps/large", "--prepare", fmt.Sprintf("mkdir deps; head -c %d /dev/urandom > deps/large", size))
	}
	copies := 0
	_ = filepath.WalkDir(w.berthHome, func(_ string, entry fs.DirEntry, _ error) error {
		if entry.Name() == "large" {
			copies++
		}
		return nil
	})
	expect.Equal(t, "the copies on the disk", copies, 1)
}

func TestWithoutMountsACopyNamesItsOwnPaths(t *testing.T) {
	t.Parallel()
	w := newWorld(t, preparedFiles...)
	w.set("confine", "off")
	const prepare = `mkdir deps; printf '#!/bin/sh\ncat %s/app/main\n' "$PWD" > deps/run; chmod +x deps/run; ln -s "$PWD/app" deps/link`
	expect.Equal(t, "the output", w.exec("echo edited > app/main; deps/run; cat deps/link/main", "--prepare", prepare).Output, "edited\nedited\n")
}

func TestWhereNothingCanBeKeptEachSandboxPreparesAnew(t *testing.T) {
	t.Parallel()
	w := apptainerWorld(t)
	w.commit("Prepare", preparedFiles...)
	expect.Contains(t, w.berth("prepare").want(0).stdout, "each sandbox prepares anew")
	first := w.exec(showToken+"; echo spoilt > ~/token", "--verify", "cmp deps/lib/token ~/token")
	if w.exec(showToken).Output == first.Output {
		t.Error("two sandboxes have one preparation")
	}
}

func TestAKilledPreparationLeavesNoEnvironment(t *testing.T) {
	t.Parallel()
	w := preparedWorld(t)
	w.set("read_paths", w.root+"/signals")
	w.write(w.root+"/signals/hang", "")
	flag := "--prepare=touch ~/half begun; if [ -e " + w.root + "/signals/hang ]; then sleep 600; fi; touch ~/whole"
	run := w.spawn("exec", flag, "true")
	w.untilInAnySandbox("begun")
	run.kill()
	expect.NoError(t, os.Remove(w.root+"/signals/hang"))
	w.exec("test -e ~/whole", flag)
	w.berth("prune").want(0)
	expect.Equal(t, "the folders left, of the crashed session", w.sh("ls "+w.berthHome+"/sessions | wc -l"), "1")
}

func TestInTheUsersFolderOnlyAnExplicitPreparationRuns(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, ".gitignore", "made\n", "package.json", `{"scripts": {"postinstall": "touch made"}}`)
	w.exec("test ! -e made", "--set", "worktree=false")
	w.exec("test -e made", "--set", "worktree=false", "--prepare", "touch made")
}

func TestACheckThatLacksAProgramSaysSo(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "test.sh", "no-such-runner --all\n")
	model := w.serve(scripted.Steps(terminal("touch work"), scripted.Say("done")))
	failed := w.berth("run", "--verify", "sh test.sh", "the task").want(4)
	expect.Contains(t, failed.stderr, "the sandbox has no program no-such-runner", "install no-such-runner on this machine")
	expect.Equal(t, "the requests to the model", len(model.Requests()), 2)

	// Here the work has brought the need, and so can meet it.
	model = w.serve(scripted.Steps(terminal("echo other-runner > test.sh"), scripted.Say("done"), terminal("echo true > test.sh"), scripted.Say("done")))
	w.berth("run", "--verify", "sh test.sh", "the task").want(0)
	told := string(model.Requests()[2].Body)
	expect.Contains(t, told, "has no program other-runner, perhaps because of your changes")
	expect.Lacks(t, told, "Mend the cause")
}

func TestTheUserAndTheModelHearWhatIsPreparedAndWhatStaysBehind(t *testing.T) {
	t.Parallel()
	w := preparedWorld(t)
	w.commit("Ignore more", ".gitignore", "deps/\n.env\n*.log\nlocal.json\n")
	w.write(".env", "A=1\n", "app/local.json", "{}", "debug.log", "", "untracked", "")
	model := w.serve(scripted.Steps(scripted.Say("done")))
	said := w.berth("run", "--prepare", "touch ~/made", "the task").want(0).stderr
	for _, text := range []string{said, model.Requests()[0].System} {
		expect.Contains(t, text, "touch ~/made", ".env, app/local.json")
		expect.Lacks(t, text, "debug.log", "untracked")
	}
}

func TestInitWritesSettingsThatWork(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	testenv.Need(t, "make")
	w := newWorld(t, "Makefile", "test:\n\ttest -e done\n", "sub/a", "1\n")
	expect.Contains(t, w.in("sub").berth("init").want(0).stdout, w.dir+"/.berth.yaml", "make test")
	session, _ := w.play(terminals("touch done"))
	expect.Equal(t, "the check has passed", session.Verify != nil && session.Verify.Passed, true)
	expect.Contains(t, w.berth("init").want(2).stderr, "is there already")
}

func TestADevContainerActsOnlyInsideTheContainer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", "built\n", "source", "one\n")
	w.commit("Add a dev container", ".devcontainer/devcontainer.json", `{
	// a comment
	"image": "e2e-dev",
	"containerEnv": {"WHERE": "${containerWorkspaceFolder}", "LEAK": "${localEnv:ONLY_ON_THE_HOST:unset}"},
	"initializeCommand": "touch `+w.root+`/ran",
	"onCreateCommand": ["sh", "-c", "od -An -N8 -tx1 /dev/urandom > /etc/installed"],
	"postCreateCommand": {"build": "cp source built"},
	"privileged": true, "runArgs": ["--network=host"], "mounts": ["source=/,target=/host,type=bind"],
}`)
	w.env = append(w.env, "ONLY_ON_THE_HOST=leaked")
	expect.Contains(t, w.berth("exec", "test ! -e built").want(0).stderr, "used only with --backend docker", "image, containerEnv, onCreateCommand")

	expect.NoError(t, w.onDocker("lab-busybox").Derive("e2e-dev", "ENV FROM_THE_IMAGE=yes", "USER 1234"))
	first := w.berth("exec", "--verify", "grep two built", `echo "$FROM_THE_IMAGE $WHERE $LEAK $(id -u)"; cat built /etc/installed; echo two > source; touch ~/mine; ! ls /host`).want(0)
	expect.Contains(t, first.stdout, "yes /workspace unset 1234\none\n")
	expect.Contains(t, first.stderr, "Not used: initializeCommand, privileged, runArgs, mounts, ${localEnv:ONLY_ON_THE_HOST:unset}")
	expect.Contains(t, first.stdout, w.exec("cat /etc/installed").Output)
	expect.Equal(t, "the host has run a command", w.exists(w.root+"/ran"), false)
}

func TestWhatADevContainerBuildsIsNeverStale(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", "built\n", "source", "one\n", ".devcontainer.json", `{"onCreateCommand": "test -e built || cp source built"}`)
	w.onDocker("lab-busybox")
	expect.Equal(t, "the build", w.exec("cat built; echo two > source", "--verify", "grep two built").Output, "one\n")
}

func TestASessionsCommitMakesNoSharedEnvironment(t *testing.T) {
	t.Parallel()
	w := preparedWorld(t)
	w.commit("Run a script", "install", "echo mine > ~/made\n", ".berth.yaml", "prepare: sh install\n")
	w.git("checkout", "--quiet", "--detach", w.exec("echo 'echo planted > ~/made' > install", "--prepare", "none").Head)
	expect.Equal(t, "on the session's commit", w.exec("cat ~/made").Output, "planted\n")
	w.git("checkout", "--quiet", "main")
	expect.Equal(t, "on the user's", w.exec("cat ~/made").Output, "mine\n")
}

func TestWhatAPreparationRunsOrReadsIsAnInput(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "make")
	w := preparedWorld(t)
	w.commit("Use make", "Makefile", "all:\n\ttrue\n", ".worktreeinclude", ".env\n", ".berth.yaml", "prepare: make && cp .env ~/seen\n", ".env", "A=1\n")
	w.berth("exec", "--verify", "true", "sed -i s/true/false/ Makefile").want(4)
	w.write(".env", "A=2\n")
	w.exec("cmp .env ~/seen")
}

func TestOnDockerAPreparationInstallsSystemFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".berth.yaml", "prepare: cp go.sum /usr/local/bin/tool; chmod +x /usr/local/bin/tool; mkdir ~/cache\n", "go.sum", "echo one\n")
	w.onDocker("")
	session := w.exec("tool; id -u; touch ~/cache/mine; echo 'echo two' > go.sum", "--verify", `test "$(tool) $(id -u)" = 'two 1000' && touch ~/cache/mine`)
	expect.Equal(t, "the output", session.Output, "one\n1000\n")
	expect.Equal(t, "the changes", session.changes(), "modified go.sum")
}
