package e2e

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// An editor speaks the Agent Client Protocol to `berth acp`, line by line and without the SDK that Berth uses.
type editor struct {
	*world
	server  *running
	input   io.WriteCloser
	output  *bufio.Scanner
	lastID  int
	session string
	// choice answers each request for permission, or if empty cancels it. Updates has all that the last call has brought, a line each.
	choice, updates string
}

func (w *world) editor(flags ...string) *editor {
	w.Helper()
	cmd := w.command(program, append([]string{"acp"}, flags...)...)
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	expect.NoError(w, cmp.Or(inputErr, outputErr))
	e := &editor{world: w, server: w.start(cmd), input: input, output: bufio.NewScanner(output)}
	e.output.Buffer(nil, 16<<20)
	w.Cleanup(e.leave)
	expect.Equal(w, "loadSession", e.call("initialize", args{"protocolVersion": 1}).Get("result.agentCapabilities.loadSession").Bool(), true)
	return e
}

// leave returns once the server has saved its work and ended.
func (e *editor) leave() {
	_ = e.input.Close() // it may be closed already
	for e.output.Scan() {
		e.updates += e.output.Text()
	}
}

func (e *editor) send(message args) {
	message["jsonrpc"] = "2.0"
	expect.NoError(e, json.NewEncoder(e.input).Encode(message))
}

func (e *editor) begin(method string, params args) {
	e.lastID++
	e.send(args{"id": e.lastID, "method": method, "params": params})
}

// reply reads up to the answer to the last request.
func (e *editor) reply() gjson.Result {
	e.Helper()
	e.updates = ""
	for e.output.Scan() {
		message := gjson.Parse(e.output.Text())
		switch method := message.Get("method").Str; method {
		case "":
			return message
		case "session/request_permission":
			outcome := args{"outcome": "selected", "optionId": e.choice}
			if e.choice == "" {
				outcome = args{"outcome": "cancelled"}
			}
			e.send(args{"id": message.Get("id").Value(), "result": args{"outcome": outcome}})
		default:
			expect.Equal(e, "the method", method, "session/update")
		}
		e.updates += fmt.Sprintln(message.Get("params").Value())
	}
	e.Fatal("the server has ended")
	return gjson.Result{}
}

func (e *editor) call(method string, params args) gjson.Result {
	e.Helper()
	e.begin(method, params)
	return e.reply()
}

func (e *editor) open(servers ...args) {
	e.Helper()
	reply := e.call("session/new", args{"cwd": e.path("."), "mcpServers": append([]args{}, servers...)})
	if e.session = reply.Get("result.sessionId").Str; e.session == "" {
		e.Fatal(reply.Raw)
	}
}

func (e *editor) load(id string) gjson.Result {
	e.Helper()
	return e.call("session/load", args{"sessionId": id, "cwd": e.path("."), "mcpServers": []args{}})
}

func linkTo(path string) args {
	return args{"type": "resource_link", "name": "a file", "uri": "file://" + path}
}

func (e *editor) promptOf(text string, more ...args) args {
	return args{"sessionId": e.session, "prompt": append([]args{{"type": "text", "text": text}}, more...)}
}

// prompt returns the updates of a prompt that ends as it should.
func (e *editor) prompt(text string, more ...args) string {
	e.Helper()
	if reply := e.call("session/prompt", e.promptOf(text, more...)); reply.Get("result.stopReason").Str != "end_turn" {
		e.Fatalf("%s\n%s", reply.Raw, e.updates)
	}
	return e.updates
}

func TestAnEditorWorksInASessionAndMergesIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "my list", "old\nsecond line\n")
	model := w.serve(scripted.Steps(terminal("sed -i s/old/new/ 'my list'; echo '```printed'"), scripted.Say("Renewed the list.")))
	e := w.editor("--verify", "grep new 'my list'")
	e.open()
	expect.Equal(t, "the sessions before the first message", strings.TrimSpace(w.berth("ls", "--json").want(0).stdout), "[]")
	expect.Contains(t, e.prompt("/diff"), "there is no session yet")

	before := w.checkoutState()
	updates := e.prompt("renew", args{"type": "resource_link", "name": "my list", "uri": "file://" + w.path("my%20list") + "#L2:2"})
	expect.Contains(t, updates, "kind:execute", "````\n```printed", "newText:new\nsecond line\n oldText:old\nsecond line\n path:"+w.path("my list"),
		"agent_message_chunk", "title:check: grep new", "/merge brings that into your checkout")
	expect.Contains(t, model.Requests()[0].Messages[0].Text, "second line")
	expect.Equal(t, "the checkout", w.checkoutState(), before)
	expect.Equal(t, "the status", w.show(e.session).Status, "ready")

	expect.Contains(t, e.prompt("/diff"), "```diff\n", "+new")
	expect.Contains(t, e.prompt("/merge now"), "/merge does not take that")
	expect.Contains(t, e.prompt("/merge"), "merged "+e.session)
	expect.Equal(t, "the file", w.read("my list"), "new\nsecond line\n")
	expect.Contains(t, e.prompt("/undo"), "is now at checkpoint")
	w.commit("Mine", "mine", "")
	expect.Contains(t, e.prompt("/sync"), "commit")
	expect.Contains(t, e.prompt("/status"), "checkpoints")
}

