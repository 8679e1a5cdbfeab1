package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// What asks in these tests is harmless: it touches a file of the test's own, outside the workspace.

// exposedWorld returns one whose commands are not confined, and a folder outside their workspace.
func exposedWorld(t *testing.T) (w *world, outside string) {
	w = newWorld(t, "sub/a", "1\n")
	w.env = append(w.env, "BERTH_TERMINAL_CONFINE=off", "NO_COLOR=1")
	expect.NoError(t, os.Mkdir(w.root+"/outside", 0o755))
	return w, w.root + "/outside"
}

type approval struct{ Type, Command, Decision, By, Reason string }

func (w *world) approvalEvents() (events []approval) {
	w.Helper()
	for line := range strings.Lines(w.berth("log", "--json", "last").want(0).stdout) {
		var event approval
		expect.NoError(w, json.Unmarshal([]byte(line), &event))
		if event.Type == "approval" {
			events = append(events, event)
		}
	}
	return events
}

// decisions returns the newest session's, as "deny by user, allow by user".
func (w *world) decisions() string {
	var list []string
	for _, event := range w.approvalEvents() {
		list = append(list, event.Decision+" by "+event.By)
	}
	return strings.Join(list, ", ")
}

func TestUnattendedRequestsAreDeniedAndReported(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	expect.NoError(t, os.Symlink(outside, w.path("link")))
	w.commit("A link")
	_, told := w.play([]scripted.Reply{
		terminal("touch inside && touch " + outside + "/a"),
		scripted.Use("write_file", args{"path": outside + "/b", "content": "x"}),
		scripted.Use("write_file", args{"path": "link/c", "content": "x"}),
		scripted.Use("terminal", args{"command": "touch d", "workdir": outside}),
		terminal("cd " + outside),
		terminal("touch e"),
		terminal("if false; then reboot; fi"),
	})
	expect.Equal(t, "files outside", w.sh("ls "+outside), "")
	expect.Contains(t, told[0], "denied", "nobody is there to ask", outside+"/a", "outside the workspace")
	expect.Equal(t, "decisions", w.decisions(), strings.Repeat("deny by unattended, ", 5)+"deny by policy")

	var session struct {
		Denied       []struct{ Command, Reason string }
		ChangedFiles []any `json:"changed_files"`
	}
	w.berth("show", "--json", "last").want(0).decode(&session)
	expect.Equal(t, "denied", len(session.Denied), 6)
	expect.Equal(t, "the first", session.Denied[0].Command, "touch inside && touch "+outside+"/a")
	expect.Equal(t, "changes, of which half a line would make one", len(session.ChangedFiles), 0)
	expect.Contains(t, w.berth("show", "last").stdout, "denied: touch e")
	expect.Contains(t, w.read(w.berthHome+"/logs/agent.log"), "decision=deny by=unattended")
}

func TestConfinedCommandsRunWithoutAsking(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	lines := terminals(`eval "echo one" > /tmp/x; cat /tmp/x`, "echo 'echo two' | sh", "git push; echo three")
	_, told := w.play(lines)
	expect.Contains(t, strings.Join(told, ""), "one\n", "two\n", "three\n")
	expect.Equal(t, "decisions", w.decisions(), "")

	w.play(lines, "--set", "terminal.network=open")
	expect.Equal(t, "decisions with an open network", w.decisions(), "deny by unattended")
	w.play(lines, "--set", "approvals.mode=manual")
	expect.Equal(t, "denials in manual mode", len(w.approvalEvents()), 3)
}

func TestWhatSettingsDecideIsStored(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.write(w.home+"/.hermes/config.yaml", "approvals: {deny: ['touch *never']}\ncommand_allowlist: ['touch */listed']\n")
	w.play(terminals("touch "+outside+"/listed", "touch "+outside+"/other", "touch "+outside+"/never", "touch inside"), "--yolo")
	expect.Equal(t, "decisions", w.decisions(), "allow by command_allowlist, allow by approvals.mode, deny by approvals.deny")
	expect.Equal(t, "files outside", w.sh("ls "+outside), "listed\nother")
}

