package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestThePromptHasTheRepositorysInstructions(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, prepare, want, not string }{
		{"AGENTS.md first", "echo for-agents > AGENTS.md; echo for-claude > CLAUDE.md; git add .; git commit -qm x", "for-agents", "for-claude"},
		{"else CLAUDE.md", "echo for-claude > CLAUDE.md; git add .; git commit -qm x", "for-claude", "AGENTS.md"},
		{"as committed", "echo old-rule > AGENTS.md; git add .; git commit -qm x; echo new-rule > AGENTS.md", "old-rule", "new-rule"},
		{"or never committed", "echo my-rule > CLAUDE.md", "my-rule", "AGENTS.md"},
		{"through a link", "mkdir docs; echo linked-rule > docs/r; ln -s docs/r AGENTS.md; git add .; git commit -qm x", "linked-rule", "CLAUDE.md"},
		{"but not out of the commit", "ln -s .env AGENTS.md; git add .; git commit -qm x; echo canary > .env", "Where you are", "canary"},
		{"with imports", "mkdir d; echo 'See @d/a.md, not `@d/c`' > CLAUDE.md; echo '@b @../CLAUDE.md' > d/a.md; echo deep-rule > d/b; echo quoted > d/c; git add .; git commit -qm x", "deep-rule", "quoted"},
		{"of tracked files alone", "echo 'my-rule @notes @../outside' > CLAUDE.md; echo canary | tee notes > ../outside", "my-rule", "canary"},
		{"and no pipe", "mkfifo AGENTS.md", "Where you are", "AGENTS.md"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.sh(c.prepare)
			model := w.serve(scripted.Steps(scripted.Say("done")))
			w.berth("run", "the task").want(0)
			expect.Contains(t, model.Requests()[0].System, c.want)
			expect.Lacks(t, model.Requests()[0].System, c.not)
		})
	}
}

func TestEachFoldersInstructionsReachTheModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "server/AGENTS.md", "server-rule\n", "server/src/a", "1\n", "web/CLAUDE.md", "web-rule\n", "web/src/b", "2\n")
	w.commit("Name the latest commit", "a b", "3\n")
	model := w.serve(scripted.Steps(scripted.Use("read_file", args{"path": "server/src/a"}), scripted.Use("read_file", args{"path": "./web/src/b"}), scripted.Say("done")))
	w.in("server/src").berth("run", "--set", "agent.system_prompt=users-rule", "the task").want(0)
	last := lastRequest(model)
	expect.Contains(t, last.System, "users-rule", "server-rule", `branch: "main"`, `commits: ["Name the latest commit"`, `Top folder: "a b" server/ web/`)
	expect.Lacks(t, last.System, "web-rule")
	expect.Equal(t, "a file whose instructions are in the prompt", last.Messages[2].Text, "1|1\n")
	expect.Contains(t, last.Messages[4].Text, "1|2\n", "web-rule")
}

func TestTheModelIsToldWhatChangedWhileItWasAway(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serve(scripted.Steps(terminal("touch own-work"), scripted.Say("done")))
	session := w.berth("run", "--json", "the task").want(0).info()
	w.write(*session.Worktree+"/by-hand", "x")
	w.exec("touch by-command", "-c")
	w.berth("run", "-r", session.Session[:len(session.Session)-1], "more").want(0)

	messages := model.Requests()[2].Messages
	expect.Equal(t, "messages", len(messages), 5)
	expect.Contains(t, messages[4].Text, "more", "by-hand", "by-command")
	expect.Lacks(t, messages[4].Text, "own-work")
}

func TestStandardInputIsReadOnlyForADash(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serve(scripted.Steps(scripted.Say("done")))
	cmd := w.command(program, "run", "-")
	cmd.Stdin = strings.NewReader("line one\nline two\n")
	w.start(cmd).wait().want(0)
	expect.Equal(t, "the task", model.Requests()[0].Messages[0].Text, "line one\nline two")

	silent, open, err := os.Pipe()
	expect.NoError(t, err)
	defer open.Close()
	defer silent.Close()
	cmd = w.command(program, "run", "the task")
	cmd.Stdin = silent
	w.start(cmd).wait().want(0)
}