func TestAnEditorLoadsASessionAfterItWasKilled(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	model := w.serve(scripted.Steps(terminal("echo 1 > list"), scripted.Say("First."), terminal("touch started; sleep 600"), scripted.Say("Back.")))
	first := w.editor()
	first.open()
	first.prompt("begin")
	first.begin("session/prompt", first.promptOf("go on"))
	w.untilInAnySandbox("started")
	expect.NoError(t, first.server.cmd.Process.Kill())
	first.leave()
	expect.Equal(t, "the work", w.show(first.session).changes(), "modified list, added started")

	e := w.editor()
	e.session = first.session
	expect.Equal(t, "the error for an unknown session", e.load("nobody").Get("error.code").Int(), -32002)
	expect.Equal(t, "the list", e.call("session/list", args{"cwd": w.path(".")}).Get("result.sessions.0.sessionId").Str, e.session)
	expect.Equal(t, "the error", e.load(e.session).Get("error").Raw, "")
	expect.Contains(t, e.updates, "text:begin", "user_message_chunk", "newText:1\n oldText:0\n", "text:First.")
	e.prompt("and now")
	expect.Equal(t, "the first message", lastRequest(model).Messages[0].Text, "begin")
	expect.Contains(t, e.updates, "Back.")
}

func TestAnEditorApprovesDeniesAndCancels(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.settings("approvals: {ask: ['mkdir *']}")
	w.serve(scripted.Steps(
		terminal("mkdir yes && touch yes/a"), scripted.Say("One."), terminal("mkdir no && touch no/a"), scripted.Say("Two."), terminal("touch started; sleep 600")))
	e := w.editor()
	e.open()
	e.choice = "once"
	expect.Contains(t, e.prompt("first"), "Allow mkdir yes", "approvals.ask")
	e.choice = "always" // which was not offered
	expect.Contains(t, e.prompt("second"), "denied: mkdir no")
	e.begin("session/prompt", e.promptOf("third"))
	w.untilInAnySandbox("started")
	e.send(args{"method": "session/cancel", "params": args{"sessionId": e.session}})
	expect.Equal(t, "the stop reason", e.reply().Get("result.stopReason").Str, "cancelled")
	expect.Equal(t, "the work", w.show(e.session).changes(), "added started, added yes/a")
}

func TestAnEditorHearsWhyNoSessionStarts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	e := w.editor()
	expect.Contains(t, e.call("session/new", args{"cwd": w.path("."), "mcpServers": []args{}}).Get("error.message").Str, "hint: ")
	expect.Contains(t, e.call("session/new", args{"cwd": "here", "mcpServers": []args{}}).Get("error.message").Str, "not absolute")
}

func TestAnEditorsServersAndPlanModeReachTheSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.serve(doing("touch planned"))
	e := w.editor()
	e.open(args{"name": "my notes", "command": "sh", "args": []string{"-c", `echo "$WORD" > ` + w.path("../started")}, "env": []args{{"name": "WORD", "value": "a: b"}}})
	e.call("session/set_mode", args{"sessionId": e.session, "modeId": "plan"})
	e.prompt("plan it")
	expect.Equal(t, "the server's variable", w.read("../started"), "a: b\n")
	expect.Equal(t, "the work", w.show(e.session).changes(), "")
}

func TestAnEditorSendsPicturesAndHearsOfOneThatIsTooLarge(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	model := w.serve(scripted.Steps(scripted.Say("Seen.")))
	e := w.editor()
	e.open()
	huge := e.promptOf("look", args{"type": "image", "mimeType": "image/png", "data": strings.Repeat("A", 11<<20)})
	expect.Contains(t, e.call("session/prompt", huge).Raw, `"id":3`, "larger than 10 MiB")
	params, err := json.Marshal(huge)
	expect.NoError(t, err)
	_, err = fmt.Fprintf(e.input, `{"jsonrpc":"2.0","method":"session/prompt","params":%s,"id":"behind"}`+"\n", params)
	expect.NoError(t, err)
	expect.Contains(t, e.reply().Raw, `"id":"behind"`, "larger than 10 MiB")

	e.prompt("", args{"type": "image", "mimeType": "image/png", "data": []byte(picture(30))})
	expect.Equal(t, "the pictures", widthsIn(lastRequest(model)), "[30]")
	e.prompt("one", args{"type": "text", "text": "two"})
	expect.Contains(t, lastRequest(model).Messages[2].Text, "one\ntwo")
}

