package e2e

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// These tests use the protocol's reference servers and client, which .ci/run installs from npm.

func everything(tool string, arguments args) scripted.Reply {
	return scripted.Use("mcp__everything__"+tool, arguments)
}

func (w *world) useEverything() {
	w.Helper()
	calls := []scripted.Reply{
		everything("echo", args{"message": "héllo"}), everything("get_sum", args{"a": 2, "b": 3}), everything("get_sum", args{"a": "two"}),
		everything("get_tiny_image", nil), everything("get_resource_links", args{"count": 1}), everything("get_resource_reference", args{"resourceType": "Blob"}),
		everything("get_structured_content", args{"location": "Chicago"}), everything("trigger_long_running_operation", args{"duration": 0.1, "steps": 2}),
		everything("toggle_simulated_logging", nil),
	}
	_, told := w.play(calls)
	for i, want := range []string{"Echo: héllo", "is 5", "Error: ", "[picture: image 1 (", "[link to demo://", "[resource demo://", `"temperature"`, "completed", "denied"} {
		expect.Contains(w, told[i], want)
	}
}

func TestMCPReferenceServersOverStdio(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "mcp-server-everything", "mcp-server-filesystem")
	w := newWorld(t, "a", "1\n")
	w.write(w.root+"/notes/todo", "buy milk\n", w.berthHome+"/.env", "OPENAI_API_KEY=the-key-of-the-model\nOWN_TOKEN=the-token-of-the-server\n")
	w.env = append(w.env, "ANTHROPIC_API_KEY=another-key-of-a-model", "STRAY=variable")
	w.settings(`command_allowlist: [mcp__files__write_file]
mcp_servers:
  everything: {command: mcp-server-everything, connect_timeout: 0, env: {MODE: plain, TOKEN: "${OWN_TOKEN}"}}
  files: {command: mcp-server-filesystem, args: [%s/notes], connect_timeout: 0}
`, w.root)
	w.useEverything()

	_, told := w.play([]scripted.Reply{
		everything("get_env", nil), scripted.Use("mcp__files__read_text_file", args{"path": w.root + "/notes/todo"}),
		scripted.Use("mcp__files__write_file", args{"path": w.root + "/notes/new", "content": "written"}),
		scripted.Use("mcp__files__move_file", args{"source": w.root + "/notes/new", "destination": w.root + "/notes/moved"}),
	})
	expect.Contains(t, told[0], `"MODE": "plain"`, `"HOME"`, `"TOKEN"`)
	expect.Lacks(t, told[0], "API_KEY", "STRAY", "BERTH_", "the-token-of-the-server")
	expect.Equal(t, "the file", told[1], "buy milk\n")
	expect.Equal(t, "the files", w.sh("ls "+w.root+"/notes"), "new\ntodo")
}

func TestMCPReferenceServerOverHTTP(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "mcp-server-everything")
	w := newWorld(t, "a", "1\n")
	socket := w.root + "/socket" // given a number, the server would listen on every interface
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
	start := func() *running {
		expect.NoError(t, os.RemoveAll(socket))
		cmd := w.command("mcp-server-everything", "streamableHttp")
		cmd.Env = append([]string{"PORT=" + socket}, w.env...)
		server := w.start(cmd)
		w.until("the server", func() bool {
			conn, err := net.Dial("unix", socket)
			return err == nil && conn.Close() == nil
		})
		return server
	}
	server, proxy := start(), httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "localhost"})
	proxy.Transport = &http.Transport{DialContext: dial, DisableKeepAlives: true}
	front := w.listen(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if request.URL.Path = "/mcp"; request.Header.Get("Authorization") != "Bearer the-right-token" {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(out, request)
	}))
	w.settings(`mcp_servers: {everything: {url: "%s", connect_timeout: 0, headers: {Authorization: "Bearer ${MCP_TOKEN}"}}}`, front)
	w.env = append(w.env, "MCP_TOKEN=the-right-token")
	w.useEverything()

	// A server that has restarted between two calls no longer knows the session.
	pause := w.gateway()
	model := w.serve(pause.at(1, calling(everything("echo", args{"message": "one"}), everything("echo", args{"message": "two"}))))
	run := w.spawn("run", "the task")
	pause.await(1)
	server.kill()
	start()
	pause.open()
	run.wait().want(0)
	expect.Equal(t, "results", strings.Join(toolResults(model), ", "), "Echo: one, Echo: two")

	w.env = append(w.env, "MCP_TOKEN=a-wrong-token")
	expect.Contains(t, w.doctor(0)["mcp-everything"], "warn: it answers 401", "mcp_servers.everything.headers")
}

func TestMCPInspectorEditsAndDiffs(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "mcp-inspector")
	w := newWorld(t, "a", "one\n")
	inspect := func(arguments ...string) result {
		w.Helper()
		return w.start(w.command("mcp-inspector", append([]string{"--cli", program, "mcp", "--method"}, arguments...)...)).wait().want(0)
	}
	call := func(tool string, arguments ...string) string {
		w.Helper()
		line := []string{"tools/call", "--tool-name", tool}
		for _, argument := range arguments {
			line = append(line, "--tool-arg", argument)
		}
		var reply struct {
			Content []struct{ Text string }
			IsError bool
		}
		inspect(line...).decode(&reply)
		expect.Equal(t, reply.Content[0].Text+" is an error", reply.IsError, false)
		return reply.Content[0].Text
	}
	expect.Contains(t, inspect("tools/list").stdout, `"name": "patch"`, `"name": "diff_session"`)
	var started struct{ Session string }
	expect.NoError(t, json.Unmarshal([]byte(call("start_session", "title=Count on")), &started))
	call("patch", "session="+started.Session, "path=a", "old_string=one", "new_string=two")
	expect.Contains(t, call("diff_session", "session=last"), "-one\n+two\n")
	expect.Equal(t, "the branch", w.git("show", "berth/"+started.Session+":a"), "two")
	expect.Equal(t, "its message", w.git("log", "-1", "--format=%s", "berth/"+started.Session), "Count on")
	expect.Equal(t, "the checkout", w.read("a"), "one\n")
	call("undo_session", "session=last", "to=0")
	expect.Equal(t, "the diff after an undo", w.berth("diff", "last").want(0).stdout, "")
}
