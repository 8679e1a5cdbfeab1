package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/internal/dev/expect"
)

// driver is another agent, connected to `berth mcp`. The SDK's client fails on any output but the protocol.
type driver struct {
	*running
	session *mcp.ClientSession
	input   io.Closer
}

func (w *world) drive(flags ...string) *driver {
	w.Helper()
	cmd := w.command(program, append([]string{"mcp"}, flags...)...)
	input, err := cmd.StdinPipe()
	expect.NoError(w, err)
	output, err := cmd.StdoutPipe()
	expect.NoError(w, err)
	cmd.SysProcAttr.Setpgid, cmd.Stderr = true, &transcript{}
	d := &driver{running: w.start(cmd), input: input}
	w.Cleanup(func() { d.leave() })
	d.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(w.Context(), &mcp.IOTransport{Reader: output, Writer: input}, nil)
	expect.NoError(w, err)
	return d
}

// leave returns once the process that serves has ended too, since that shares the standard error.
func (d *driver) leave() result {
	_ = d.input.Close() // it may be closed
	r := d.wait()
	r.stderr = d.cmd.Stderr.(*transcript).String()
	return r
}

// try returns a result's text, which begins with "failed: " if it is an error.
func (d *driver) try(ctx context.Context, tool string, arguments args) (text string) {
	result, err := d.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return "failed: " + err.Error()
	} else if result.IsError {
		text = "failed: "
	}
	for _, content := range result.Content {
		text += content.(*mcp.TextContent).Text
	}
	return text
}

func (d *driver) call(tool string, arguments args) string {
	d.w.Helper()
	text := d.try(d.w.Context(), tool, arguments)
	expect.Lacks(d.w, text, "failed: ")
	return text
}

func (d *driver) tools() (list string) {
	for tool, err := range d.session.Tools(d.w.Context(), nil) {
		expect.NoError(d.w, err)
		if list += " " + tool.Name; tool.Annotations.ReadOnlyHint {
			list += "(reads)"
		}
	}
	return strings.TrimSpace(list)
}

func TestMCPServerWorksOnEachBackend(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"a", "one\n"}, func(w *world) {
		d := w.drive()
		expect.Contains(w, d.call("write_file", args{"path": "sub/b", "content": "new\n"}), "has started the session")
		d.call("terminal", args{"command": "cd sub; export KEPT=yes"})
		expect.Contains(w, d.call("terminal", args{"command": "echo $KEPT; cat b; echo two > ../a"}), "yes\nnew")
		expect.Contains(w, d.call("diff_session", args{}), "-one\n+two\n", "+new\n")
		expect.Contains(w, d.call("undo_session", args{}), `"files_changed":1`)
		expect.Contains(w, d.call("read_file", args{"path": "a"}), "one")
		expect.Equal(w, "the checkout", w.git("status", "--short"), "")

		w.berth("merge", "last").want(0)
		expect.Equal(w, "the merged file", w.read("sub/b"), "new\n")
		d.call("patch", args{"path": "sub/b", "old_string": "new", "new_string": "newer"})
		expect.Contains(w, d.leave().want(0).stderr, "berth merge")
		expect.Equal(w, "the branch", w.git("show", *w.show("last").Branch+":sub/b"), "newer")
	})
}

func TestMCPServerSavesTheWorkHoweverTheClientLeaves(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{0, syscall.SIGTERM, syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			d := w.drive()
			d.call("write_file", args{"path": "b", "content": "kept"})
			id := w.show("last").Session
			go d.try(t.Context(), "terminal", args{"command": "sleep 600"})
			w.until("the call", func() bool { return len(w.events("tool_call")) == 2 })
			expect.NoError(t, syscall.Kill(-d.cmd.Process.Pid, signal))
			d.leave()
			expect.Equal(t, "the branch", w.git("show", "berth/"+id+":b"), "kept")
			expect.Equal(t, "the state", w.show(id).State, "finished")
		})
	}
}

func TestMCPServerKeepsToThePolicy(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	touch := args{"command": "touch " + outside + "/a"}
	d := w.drive("--set", "approvals.deny=[read_file *.pem]")
	expect.Equal(t, "tools", d.tools(),
		"diff_session(reads) list_sessions(reads) patch process read_file(reads) search_files(reads) start_session terminal undo_session write_file")
	expect.Contains(t, d.try(t.Context(), "terminal", touch), "failed: ", "nobody is there to ask")
	expect.Contains(t, d.try(t.Context(), "terminal", args{"command": "berth merge last"}), "failed: ", "nobody is there to ask")
	expect.Contains(t, d.try(t.Context(), "read_file", args{"path": "k.pem"}), "approvals.deny")

	d = w.drive("--set", "approvals.unattended=queue")
	ctx, giveUp := context.WithCancel(t.Context())
	told := make(chan string, 2)
	go func() { told <- d.try(ctx, "terminal", touch) }()
	w.nextRequest()
	giveUp()
	<-told
	w.until("the request's withdrawal", func() bool { return len(w.requests()) == 0 })
	expect.Equal(t, "files outside", w.sh("ls "+outside), "")
	go func() { told <- d.try(t.Context(), "terminal", touch) }()
	w.berth("approve", w.nextRequest().ID).want(0)
	expect.Lacks(t, <-told, "failed: ")
	expect.Equal(t, "files outside", w.sh("ls "+outside), "a")

	d = w.drive("--set", "platform_toolsets.mcp=file")
	expect.Lacks(t, d.tools(), "terminal", "process")
	expect.Contains(t, d.try(t.Context(), "terminal", args{"command": "true"}), "failed: ", "unknown tool")
}

func TestMCPServerReachesOnlyThisRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.sh("git clone -q . ../other")
	foreign := w.in("../other").exec("echo private > a").Session
	d := w.drive()
	expect.Equal(t, "the list", d.call("list_sessions", args{}), "This repository has no sessions.")
	for _, tool := range []string{"diff_session", "undo_session", "list_sessions", "read_file"} {
		for _, id := range []string{foreign, "last"} {
			expect.Contains(t, d.try(t.Context(), tool, args{"session": id}), "failed: this repository has no session")
		}
	}
	expect.Contains(t, d.try(t.Context(), "undo_session", args{}), "failed: no session has been started")
	expect.Contains(t, d.try(t.Context(), "start_session", args{"from": "--output=x"}), "failed: ")
	expect.Contains(t, w.berth("mcp", "-r", foreign).want(2).stderr, "has no session")
	expect.Contains(t, w.berth("mcp", "--events").want(2).stderr, "hint: ")
}

func TestMCPServerKeepsSessionsApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	d := w.drive()
	var calls sync.WaitGroup
	for i := range 5 {
		calls.Go(func() { d.call("write_file", args{"path": fmt.Sprint(i), "content": "x"}) })
	}
	calls.Wait()
	expect.Equal(t, "files of calls side by side", len(w.show("last").ChangedFiles), 5)

	ids := make([]string, 10) // more than keep their sandboxes
	for i := range ids {
		var started struct{ Session string }
		expect.NoError(t, json.Unmarshal([]byte(d.call("start_session", args{})), &started))
		ids[i] = started.Session
		d.call("write_file", args{"path": "a", "content": ids[i]})
	}
	w.until("the end of the oldest", func() bool { return w.show(ids[0]).State == "finished" })
	expect.Contains(t, d.call("read_file", args{"path": "a", "session": ids[0]}), ids[0])
	expect.Contains(t, d.call("read_file", args{"path": "a"}), ids[9])
	expect.Equal(t, "sessions", strings.Count(d.call("list_sessions", args{}), `"session"`), 11)
	expect.Contains(t, d.call("list_sessions", args{"session": ids[3]}), `"paths":["a"]`)
}

func TestMCPServerMasksAndPagesADiff(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "key = the-value-of-a-token\n")
	w.write(w.berthHome+"/.env", "SERVICE_TOKEN=the-value-of-a-token\n")
	w.exec(`head -c 5000 /dev/urandom > b; printf '\0' >> b; seq 20000 > c; rm a`)
	d, whole := w.drive(), ""
	for offset, more := 0, regexp.MustCompile(`\[Berth\] \d+ more bytes; go on with offset (\d+)\.$`); offset >= 0; {
		page := d.call("diff_session", args{"session": "last", "offset": offset})
		expect.Equal(t, "a page is bounded", len(page) <= 50_000, true)
		whole, offset = whole+more.ReplaceAllString(page, ""), -1
		if next := more.FindStringSubmatch(page); next != nil {
			offset, _ = strconv.Atoi(next[1])
		}
	}
	expect.Contains(t, whole, "-key = ", "Binary files differ\ndiff --git a/c", "+"+strings.ReplaceAll(w.sh("seq 20000"), "\n", "\n+"))
	expect.Lacks(t, whole, "the-value-of-a-token", "literal")
}

func TestMCPServerOutlivesABadLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	cmd := w.command(program, "mcp")
	input, err := cmd.StdinPipe()
	expect.NoError(t, err)
	run := w.start(cmd)
	w.press(input, "hello\n\n{}\n"+`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}`+"\r\n")
	w.until("the answer", func() bool { return strings.Contains(run.stdout.String(), "serverInfo") })
	expect.NoError(t, input.Close())
	expect.Contains(t, run.wait().want(0).stdout, "-32700", "-32600", `"protocolVersion":"2024-11-05"`)
	expect.Equal(t, "sessions", w.berth("ls", "--json").stdout, "[]\n")
}

func TestMCPServerGainsNoRightsFromAnotherSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.berth("exec", "--set", "worktree=false", "echo 2 > a").want(0)
	d, write := w.drive(), args{"session": "last", "path": "b", "content": "new"}
	expect.Contains(t, d.try(t.Context(), "write_file", write), "failed: ", "the user's own folder")
	expect.Contains(t, d.try(t.Context(), "undo_session", args{"session": "last"}), "failed: ", "the user's own folder")
	expect.Equal(t, "the checkout", w.git("diff", "--name-only")+w.sh("ls"), "aa")

	const wider = "terminal.network_allow=[host.example]"
	w.berth("exec", "--set", wider, "echo 3 > a").want(0)
	expect.Contains(t, d.try(t.Context(), "write_file", write), "failed: ", "its own terminal.network_allow")
	expect.Contains(t, d.call("diff_session", args{"session": "last"}), "+3")
	d.call("undo_session", args{"session": "last"})
	w.drive("--set", wider).call("write_file", write)
}
