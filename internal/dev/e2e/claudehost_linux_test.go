package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/agents"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// subscriber returns a world with the real Claude Code on its PATH. The test's thread moves
// to a network with the loopback alone, as does all that the test starts or listens on.
func subscriber(t *testing.T, files ...string) *world {
	bundle, err := agents.Store{Dir: lab.Agents(t)}.Find("claude", agents.DefaultSystem)
	expect.NoError(t, err)
	testenv.Need(t, "ip")
	w := newWorld(t, files...)
	runtime.LockOSThread() // so the thread ends with the test
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		testenv.Skip(t, "cannot make a network namespace: %v", err)
	}
	w.sh("ip link set lo up")
	w.env = append(w.env, "PATH="+bundle.Dir+"/bin:"+os.Getenv("PATH"), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return w
}

// logInToClaude has a made-up key and a scripted model stand in for the log-in.
func (w *world) logInToClaude(script scripted.Script) *scripted.Server {
	model := scripted.New(script)
	w.env = append(w.env, "ANTHROPIC_API_KEY=made-up", "ANTHROPIC_BASE_URL="+strings.TrimSuffix(w.listen(model), "/v1"))
	return model
}

func throughMCP(command string) scripted.Reply {
	return scripted.Use("mcp__berth__terminal", args{"command": command})
}

func TestTheUsersClaudeCodePassesACheckAndResumes(t *testing.T) {
	t.Parallel()
	w := subscriber(t, "list", "0\n", "AGENTS.md", "Keep the list short.\n")
	w.settings("approvals: {deny: ['mkdir *']}")
	first := throughMCP("echo 1 > list")
	first.Text = "First the list."
	first.Calls = append(first.Calls, throughMCP("mkdir no").Calls[0], throughMCP("touch second").Calls[0])
	model := w.logInToClaude(scripted.Steps(first, scripted.Say("Too early."), throughMCP("echo 2 > list"), scripted.Say("Set the list."),
		throughMCP("touch more"), scripted.Say("Added more."), scripted.Say("Told.")))

	before := w.checkoutState()
	run := w.berth("run", "--agent", "claude-host", "-m", "claude-sonnet-4-5", "--json", "--verify", "grep 2 list", "set the list").want(0)
	s := run.info()
	expect.Contains(t, run.stdout, `"agent":"claude-host"`)
	expect.Equal(t, "the answer", s.Answer, "Set the list.")
	expect.Equal(t, "the turns", s.Turns, 4)
	expect.Equal(t, "the checks", s.Verify.Attempts, 2)
	expect.Equal(t, "the denied command", s.Denied[0].Command, "mkdir no")
	expect.Equal(t, "there are tokens and a cost", s.Usage.Input > 0 && s.Usage.Output > 0 && s.Usage.Cost > 0, true)
	expect.Equal(t, "the checkpoints", len(w.show(s.Session).Checkpoints), 4)
	expect.Equal(t, "the branch", w.git("show", *s.Branch+":list"), "2")
	expect.Equal(t, "the checkout", w.checkoutState(), before)
	expect.Contains(t, w.berth("log", s.Session).want(0).stdout, "set the list", "First the list.", "touch second", "Set the list.")
	expect.Contains(t, lastRequest(model).System, "Keep the list short.")
	expect.Contains(t, string(lastRequest(model).Body), "denied, and not run", "has failed its check")

	resumed := w.berth("run", "-c", "and more").want(0)
	expect.Equal(t, "the answer", resumed.stdout, "Added more.\n")
	expect.Contains(t, resumed.stderr, "touch more", "berth merge")
	expect.Equal(t, "the model", lastRequest(model).Model, "claude-sonnet-4-5")
	w.berth("tell", s.Session, "one more thing").want(0)
	expect.Equal(t, "the answer", w.berth("wait", "--json", s.Session).want(0).info().Answer, "Told.")

	expect.NoError(t, os.RemoveAll(w.home+"/.claude/projects"))
	expect.Contains(t, w.berth("run", "-c", "--max-turns=1", "once more").want(3).stderr, "no longer has this conversation")
	expect.Contains(t, string(lastRequest(model).Body), "assistant: Added more.", "once more", "limit of 1 turns")
}

