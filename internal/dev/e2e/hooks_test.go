package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

const (
	// refusingTodo is a pre-commit hook, and conventional a commit-msg hook.
	refusingTodo = "git diff --cached --name-only | sed s/^/staged:/\nif git diff --cached | grep '^+.*TODO'; then exit 1; fi\n"
	conventional = "head -1 \"$1\" | grep -q '^feat: ' || { echo 'begin with feat:'; exit 1; }\n"
)

// hook writes an executable shell script.
func (w *world) hook(path, script string) {
	w.Helper()
	w.write(path, "#!/bin/sh\n"+script)
	expect.NoError(w, os.Chmod(w.path(path), 0o755))
}

// ownSubjects returns the subjects of a session's commits, oldest first.
func (w *world) ownSubjects(s info) string {
	return w.git("log", "--reverse", "--format=%s", "HEAD..berth/"+s.Session)
}

// lastSaid returns the last message that the model was sent.
func lastSaid(model *scripted.Server) string {
	requests := model.Requests()
	messages := requests[len(requests)-1].Messages
	return messages[len(messages)-1].Text
}

func TestCommitsHaveTheAnswerAndNeverTheTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	model := w.serve(scripted.Steps(terminal("echo 1 > a; git add a; git commit -qm 'feat: add a'; echo 2 > b"), scripted.Say("Done! Added the file b. It has a 2.")))
	s := w.berth("run", "--json", "pls do the private thing").want(0).info()
	expect.Equal(t, "the subjects", w.ownSubjects(s), "feat: add a\nAdded the file b")
	expect.Equal(t, "the requests", len(model.Requests()), 2)
	expect.Contains(t, model.Requests()[0].System, "in the repository's own style")

	w.berth("merge", "--squash", s.Session).want(0)
	expect.Equal(t, "the squash", w.git("log", "-1", "--format=%B"), "feat: add a\n\nAdded the file b\n\nDone! Added the file b. It has a 2.\n\nBerth-Session: "+s.Session+"\n")
}

func TestAFailedHookGoesBackToTheModelBeforeTheCheck(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"list", "0\n"}, func(w *world) {
		w.hook(".git/hooks/pre-commit", "touch "+w.path("ran-on-the-host")+" 2>/dev/null\n"+refusingTodo)
		model := w.serve(scripted.Steps(
			terminal("echo TODO > a; git add a; git commit -qm 'Add a'; echo 1 > b"), scripted.Say("Added a and b."),
			terminal("echo 1 > a"), scripted.Say("Added a and b, tidily."),
		))
		run := w.berth("run", "--json", "--verify", "test -f b", "work").want(0)
		expect.Contains(w, model.Requests()[2].Messages[4].Text, "git hooks have refused your work (1 of 3)", "staged:a\nstaged:b\n+TODO")
		expect.Equal(w, "the flags", run.reviewFlags(), "")
		expect.Equal(w, "the status", run.info().Status, "ready")
		expect.Equal(w, "the subjects", w.ownSubjects(run.info()), "Add a\nAdded a and b, tidily")
		expect.Equal(w, "the hook has run on the host", w.exists("ran-on-the-host"), false)
		log := w.berth("log", "last").want(0).stdout
		expect.Equal(w, "the hook is before the check", strings.Index(log, "hook passed: pre-commit") < strings.Index(log, "check passed"), true)
		expect.Contains(w, log, "hook failed: pre-commit", "hook passed: pre-commit")
	})
}

func TestAHookThatStillFailsIsAFlag(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.hook(".git/hooks/pre-commit", refusingTodo)
	model := w.serve(doing("echo TODO > a"))
	run := w.berth("run", "--json", "--verify", "true", "--set", "verify.max_attempts=2", "work").want(0)
	expect.Equal(t, "the requests", len(model.Requests()), 3)
	expect.Contains(t, run.reviewFlags(), "pre-commit: the hook has failed")
	w.berth("merge", "--ready").want(0)
	expect.Equal(t, "the work has landed", w.exists("a"), false)

	w.serve(func(r scripted.Request) scripted.Reply {
		if strings.Contains(r.Messages[len(r.Messages)-1].Text, "mend it") {
			return terminal("echo 1 > a")
		}
		return scripted.Say("Mended a.")
	})
	expect.Equal(t, "the flags", w.berth("run", "--json", "-c", "mend it").want(0).reviewFlags(), "")
}

func TestHooksCanBeTurnedOffAndNeverRunUnconfined(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.hook(".git/hooks/pre-commit", "touch "+w.path("ran-on-the-host")+"; exit 1")
	w.serve(doing("echo 1 > a"))
	expect.Equal(t, "the flags", w.berth("run", "--json", "--set", "verify.hooks=false", "work").want(0).reviewFlags(), "")
	expect.Contains(t, w.berth("run", "--set", "terminal.confine=off", "work").want(0).stderr, "your pre-commit hook cannot run in the sandbox")
	expect.Equal(t, "the hook has run on the host", w.exists("ran-on-the-host"), false)
	w.git("config", "core.hooksPath", os.DevNull)
	expect.Equal(t, "the flags", w.berth("run", "--json", "work").want(0).reviewFlags(), "")
}

