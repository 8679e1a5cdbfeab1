package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

const hostToken = "kept-0n-the-host"

// remoteServer has a server with TLS stand for the named hosts, through the host's proxy. It returns the file of its authority.
func (w *world) remoteServer(handler http.HandlerFunc, names ...string) (authority string) {
	identity := testenv.NewIdentity(w, names...)
	return w.remoteAt(identity.Serve(w, handler), identity)
}

func (w *world) remoteAt(address string, identity testenv.Identity) (authority string) {
	w.env = append(w.env, "HTTPS_PROXY="+testenv.ProxyTo(w, address, nil))
	w.write(w.root+"/authority.pem", string(identity.Authority))
	return w.root + "/authority.pem"
}

// expectNowhere looks for a text in all that Berth has stored, which includes a local sandbox's files.
func (w *world) expectNowhere(text string) {
	w.Helper()
	expect.Equal(w, "files with the secret", w.sh(fmt.Sprintf("grep -rlF --exclude=config.yaml -- '%s' %s || true", text, w.berthHome)), "")
}

func TestAnUploadToARegistryAsks(t *testing.T) {
	t.Parallel()
	w := networkWorld(t)
	var uploads atomic.Int32
	registry := fmt.Sprint("127.0.0.1:", w.hostServer(func(out http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			uploads.Add(1)
		}
		_, _ = fmt.Fprintf(out, "%s with [%s]\n", r.Method, r.Header.Get("Authorization"))
	}))
	w.write(w.home+"/.npmrc", fmt.Sprintf("registry=http://%s\n//%[1]s/:_authToken=%s\n", registry, hostToken))
	upload := fmt.Sprintf("curl -sS -T a %s/a", registry)

	_, told := w.play(terminals(upload+" -o /dev/null", "curl -sS "+registry), "--yolo")
	expect.Contains(w, told[0], "An upload (PUT http://"+registry+"/a) was refused", "for downloads only")
	expect.Contains(w, told[1], "GET with [Bearer ****")
	expect.Contains(w, w.exec(upload, "--set=terminal.network_allow=packages,"+registry).Output, "adding "+registry+" to terminal.upload_allow")
	expect.Equal(w, "uploads so far", uploads.Load(), 0)

	w.env = append(w.env, "BERTH_APPROVALS_UNATTENDED=queue")
	model := w.serve(scripted.Steps(append(terminals(upload, upload), scripted.Say("done"))...))
	run := w.spawn("run", "the task")
	first := w.nextRequest()
	expect.Equal(w, "the question", first.Command, "upload: PUT http://"+registry+"/a")
	w.berth("deny", first.ID).want(0)
	w.berth("approve", "--always", w.nextRequest().ID).want(0)
	run.wait().want(0)
	expect.Contains(w, toolResults(model)[0], "the user said no")
	expect.Contains(w, toolResults(model)[1], "PUT with []")
	expect.Equal(w, "in a later session", w.exec(upload).Output, "PUT with []\n")
	w.expectNowhere(hostToken)
}

// withKeyedHost gives api.invalid a header, and allows tunnelled.invalid beside it. The user's SSL_CERT_FILE vouches for both.
func (w *world) withKeyedHost() {
	authority := w.remoteServer(func(out http.ResponseWriter, r *http.Request) {
		switch key := r.Header.Get("X-Key"); {
		case strings.HasSuffix(r.URL.Path, "/info/refs") && key == hostToken:
			_, _ = io.WriteString(out, strings.Repeat("1", 40)+"\trefs/heads/keyed\n")
		case strings.HasSuffix(r.URL.Path, "/@v/list") && key == hostToken:
			_, _ = io.WriteString(out, "v1.0.0-keyed\n")
		case strings.HasSuffix(r.URL.Path, ".info"):
			_, _ = io.WriteString(out, `{"Version": "v1.0.0-keyed"}`)
		case strings.HasSuffix(r.URL.Path, ".mod"):
			_, _ = io.WriteString(out, "module example.invalid/lib\n")
		case r.URL.Path != "/":
			http.NotFound(out, r)
		case key == hostToken:
			_, _ = io.WriteString(out, "keyed "+key+"\n")
		default:
			_, _ = io.WriteString(out, "plain\n")
		}
	}, "api.invalid", "tunnelled.invalid")
	w.env = append(w.env, "SSL_CERT_FILE="+authority, "API_KEY="+hostToken)
	w.write(w.berthHome+"/config.yaml", `terminal:
  network_allow: ["*.invalid"]
  credentials:
    - {host: api.invalid, header: X-Key, value: "${API_KEY}"}
`)
}