func TestInputInPiecesIsStillOneLine(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	write := func(data string) scripted.Reply {
		return scripted.Use("process", args{"action": "write", "session_id": "proc_1", "data": data})
	}
	w.play([]scripted.Reply{scripted.Use("terminal", args{"command": "cat", "background": true}), write("tou"), write("ch " + outside + "/a\n")})
	events := w.approvalEvents()
	expect.Equal(t, "the last denial", events[len(events)-1].Command, "touch "+outside+"/a\n")
}

func TestOnlyWhatTheUserTypedIsExempt(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.commit("Setup", ".berth.yaml", "setup: touch "+outside+"/repository\n")
	w.serve(scripted.Steps(scripted.Say("done")))
	expect.Contains(t, w.berth("run", "the task").want(1).stderr, ".berth.yaml was denied", "--setup")
	expect.Equal(t, "decisions", w.decisions(), "deny by unattended")
	w.berth("exec", "true").want(125)

	w.exec("touch "+outside+"/typed", "--setup", "touch "+outside+"/flag", "--set", "approvals.deny=touch*")
	expect.Equal(t, "files outside", w.sh("ls "+outside), "flag\ntyped")
}

func TestPolicyCheck(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	var d struct{ Decision, Reason string }
	w.berth("policy", "check", "--json", "--", "touch", outside+"/a b").want(0).decode(&d)
	expect.Equal(t, "the decision", d.Decision, "ask")
	expect.Contains(t, d.Reason, outside+"/a b")
	expect.Contains(t, w.berth("policy", "check", "--", "echo", "a; sudo ls").want(0).stdout, "allow: ")
	expect.Contains(t, w.berth("policy", "check", "--yolo", "--", "rm -rf "+w.home).want(0).stdout, "deny: ")
	expect.Contains(t, w.berth("policy", "check", "--", "touch "+w.dir+"/a").want(0).stdout, "ask: ")
	expect.Contains(t, w.berth("policy", "check", "--set", "worktree=false", "--", "touch "+w.dir+"/a").want(0).stdout, "allow: ")
	expect.Contains(t, w.berth("policy", "check", "--set", "worktree=false", "--", "touch .git/hooks/pre-commit").want(0).stdout, "ask: ")
	expect.Contains(t, w.berth("policy", "check", "--set", "terminal.home_mode=profile", "--", "rm -rf "+w.home).want(0).stdout, "deny: ")
	expect.Contains(t, w.in("sub").berth("policy", "check", "--", "touch ../a").want(0).stdout, "allow: ")
	expect.Equal(t, "sessions", w.berth("ls", "--json").stdout, "[]\n")
	expect.Equal(t, "files outside", w.sh("ls "+outside), "")

	cmd := w.command(program, "policy", "check", "-")
	cmd.Stdin = strings.NewReader("\ufeff\"ls\"\r\n\nls\nnull\n\"\"\n\"ls\\ngit push\"")
	result := w.start(cmd).wait().want(2)
	var decisions []string
	for line := range strings.Lines(result.stdout) {
		expect.NoError(t, json.Unmarshal([]byte(line), &d))
		decisions = append(decisions, d.Decision)
	}
	expect.Equal(t, "decisions", strings.Join(decisions, " "), "allow deny deny allow ask")
	expect.Contains(t, result.stderr, "line 3 is not a JSON string")
}

func TestPolicyCheckNeedsNoEngine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	check := []string{"policy", "check", "--backend", "docker", "touch /etc/motd"}
	confined := w.berth(check...).want(0)
	expect.Contains(t, confined.stdout, "allow: it runs confined")
	expect.Contains(t, confined.stderr, "docker.sock", "as the settings describe it")
	expect.Contains(t, w.berth(append(check, "--set", "terminal.docker_volumes="+w.root+":/data")...).want(0).stdout, "ask: ")
}