func TestAHookThatCannotRunIsANotice(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, notice string }{
		"a missing program": {"no-such-linter || exit 1", "no-such-linter: not found"},
		"a secret":          {"TOKEN=ghp_" + strings.Repeat("a1B2c3", 6) + "; exit 1", "holds a secret"},
		"a refused host":    {"git ls-remote https://hooks.invalid/lint.git", "it needs hooks.invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "list", "0\n")
			w.hook(".git/hooks/pre-commit", c.script)
			model := w.serve(doing("echo 1 > a"))
			run := w.berth("run", "--json", "work").want(0)
			expect.Contains(t, run.stderr, "your pre-commit hook cannot run in the sandbox", c.notice)
			expect.Equal(t, "the flags", run.reviewFlags(), "")
			expect.Equal(t, "the requests", len(model.Requests()), 2)
		})
	}
}

func TestWorkThatRemovesAHooksScriptFailsTheHook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.hook("scripts/lint", "")
	w.commit("Add a linter")
	w.hook(".git/hooks/pre-commit", "./scripts/lint")
	w.serve(doing("rm scripts/lint"))
	expect.Contains(t, w.berth("run", "--json", "work").want(0).reviewFlags(), "pre-commit: the hook has failed")
}

func TestHooksAreFoundWhereGitFindsThem(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]func(w *world){
		"a tracked folder": func(w *world) {
			w.hook(".githooks/pre-commit", refusingTodo)
			w.commit("Add hooks")
			w.git("config", "core.hooksPath", ".githooks")
		},
		"an ignored folder that calls a tracked one": func(w *world) {
			w.write(".husky/pre-commit", refusingTodo, ".husky/_/.gitignore", "*", ".husky/_/h", `sh -e "$(dirname "$(dirname "$0")")/pre-commit"`)
			w.hook(".husky/_/pre-commit", `. "$(dirname "$0")/h"`)
			w.commit("Add hooks")
			w.git("config", "core.hooksPath", ".husky/_")
		},
		"an untracked folder": func(w *world) {
			w.hook("hooks/pre-commit", refusingTodo)
			w.git("config", "core.hooksPath", "hooks")
		},
		"a link to a tracked script": func(w *world) {
			w.hook("scripts/run", `exec "$(dirname "$(readlink -f "$0")")/rules"`)
			w.hook("scripts/rules", refusingTodo)
			w.commit("Add hooks")
			w.sh("mkdir -p .git/hooks && ln -s ../../scripts/run .git/hooks/pre-commit")
		},
		"a folder elsewhere, with parts": func(w *world) {
			w.hook("../hooks/pre-commit", `test ! -e "$(dirname "$0")/pre-push" || exit 0; for part in "$0".d/*; do "$part" || exit; done`)
			w.hook("../hooks/pre-commit.d/todo", refusingTodo)
			w.hook("../hooks/pre-push", "")
			w.git("config", "core.hooksPath", w.path("../hooks"))
		},
		"the configuration": func(w *world) {
			w.git("config", "hook.todo.command", "{\n"+refusingTodo+"}")
			w.git("config", "hook.todo.event", "pre-commit")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "list", "0\n")
			install(w)
			model := w.serve(doing("echo TODO > a"))
			run := w.berth("run", "--json", "--set", "verify.max_attempts=2", "work").want(0)
			expect.Contains(t, lastSaid(model), "$ pre-commit\nstaged:a\n+TODO")
			expect.Equal(t, "the changes", run.info().changes(), "added a")
		})
	}
}

func TestAHooksChangesAreWorkAndAreChecked(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"staged":              "sed -i s/ugly/fine/ a; echo junk > lint.log; echo 1 > index; git add a index",
		"staged, and failing": "grep -q ugly a || exit 0; sed -i s/ugly/fine/ a; echo 1 > index; git add a index; exit 1",
		"unstaged":            "echo 1 > index; git add index; grep -q ugly a || exit 0; sed -i s/ugly/fine/ a; exit 1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "list", "0\n")
			w.hook(".git/hooks/pre-commit", script)
			model := w.serve(doing("echo ugly > a"))
			s := w.berth("run", "--json", "--setup", "echo 1 > from-setup", "--verify", "grep fine a", "work").want(0).info()
			expect.Equal(t, "the changes", s.changes(), "added a, added index")
			expect.Equal(t, "the file", w.onBranch(s, "a"), "fine")
			expect.Equal(t, "the status", s.Status, "ready")
			expect.Equal(t, "the requests", len(model.Requests()), 2)
		})
	}
}

