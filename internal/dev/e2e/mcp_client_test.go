package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// oddServer returns the settings of testdata's server, less their closing brace.
func (w *world) oddServer(habits ...string) string {
	w.Helper()
	testenv.Need(w, "node")
	script, err := os.ReadFile("testdata/mcp_server.js")
	expect.NoError(w, err)
	w.write(w.root+"/server.js", string(script), w.root+"/server.log", "")
	return fmt.Sprintf("{command: node, args: [%s/server.js, %s], env: {LOG: %[1]s/server.log}, connect_timeout: 0", w.root, strings.Join(habits, ", "))
}

// logged returns the rest of each line that the server has logged with a word.
func (w *world) logged(word string) (rests []string) {
	for line := range strings.Lines(w.read(w.root + "/server.log")) {
		if rest, ok := strings.CutPrefix(line, word); ok {
			rests = append(rests, strings.TrimSpace(rest))
		}
	}
	return rests
}

func externalIn(request scripted.Request) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(request.Tools), func(name string) bool { return !strings.HasPrefix(name, "mcp__") }), " ")
}

func odd(tool string, arguments args) scripted.Reply {
	return scripted.Use("mcp__odd__"+tool, arguments)
}

func TestMCPServersThatFailCostAWarning(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.write(w.berthHome+"/.env", "SERVICE_TOKEN=a-token-of-the-service\n")
	w.settings(`mcp_servers:
  odd: %s}
  second: %s, tools: {include: ["e*", nothing]}}
  absent: {command: no-such-program}
  dead: {command: sh, args: [-c, 'echo "bad token $T" >&2; exit 3'], env: {T: "${SERVICE_TOKEN}"}}
  silent: {command: sleep, args: [600], connect_timeout: 0.2}
  babbling: {command: "yes", connect_timeout: 0.2}
  unset: {command: touch, args: [ran], env: {KEY: "${NOT_SET}"}}
  empty: {timeout: 5}
  "off": {command: touch, args: [ran], enabled: false, env: {KEY: "${NOR_THIS}"}}
`, w.oddServer("noisy", "meeting"), w.oddServer("meeting"))
	model := w.serve(calling(odd("echo", args{"n": 1}), odd("query", args{"_filter": []int{1}})))
	run := w.berth("run", "the task").want(0)
	expect.Equal(t, "tools", externalIn(lastRequest(model)),
		"mcp__odd__die mcp__odd__echo mcp__odd__flood mcp__odd__hang mcp__odd__query mcp__odd__refuse mcp__odd__send_mail mcp__second__echo")
	expect.Equal(t, "results", strings.Join(toolResults(model), "\n"), `got {"n":1}`+"\n"+`got {"$filter":[1]}`)
	expect.Contains(t, run.stderr, "odd: it prints more than the protocol", `second: it has no tool "nothing"`, "no-such-program",
		"dead: its tools are left out: its program has ended (exit status 3), saying: bad token", "raise mcp_servers.silent.connect_timeout",
		"raise mcp_servers.babbling.connect_timeout", "NOT_SET", "either a command or a url")
	expect.Lacks(t, run.stderr+w.read(w.berthHome+"/logs/agent.log"), "a-token-of-the-service", "NOR_THIS", "log log")
	expect.Equal(t, "a server that must not start has", w.exists(w.berthHome+"/mcp/ran"), false)

	found := w.doctor(0)
	for name, want := range map[string]string{"odd": "warn: tools: 7, of which read-only: 6", "dead": "warn: its program has ended", "off": "ok: not enabled", "unset": "NOT_SET"} {
		expect.Contains(t, found["mcp-"+name], want)
	}
	expect.Lacks(t, found["mcp-dead"], "a-token-of-the-service")
}

func TestMCPCallsThatGoWrong(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.settings("mcp_servers: {odd: %s}}", w.oddServer())
	_, told := w.play([]scripted.Reply{
		odd("refuse", nil), odd("flood", args{"bytes": 1 << 20}), odd("die", nil), odd("echo", nil), odd("flood", args{"bytes": 17 << 20}), odd("echo", nil),
		{Calls: []scripted.Call{{Name: "mcp__odd__echo", Arguments: "[1]"}}},
	})
	for i, want := range []string{"not today", "more bytes were cut", "exit status 1), saying: Error: out of luck", "got {}", "more than 16 MiB", "got {}", "was not run"} {
		expect.Contains(t, told[i], want)
	}
	expect.Equal(t, "the flood is bounded", len(told[1]) <= 50_000, true)
	expect.Equal(t, "starts", len(w.logged("start")), 3)
	expect.Equal(t, "fatal calls", len(w.logged("call die")), 1)
}

