package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// serveInside is a line that returns once a server in the sandbox listens. That ends at a request for /end.
func serveInside(port int) string {
	return fmt.Sprintf(`{ node -e 'require("http").createServer((q, a) => a.end("inside\n", () => q.url == "/end" && process.exit()))
		.listen(%d, "localhost", () => console.log("up"))' & } | read -r up`, port)
}

// fetch waits for a server to answer.
func (w *world) fetch(url string) (body string) {
	w.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	w.until("an answer from "+url, func() bool {
		response, err := client.Get(url)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		all, err := io.ReadAll(response.Body)
		body = string(all)
		return err == nil
	})
	return body
}

// wantPublished runs a server in a sandbox until it has been reached from this machine.
func (w *world) wantPublished(publish string, port int) {
	w.Helper()
	run := w.spawn("exec", "--publish", publish, fmt.Sprintf("%s; while curl -so /dev/null localhost:%d; do sleep 0.05; done", serveInside(port), port))
	var address string
	w.until("the notice", func() bool {
		address = regexp.MustCompile(`127\.0\.0\.1:\d+\n`).FindString(run.stderr.String())
		return address != ""
	})
	expect.Equal(w, "the answer", w.fetch("http://"+address[:len(address)-1]+"/end"), "inside\n")
	run.wait().want(0)
}

func TestPortsLeadInAndOutWithoutANetwork(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	withNetwork(t, nil, func(w *world) {
		w.set("network", "none")
		port, database := w.freePort(), w.hostServer(saying("database"))
		w.wantPublished(fmt.Sprint(port), port)
		w.wantPublished("0:3000", 3000)
		taken := w.berth("exec", "--publish", fmt.Sprint(database), "true").want(2)
		expect.Contains(w, taken.stderr, "address already in use", "hint: ")

		w.set("host_ports", fmt.Sprint(database))
		expect.Equal(w, "a host's port", w.exec(fmt.Sprintf("curl -sS localhost:%d 127.0.0.1:%[1]d", database)).Output, "database\ndatabase\n")
		expect.Contains(w, w.berth("exec", "--publish", fmt.Sprint("0:", database), "true").want(2).stderr, "terminal.host_ports")
	})
}

func TestPortsOnASharedLoopback(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	w := networkWorld(t)
	port, database := w.freePort(), w.hostServer(saying("database"))
	w.set("network", "open", "host_ports", fmt.Sprint(database))
	w.wantPublished(fmt.Sprint(port), port)
	w.wantPublished(fmt.Sprint("0:", port), port)
	expect.Equal(w, "a host's port", w.exec(fmt.Sprint("curl -sS localhost:", database)).Output, "database\n")
}

func TestTheNetworkOutlastsALostSandbox(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	testenv.Need(t, "curl", "node")
	onBackends(t, []string{"docker", "ssh"}, []string{"a", "1\n"}, func(w *world) {
		relay, port := w.throughRelay(0), w.freePort()
		cut, listed := w.hostServer(func(http.ResponseWriter, *http.Request) { relay.Cut() }), w.hostServer(saying("reached"))
		w.set("host_ports", fmt.Sprint(cut), "network_allow", fmt.Sprint("localhost:", listed))
		model := w.serve(scripted.Steps(append(terminals(
			fmt.Sprint("curl -sS localhost:", cut),
			fmt.Sprintf("curl -sS localhost:%d; curl -sS --noproxy '' localhost:%[1]d; %s; while curl -so /dev/null localhost:3000; do sleep 0.05; done", listed, serveInside(3000)),
		), scripted.Say("done"))...))
		run := w.spawn("run", "--publish", fmt.Sprint(port, ":3000"), "the task")
		expect.Equal(w, "the published port", w.fetch(fmt.Sprintf("http://127.0.0.1:%d/end", port)), "inside\n")
		run.wait().want(0)
		expect.Contains(w, toolResults(model)[1], "was lost", "reached\nreached")
	})
}