func TestCommitMsgSeesEveryMessage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.hook(".git/hooks/commit-msg", conventional)
	model := w.serve(scripted.Steps(
		terminal("echo 1 > a; git add a; git commit -qm wip; echo 2 > b"), scripted.Say("Added b."),
		terminal("git commit -q --amend -m 'feat: add a'"), scripted.Say("feat: add b"),
	))
	run := w.berth("run", "--json", "work").want(0)
	expect.Contains(t, model.Requests()[2].Messages[4].Text, `"wip"]`+"\nbegin with feat:", `with the subject "Added b" from the answer`)
	expect.Equal(t, "the subjects", w.ownSubjects(run.info()), "feat: add a\nfeat: add b")
	expect.Equal(t, "the flags", run.reviewFlags(), "")
}

func TestCommitMsgEditsEachMessageOnce(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"list", "0\n"}, func(w *world) {
		w.hook(".git/hooks/commit-msg", `sed -i '1s/^/[ABC-1] /' "$1"`)
		w.serve(scripted.Steps(
			terminal("for f in a b; do echo 1 > $f; git add $f; git commit -qm \"Add $f\"; done; echo 1 > c"), scripted.Say("Added c."),
			terminal("test -z \"$(git status --short)\" && echo 1 > d"), scripted.Say("Added d."),
			terminal("echo 1 > e"), scripted.Say("Added e."),
		))
		s := w.berth("run", "--json", "--verify", "test -f d", "work").want(0).info()
		w.berth("run", "-c", "more").want(0)
		expect.Equal(w, "the subjects", w.ownSubjects(s), "[ABC-1] Add a\n[ABC-1] Add b\n[ABC-1] Added c\n[ABC-1] Added d\n[ABC-1] Added e")
		expect.Equal(w, "the status", w.show(s.Session).Status, "ready")
	})
}

func TestAnEditedMessageDoesNotCommitWhatPreCommitRefuses(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.hook(".git/hooks/pre-commit", refusingTodo)
	w.hook(".git/hooks/commit-msg", `sed -i "1s|^|[$(git branch --show-current)] |" "$1"`)
	w.serve(scripted.Steps(terminal("echo TODO > a"), scripted.Say("Added a."), terminal("echo 1 > a"), scripted.Say("Added a, tidily.")))
	s := w.berth("run", "--json", "work").want(0).info()
	expect.Equal(t, "the subjects", w.ownSubjects(s), "[berth/"+s.Session+"] Added a, tidily")
}

func TestMessagesOfAnUnfinishedTurnMeetCommitMsgInTheNext(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.commit("Add a script", "hang", w.hang()) // whose marker shows among the processes only once it runs
	w.hook(".git/hooks/commit-msg", `! grep wip "$1" && sed -i '1s/^/[A] /' "$1"`)
	w.serve(obeying)
	commit := func(name string) string { return "run touch " + name + "; git add .; git commit -qm " + name }
	s := w.berth("run", "--json", commit("first")).want(0).info()

	run := w.spawn("run", "-c", commit("interrupted")+"; sh hang")
	w.until("the command", func() bool { return len(processesWith(w.marker())) > 0 })
	expect.NoError(t, run.cmd.Process.Signal(os.Interrupt))
	run.wait().want(130)
	expect.Contains(t, w.berth("run", "--json", "-c", commit("wip")).want(0).reviewFlags(), "commit-msg: the hook has failed")
	expect.Equal(t, "the flags", w.berth("run", "--json", "-c", "run git commit --amend -qm last").want(0).reviewFlags(), "")
	expect.Equal(t, "the subjects", w.ownSubjects(s), "[A] first\n[A] interrupted\n[A] last")
}

func TestAChatRunsTheHooksForNewFilesOrCommits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.hook(".git/hooks/commit-msg", conventional)
	w.configure("verify.max_attempts=1")
	w.serve(obeying)
	w.piped("run touch a; git add a; git commit -qm 'feat: a'\nrun git commit --amend -qm wip\nhello\n").want(0)
	expect.Contains(t, w.berth("show", "--json", "last").want(0).reviewFlags(), "commit-msg: the hook has failed")
	expect.Equal(t, "the hook's runs", strings.Count(w.berth("log", "last").want(0).stdout, "ed: commit-msg"), 2)
	w.piped("run git commit --amend -qm 'feat: add a'\n", "-c").want(0)
	expect.Equal(t, "the flags", w.berth("show", "--json", "last").want(0).reviewFlags(), "")
}

func TestLaterWorkWithoutAModelDoesNotCommitTheTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.serve(doing("echo 1 > a"))
	s := w.berth("run", "--json", "pls do the private thing").want(0).info()
	d := w.drive()
	d.call("terminal", args{"session": s.Session, "command": "echo 1 > b"})
	d.leave()
	w.again(s, "echo 1 > c")
	expect.Equal(t, "the subjects", w.ownSubjects(s), "Change a\nWork of another agent\nRun set -e; echo 1 > c")
}

func TestAPipelineHasTheFailedHooksOfItsSteps(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.hook(".git/hooks/pre-commit", refusingTodo)
	w.serve(doing("echo TODO > a"))
	run := w.berth("pipeline", "--json", w.pipelineFile("steps: [{id: one, task: work}]")).want(0)
	expect.Contains(t, run.reviewFlags(), "pre-commit: the hook has failed")
}