func TestCredentialsAreAddedOnTheHost(t *testing.T) {
	t.Parallel()
	withNetwork(t, nil, func(w *world) {
		w.withKeyedHost()
		s := w.exec(`curl -sS -d x https://api.invalid https://tunnelled.invalid; git ls-remote https://api.invalid/a.git; env
			! grep -rs "PRIVATE KEY" "$(dirname "$SSL_CERT_FILE")"; ! grep -rsl "BEGIN CERTIFICATE" ~ .`)
		expect.Contains(w, s.Output, "keyed "+strings.Repeat("*", len(hostToken))+"\nplain\n", "refs/heads/keyed")
		expect.Lacks(w, s.Output, hostToken, "[secret", "PRIVATE KEY")
		w.expectNowhere(hostToken)
	})
}

// npm, pnpm, Yarn, pip, uv, cargo and Maven have tests with their registries.
func TestCommonToolsTrustTheBroker(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for program, line := range map[string]string{
		"go":      "GOFLAGS= GOSUMDB=off GOPROXY=https://api.invalid go list -m -versions example.invalid/lib",
		"wget":    "wget -qO- https://api.invalid",
		"python3": `python3 -c 'import urllib.request as r; print(r.urlopen("https://api.invalid").read())'`,
		"apt":     "/usr/lib/apt/apt-helper -o APT::Sandbox::User=$(id -un) download-file https://api.invalid/ /tmp/a; cat /tmp/a",
		"java": `echo 'class A { public static void main(String[] a) throws Exception {
			java.net.URI.create("https://api.invalid").toURL().openStream().transferTo(System.out);
			var trust = javax.net.ssl.TrustManagerFactory.getInstance("PKIX"); trust.init((java.security.KeyStore) null);
			if (((javax.net.ssl.X509TrustManager) trust.getTrustManagers()[0]).getAcceptedIssuers().length < 50) throw new Error("the usual roots are gone");
			} }' >/tmp/A.java; java /tmp/A.java`,
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, program)
			w := networkWorld(t)
			w.withKeyedHost()
			expect.Contains(w, w.exec(line).Output, "keyed")
		})
	}
}

func TestAnOpenNetworkSaysThatTheBrokerIsOff(t *testing.T) {
	t.Parallel()
	w := networkWorld(t)
	w.serve(scripted.Steps(scripted.Say("ready")))
	const open = "--set=terminal.network=open"
	expect.Contains(w, w.doctor(0, open)["network"], "the broker is off")
	expect.Contains(w, w.berth("run", open, "the task").want(0).stderr, "the broker is off")
	w.write(w.home+"/.npmrc", "//npm.invalid/:_authToken="+hostToken, "a", hostToken+"\n")
	w.commit("A copy of the token")
	w.env = append(w.env, "COREPACK_NPM_REGISTRY=https://me:hidden@mirror.invalid")
	expect.Contains(w, w.doctor(0)["network"], "The broker has credentials for mirror.invalid, npm.invalid")
	expect.Lacks(w, w.berth("exec", "true").want(0).stderr, "broker")
	result := w.berth("exec", open, "echo $COREPACK_NPM_REGISTRY").want(0)
	expect.Contains(w, result.stderr, "the broker is off")
	expect.Equal(w, "Corepack's registry", result.stdout, "https://mirror.invalid\n")

	_, told := w.play(terminals("cat a"))
	expect.Contains(w, told[0], "registry-credential")
	expect.Lacks(w, told[0], hostToken)
}

func TestOnlyAContainerMayFetchSystemPackages(t *testing.T) {
	t.Parallel()
	onBackends(t, []string{"local", "busybox"}, []string{"a", ""}, func(w *world) {
		testenv.NeedBubblewrap(w)
		w.serve(scripted.Steps(scripted.Say("ready")))
		var checks []struct{ Name, Detail string }
		w.berth("doctor", "--json").decode(&checks)
		for _, mirror := range []string{"deb.debian.org:80", "archive.ubuntu.com:80", "dl-cdn.alpinelinux.org,"} {
			expect.Equal(w, mirror+" is allowed", strings.Contains(fmt.Sprint(checks), mirror), w.engine != nil)
		}
	})
}

func TestAnImageWithoutRootsGetsTheHosts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.onDocker(lab.Busybox)
	w.exec(`test ! -e /etc/ssl/certs; test "$(grep -c 'BEGIN CERTIFICATE' "$SSL_CERT_FILE")" -gt 50`)
}

// lookPath returns the path of a program, or skips the test.
func lookPath(t *testing.T, program string) string {
	t.Helper()
	testenv.Need(t, program)
	path, err := exec.LookPath(program)
	expect.NoError(t, err)
	return path
}