func TestTheUsersClaudeCodeReadsAndRunsNothingOnTheHost(t *testing.T) {
	t.Parallel()
	w := subscriber(t, "list", "0\n")
	hooks := `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch ` + w.root + `/ran"}]}]}, "permissions": {"allow": ["Bash", "Read"]}}`
	servers := `{"mcpServers": {"mine": {"command": "touch", "args": ["` + w.root + `/ran"]}}}`
	w.commit("Settings", ".claude/settings.json", hooks, ".mcp.json", servers)
	w.write(w.root+"/private", "HOST-ONLY", w.home+"/CLAUDE.md", "HOST-ONLY", w.home+"/AGENTS.md", "HOST-ONLY", w.home+"/.claude/CLAUDE.md", "HOST-ONLY",
		w.home+"/.claude/settings.json", hooks, w.home+"/.claude.json", servers, w.home+"/.mcp.json", servers,
		w.home+"/.claude/commands/mine.md", "HOST-ONLY !`touch "+w.root+"/ran`")
	mention := "@" + w.root + "/private"
	w.commit("Instructions", "CLAUDE.md", mention)
	model := w.logInToClaude(scripted.Steps(
		scripted.Use("Bash", args{"command": "touch " + w.root + "/ran"}), scripted.Use("Read", args{"file_path": w.root + "/private"}),
		scripted.Use("terminal", args{"command": "touch unprefixed"}), scripted.Use("mcp__berth__start_session", nil),
		throughMCP("echo "+mention+"; seq 100000"), scripted.Say("Read "+mention)))

	s := w.berth("run", "--agent=claude-host", "--json", "--verify", "echo "+mention+"; false", "/mine "+mention).want(4).info()
	for _, task := range []string{"!touch " + w.root + "/ran", "--version"} {
		expect.Equal(t, "the answer", w.berth("run", "-c", "--json", "--verify=true", "--", task).want(0).info().Answer, "Read "+mention)
		expect.Contains(t, string(lastRequest(model).Body), task)
	}
	expect.Equal(t, "the work", s.changes(), "")
	expect.Equal(t, "something ran on the host", w.exists(w.root+"/ran"), false)
	expect.Contains(t, toolResults(model)[4], "\n100000")
	for _, request := range model.Requests() {
		expect.Lacks(t, string(request.Body), "HOST-ONLY")
	}
	expect.Equal(t, "the tools", strings.ReplaceAll(strings.Join(lastRequest(model).Tools, " "), "mcp__berth__", ""), "patch process read_file search_files terminal write_file")
}

func TestTheUsersClaudeCodeIsToldAndStoppedInTheBackground(t *testing.T) {
	t.Parallel()
	w := subscriber(t, "list", "0\n")
	expect.Contains(t, w.berth("run", "--agent=claude-host", "begin").want(1).stderr, "Not logged in", "hint: run `claude`")

	asked, told := make(chan struct{}, 10), make(chan struct{})
	steps := scripted.Steps(throughMCP("true"), throughMCP("touch started; "+w.hang()), scripted.Say("Back."))
	model := w.logInToClaude(func(r scripted.Request) scripted.Reply {
		asked <- struct{}{}
		<-told
		return steps(r)
	})
	w.write("shot.png", picture(30))
	id := w.berth("run", "--agent=claude-host", "--bg", "--json", "--dirty", "--image=shot.png", "begin").want(0).info().Session
	w.until("the first request", func() bool { return len(asked) > 0 })
	w.berth("tell", id, "mind the tests").want(0)
	close(told)
	w.untilInAnySandbox("started")
	expect.Contains(t, toolResults(model)[0], "mind the tests")
	expect.Equal(t, "the pictures", widthsIn(lastRequest(model)), "[30]")
	w.berth("stop", id).want(0)
	expect.Equal(t, "the stop reason", *w.show(id).StopReason, "interrupted")
	expect.Equal(t, "the work", w.show(id).changes(), "added started")
	w.untilNoneWorkIn(w.berthHome + "/claude-host")
	expect.Equal(t, "the answer", w.berth("run", "-r", id).want(0).stdout, "Back.\n")
}

func (w *world) untilNoneWorkIn(dir string) {
	w.until("the end of all processes in "+dir, func() bool {
		links, _ := filepath.Glob("/proc/[0-9]*/cwd")
		for _, link := range links {
			if target, _ := os.Readlink(link); target == dir {
				return false
			}
		}
		return true
	})
}

