package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// These tests name only hosts under .invalid, which Berth never looks up.

// withNetwork runs a test on each backend, in sandboxes that have curl.
func withNetwork(t *testing.T, files []string, test func(*world)) {
	t.Helper()
	testenv.NeedBubblewrap(t)
	testenv.Need(t, "curl")
	onEachBackend(t, append([]string{"a", "1\n"}, files...), test)
}

func networkWorld(t *testing.T) *world {
	t.Helper()
	testenv.NeedBubblewrap(t)
	testenv.Need(t, "curl")
	return newWorld(t, "a", "1\n")
}

// hostServer returns the port of one on this machine's loopback.
func (w *world) hostServer(handler http.HandlerFunc) (port int) {
	server := httptest.NewServer(handler)
	w.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func saying(word string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, word+"\n") }
}

func (w *world) freePort() int {
	w.Helper()
	port, err := lab.FreePort()
	expect.NoError(w, err)
	return port
}

func TestByDefaultOnlyListedHostsAreReached(t *testing.T) {
	t.Parallel()
	withNetwork(t, nil, func(w *world) {
		byAddress, byName, unlisted := w.hostServer(saying("address")), w.hostServer(saying("name")), w.hostServer(saying("unlisted"))
		w.set("network_allow", fmt.Sprintf("127.0.0.1:%d,LocalHost.:%d", byAddress, byName))
		s, told := w.play(terminals(
			fmt.Sprintf("curl -sS localhost:%d 127.0.0.1:%d; curl -sSp --noproxy '' 127.0.0.1:%[1]d", byAddress, byName),
			fmt.Sprintf("curl -s 127.0.0.1:%d || echo unreachable; curl -s --noproxy '' 0x7f.1:%[1]d", unlisted),
			"curl -sS https://example.invalid",
		))
		expect.Equal(w, "the network", s.Network, "allowlist")
		expect.Contains(w, told[0], "address\nname\naddress")
		expect.Contains(w, told[1], "unreachable", "is a loopback address", "hint: ")
		expect.Lacks(w, told[1], "unlisted")
		expect.Contains(w, told[2], "403", "example.invalid:443 is not in terminal.network_allow")
		expect.Equal(w, "decisions", w.decisions(), "deny by terminal.network_allow, deny by unattended")
	})
}

func TestABareLocalhostLeavesTheSandboxItsOwnServers(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	w := networkWorld(t)
	host, both := w.hostServer(saying("host")), w.hostServer(saying("hidden"))
	line := fmt.Sprintf("%s; curl -sS localhost:%d 127.0.0.1:%d", serveInside(both), host, both)
	expect.Equal(w, "answers", w.exec(line, "--set=terminal.network_allow=localhost").Output, "host\ninside\n")
}

func TestTheHostsProxyCarriesConnectionsAndKeepsItsPassword(t *testing.T) {
	t.Parallel()
	withNetwork(t, nil, func(w *world) {
		port := w.hostServer(func(out http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintln(out, r.RequestURI, r.Header.Get("Proxy-Authorization") == "Basic bWU6aGlkZGVu")
		})
		w.env = append(w.env, fmt.Sprint("HTTP_PROXY=http://me:hidden@127.0.0.1:", port), "ALL_PROXY=socks5://other.invalid", "NO_PROXY=near.invalid")
		s := w.exec("curl -sS far.invalid/x near.invalid; env", "--set=terminal.network_allow=*.invalid")
		expect.Contains(w, s.Output, "http://far.invalid/x true\n", "there is no host near.invalid")
		expect.Lacks(w, s.Output, "hidden", "ALL_PROXY", fmt.Sprint(":", port))
	})
}

func TestAnUnlistedHostWaitsForAPerson(t *testing.T) {
	t.Parallel()
	w := networkWorld(t)
	w.env = append(w.env, "BERTH_APPROVALS_UNATTENDED=queue", fmt.Sprint("HTTP_PROXY=http://127.0.0.1:", w.hostServer(saying("reached"))))
	model := w.serve(scripted.Steps(append(terminals("curl -sS yes.invalid", "curl -sS no.invalid"), scripted.Say("done"))...))
	run := w.spawn("run", "the task")
	first := w.nextRequest()
	expect.Contains(w, first.Command, "yes.invalid:80")
	w.berth("approve", "--always", first.ID).want(0)
	w.berth("deny", w.nextRequest().ID).want(0)
	run.wait().want(0)
	expect.Contains(w, toolResults(model)[0], "reached")
	expect.Contains(w, toolResults(model)[1], "the user said no")
	expect.Equal(w, "in a later session", w.exec("curl -sS yes.invalid").Output, "reached\n")
}

func TestAResumedSessionKeepsItsNetwork(t *testing.T) {
	t.Parallel()
	w := networkWorld(t)
	port := w.hostServer(saying("reached"))
	reach := fmt.Sprintf("curl -s 127.0.0.1:%d || true", port)
	w.exec("true", "--set=terminal.network_allow=[]")
	w.set("network", "open", "network_allow", fmt.Sprint("127.0.0.1:", port))
	for _, c := range [][2]string{
		{"terminal.timeout=60", "allowlist "},
		{"terminal.network_allow=localhost", "allowlist reached\n"},
		{"terminal.network=none", "none "},
		{"terminal.timeout=60", "none "},
		{"terminal.network=open", "open reached\n"},
		{"terminal.network=allowlist", "allowlist reached\n"},
	} {
		s := w.exec(reach, "-c", "--set", c[0])
		expect.Equal(w, "with "+c[0], s.Network+" "+s.Output, c[1])
	}
	expect.Contains(w, w.berth("exec", "-c", "--set=terminal.confine=off", "true").want(2).stderr, "cannot be enforced", "--set terminal.network=open")
}

func TestNetworkSettingsThatCannotBeHonoured(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.set("confine", "off")
	expect.Equal(w, "the default without a wall", w.exec("true").Network, "open")
	for flag, cause := range map[string]string{
		"--set=terminal.network=allowlist": "cannot be enforced", "--set=terminal.network_allow=127.1": "terminal.network_allow",
		"--publish=web": "--publish", "--publish=1:0": "--publish", "--publish=70000": "--publish",
	} {
		expect.Contains(w, w.berth("exec", flag, "true").want(2).stderr, cause, "hint: ")
	}
}

func TestDoctorTriesTheNetwork(t *testing.T) {
	t.Parallel()
	withNetwork(t, nil, func(w *world) {
		w.serve(scripted.Steps(scripted.Say("ready")))
		w.env = append(w.env, "GOPROXY=https://modules.invalid")
		expect.Contains(w, w.doctor(0)["network"], "ok: allowlist", "only once that was listed", "modules.invalid")
		expect.Contains(w, w.doctor(0, "--set=terminal.network=none")["network"], "ok: none")
		expect.Contains(w, w.doctor(0, "--set=terminal.network=open")["network"], "ok: open")
		if w.engine == nil {
			expect.Contains(w, w.doctor(0, "--set=terminal.confine=off")["network"], "warn: open", "reached a server")
		}
	})
}