func TestMCPCallsAreCancelled(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.settings("mcp_servers: {odd: %s}}", w.oddServer())
	model := w.serve(scripted.Steps(odd("hang", nil), odd("hang", args{"again": true}), scripted.Say("done")))
	w.berth("run", "--set", "mcp_servers.odd.timeout=0.2", "the task").want(0)
	expect.Contains(t, toolResults(model)[0], "no result within its timeout of 0.2 s")
	expect.Equal(t, "told to stop", len(w.logged("cancelled")) > 0, true)
	expect.Equal(t, "starts", len(w.logged("start")), 1)

	run := w.spawn("run", "the task")
	w.until("the call", func() bool { return len(w.logged("call hang")) == 3 })
	expect.NoError(t, run.cmd.Process.Signal(os.Interrupt))
	run.wait().want(130)

	w.settings("mcp_servers: {slow: {command: sh, args: [-c, 'touch begun; sleep 600'], connect_timeout: 0}}")
	run = w.spawn("run", "the task")
	w.until("the start", func() bool { return w.exists(w.berthHome + "/mcp/begun") })
	expect.NoError(t, run.cmd.Process.Signal(os.Interrupt))
	run.wait().want(130)
}

func TestMCPServersEndWithBerth(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		w := newWorld(t, "a", "1\n")
		// As behind npx, the server is not the program that Berth has started.
		w.settings("mcp_servers: {odd: %s}}", strings.Replace(w.oddServer("stubborn"), "node, args: [", `sh, args: [-c, 'node "$@"; true', sh, `, 1))
		w.serve(scripted.Steps(odd("hang", nil)))
		run := w.spawn("run", "the task")
		w.until("the call", func() bool { return len(w.logged("call")) > 0 })
		runs := func() bool {
			return strings.Contains(w.sh("ps -o args= -p "+w.logged("start")[0]+" || true"), "server.js")
		}
		expect.Equal(t, "the server runs", runs(), true)
		expect.NoError(t, run.cmd.Process.Signal(signal))
		run.wait()
		w.until("the server's end", func() bool { return !runs() })
	}
}

func TestMCPServersStartOnlyForTheirToolsets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.settings("mcp_servers: {odd: %s, tools: {exclude: [die, send-mail, hang, 'f*', refuse, query]}}}", w.oddServer())
	w.exec("true")
	_, told := w.play([]scripted.Reply{odd("echo", nil)}, "-t", "file")
	expect.Contains(t, told[0], "unknown tool")
	w.play(nil, "--set", "agent.disabled_toolsets=mcp-odd")
	expect.Equal(t, "starts", len(w.logged("start")), 0)

	_, told = w.play([]scripted.Reply{odd("die", nil)}, "-t", "odd")
	expect.Contains(t, told[0], "the tools are mcp__odd__echo")
}

func TestMCPServersFollowHermessToolsets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	hermes := w.root + "/hermes"
	w.env = append(w.env, "HERMES_HOME="+hermes)
	w.settings("mcp_servers: {odd: %s, tools: {include: [echo]}}, other: {enabled: false}}", w.oddServer())
	offered := func(list string, flags ...string) string {
		w.write(hermes+"/config.yaml", "platform_toolsets: {cli: ["+list+"]}\n")
		model := w.serve(scripted.Steps(scripted.Say("done")))
		w.berth(append([]string{"run", "the task"}, flags...)...).want(0)
		return externalIn(lastRequest(model))
	}
	for list, want := range map[string]string{"file, terminal": "mcp__odd__echo", "file, other": "", "hermes-cli, no_mcp": ""} {
		expect.Equal(t, list, offered(list), want)
	}
	expect.Equal(t, "with -t", offered("file", "-t", "file"), "")
	expect.Equal(t, "with a list of Berth's", offered("file", "--set", "platform_toolsets.cli=file"), "")
}

func TestMCPSettingsNameFoldersAsEditorsDo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.settings(`mcp_servers: {s: {command: sh, args: [-c, 'echo "$@" >&2', sh, "${workspaceFolder}/a", "${userHome}"]}}`)
	w.serve(scripted.Steps(scripted.Say("done")))
	expect.Contains(t, w.in(w.root).berth("run", "-C", w.dir, "the task").want(0).stderr, "saying: "+w.dir+"/a "+w.home)
}