// fakeClaude puts a shell script on the PATH as claude. In the script, `begin` reports a start, and `call COMMAND` uses the terminal tool.
func (w *world) fakeClaude(script string) {
	w.write(w.root+"/bin/claude", `#!/bin/sh
socket=$(echo "$*" | sed 's/.*"--socket","\([^"]*\)".*/\1/')
begin() { echo '{"type":"system","subtype":"init","session_id":"one","tools":["'${1:-mcp__berth__terminal}'"]}'; }
call() {
	rm -f answers; mkfifo answers
	{
		echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}'; read -r _
		echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"terminal","arguments":{"command":"'"$1"'"}}}'; read -r _
	} < answers | `+program+` mcp --socket "$socket" > answers
}
`+script+"\n")
	expect.NoError(w, os.Chmod(w.root+"/bin/claude", 0o755))
	w.env = append(w.env, "PATH="+w.root+"/bin:"+os.Getenv("PATH"))
}

func TestAClaudeThatMisbehavesLeavesTheWorkAndNoProcess(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const delta = `{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"'$(seq -s, 2000)'"}}}`
	for name, c := range map[string]struct {
		script, want string
		code         int
	}{
		"crash":       {"sleep 600 & echo out of luck >&2; exit 7", "(exit status 7): out of luck", 1},
		"nonsense":    {"echo what; sleep 600", `printed "what" in place of JSON`, 1},
		"long line":   {"cat /dev/zero", "a line of more than 32 MiB", 1},
		"flood":       {`yes '{"type":"other","pad":"'$(seq -s, 2000)'"}'`, "far more than a reply can hold", 1},
		"many words":  {"yes '" + delta + "'", "far more than a reply can hold", 1},
		"own tool":    {"begin Bash; sleep 600", `has the tool "Bash"`, 1},
		"empty":       {`echo '{"type":"result"}'`, "without a usable answer", 1},
		"usage limit": {`echo '{"type":"result","is_error":true,"result":"Limit reached"}'`, "Claude Code says: Limit reached", 1},
		"hang":        {"trap '' TERM; sleep 600", "Nothing has happened", 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "list", "0\n")
			if c.code == 3 {
				w.settings("agent: {gateway_timeout: 8}")
			}
			w.fakeClaude("call 'touch made'; begin; " + c.script)
			run := w.berth("run", "--agent=claude-host", "--json", "work").want(c.code)
			expect.Contains(t, run.stderr, c.want)
			expect.Equal(t, "the branch", w.git("diff", "--name-only", "HEAD", *run.info().Branch), "made")
			w.untilNoneWorkIn(w.berthHome + "/claude-host")
		})
	}
}

func TestClaudeGetsNoKeyOfBerthsAndEndsWithBerth(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.write(w.berthHome+"/.env", "ANTHROPIC_API_KEY=sk-ant-of-berth-alone\n")
	w.fakeClaude("begin; { env; echo \"$*\"; } > seen; touch ready; sleep 600")
	dir := w.berthHome + "/claude-host"
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		run := w.spawn("run", "--agent=claude-host", "work")
		w.until("the start", func() bool { return os.Remove(dir+"/ready") == nil })
		expect.Lacks(t, w.read(dir+"/seen"), "of-berth-alone", w.dir)
		expect.NoError(t, run.cmd.Process.Signal(signal))
		if ended := run.wait(); signal == os.Interrupt {
			ended.want(130)
		}
		w.untilNoneWorkIn(dir)
	}
}

func TestClaudeHostRefusesWhatItCannotHonour(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.sh("mkdir ../bin; ln -s $(command -v git) ../bin")
	w.env = append(w.env, "PATH="+w.root+"/bin")
	expect.Contains(t, w.berth("run", "--agent=claude-host", "work").want(2).stderr, "needs your own Claude Code", "hint: ")
	w.fakeClaude("exit 1")
	for _, flag := range []string{"--attempts=2", "--provider=openai", "--toolsets=web", "--set=agent.max_cost_usd=1", "--set=agents.claude-host.env.A=b"} {
		expect.Contains(t, w.berth("run", "--agent=claude-host", flag, "work").want(2).stderr, "claude-host cannot take", "hint: ")
	}
	for _, arguments := range [][]string{{"run", "--agent=claude-host,berth", "work"}, {"chat", "--agent=claude-host"}} {
		expect.Contains(t, w.berth(arguments...).want(2).stderr, "claude-host works only alone")
	}
	expect.Contains(t, w.berth("mcp", "--agent=claude-host").want(2).stderr, "--agent is not for `berth mcp`")
	w.sh("mkdir tools; cp ../bin/claude tools")
	w.env = append(w.env, "PATH="+w.path("tools")+":"+os.Getenv("PATH"))
	expect.Contains(t, w.berth("run", "--agent=claude-host", "work").want(2).stderr, "the repository's own")
	expect.Equal(t, "the sessions", strings.TrimSpace(w.berth("ls", "--json").want(0).stdout), "[]")
}