func TestAnEditorsFolderDecidesWhatAPathMeans(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "at the top\n", "sub/list", "further down\n")
	model := w.serve(scripted.Steps(terminal("touch made"), scripted.Say("Made.")))
	w.sh("ln -s $PWD ../link")
	e := w.in("../link/sub").editor()
	e.open()
	expect.Contains(t, e.prompt("read", linkTo(w.path("../link/list")), linkTo(w.path("sub/list"))), "path:"+w.path("../link/sub/made"))
	expect.Contains(t, lastRequest(model).Messages[0].Text, "at the top", "further down")
	expect.Equal(t, "the listed folder", e.call("session/list", args{"cwd": e.path(".")}).Get("result.sessions.0.cwd").Str, e.path("."))

	e.world = w
	e.load(e.session)
	expect.Lacks(t, e.updates, "further down")
	e.prompt("again", linkTo(w.path("list")))
	expect.Contains(t, lastRequest(model).Messages[4].Text, "at the top")
	e.world = w.otherRepository()
	expect.Contains(t, e.load(e.session).Get("error.message").Str, "works in "+w.path("."))
}

func TestAnEditorCancelsAtARequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.settings("approvals: {ask: ['mkdir *']}")
	model := w.serve(scripted.Steps(terminal("mkdir asked"), scripted.Say("Back.")))
	e := w.editor()
	e.open()
	expect.Equal(t, "the stop reason", e.call("session/prompt", e.promptOf("first")).Get("result.stopReason").Str, "cancelled")
	expect.Equal(t, "the requests", len(model.Requests()), 1)
	expect.Contains(t, e.prompt("second"), "Back.")
}

func TestAnEditorLeavesWithTwoThreadsAtWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.serve(func(r scripted.Request) scripted.Reply {
		return terminal("touch " + r.Messages[0].Text + "; sleep 600")
	})
	e := w.editor()
	threads := map[string]string{}
	for _, name := range []string{"open", "closed"} {
		e.open()
		threads[name] = e.session
		expect.Equal(t, "the error for a thread without a message", e.load(e.session).Get("error.code").Int(), -32002)
		e.begin("session/prompt", e.promptOf(name))
		w.untilInAnySandbox(name)
	}
	e.begin("session/close", args{"sessionId": e.session})
	e.leave()
	for name, id := range threads {
		expect.Equal(t, "the branch", w.git("diff", "--name-only", "HEAD", "berth/"+id), name)
	}
}

func TestAnEditorHearsHowAReplyHasFailed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	var asked atomic.Int32
	w.serve(func(scripted.Request) scripted.Reply {
		replies := []scripted.Reply{{Text: "Half", Cut: true}, {Text: "Whole.", Plain: true}, {Status: 401, Text: "no such key"}, terminal("true")}
		return replies[min(int(asked.Add(1)), len(replies))-1]
	})
	e := w.editor("--set", "agent.max_turns=2")
	e.open()
	expect.Contains(t, e.prompt("first"), "Half", "the reply above does not count", "Whole.")
	expect.Contains(t, e.call("session/prompt", e.promptOf("second")).Get("error.message").Str, "no such key")
	expect.Contains(t, e.call("session/prompt", e.promptOf("third")).Raw, "max_turn_requests")
}

func TestAnEditorGoesOnAfterAFirstMessageThatFailed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.serve(scripted.Steps(scripted.Say("Begun.")))
	e := w.editor("--from", "later", "--set", "model.streaming=false")
	e.open()
	expect.Lacks(t, e.updates, "available_commands_update") // the editor would not know the session yet
	expect.Contains(t, e.call("session/prompt", e.promptOf("first")).Get("error.message").Str, "later")
	w.git("branch", "later")
	expect.Contains(t, e.prompt("second"), "Begun.")
	expect.Equal(t, "the session", w.show("last").Session, e.session)
}

func TestAnEditorLoadsASessionThatIsRunningAndThenHasCrashed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.serve(scripted.Steps(terminal("touch started; sleep 600")))
	run := w.spawn("run", "wait")
	w.untilInAnySandbox("started")
	e := w.editor()
	e.session = w.show("last").Session
	e.load(e.session)
	expect.Contains(t, e.updates, "still at work elsewhere")
	expect.Contains(t, e.call("session/prompt", e.promptOf("stop")).Get("error.message").Str, e.session)
	run.kill()
	w.until("the crash", func() bool { return w.show(e.session).State == "crashed" })
	e.load(e.session)
	expect.Contains(t, e.updates, "status:failed")
}

func TestARealClientDrivesBerthThroughAnApproval(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const node, acpx = "/opt/berth-node/bin/node", "/opt/berth-acpx/node_modules/acpx/dist/cli.js"
	if _, err := os.Stat(acpx); err != nil {
		testenv.Skip(t, "acpx is not installed: %v", err)
	}
	w := newWorld(t, "list", "0\n")
	w.settings("approvals: {ask: ['touch *']}")
	w.serve(scripted.Steps(terminal("touch asked"), scripted.Say("Made the file.")))
	drive := func(answer string) result {
		return w.start(w.command(node, acpx, "--agent", program+" acp", answer, "exec", "make a file")).wait()
	}
	expect.Contains(t, drive("--approve-all").want(0).stdout, "Allow touch asked?", "Made the file.", "end_turn")
	expect.Equal(t, "the work", w.show("last").changes(), "added asked")
	expect.Equal(t, "the checkout has it", w.exists("asked"), false)
	expect.Contains(t, drive("--deny-all").stdout, "denied: touch asked")
	expect.Equal(t, "the work", w.show("last").changes(), "")
}
