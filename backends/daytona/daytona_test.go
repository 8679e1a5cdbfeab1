package daytona

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/lab/daytonalab"
)

func TestAtTheStandIn(t *testing.T) {
	engine := startEngine(t)
	const ordinary = "lab-daytona-ordinary"
	expect.NoError(t, engine.Derive(ordinary, "USER "+lab.BusyboxUser))
	for name, test := range map[string]func(*testing.T, *standIn){
		"what is ordered":               whatIsOrdered,
		"limits on life":                limitsOnLife,
		"a result that is owed":         resultThatIsOwed,
		"an opened network is replaced": openedNetworkIsReplaced,
		"a block that does not hold":    blockThatDoesNotHold,
		"refusals":                      refusals,
		"rate limits":                   rateLimits,
		"the gateway":                   theGateway,
		"a start that is cancelled":     cancelledStart,
		"an ordinary user": func(t *testing.T, s *standIn) {
			s.options.Image = ordinary
			expect.Equal(t, "who owns new files", s.open(t).Sh("touch a ~/b; stat -c %u . a ~/b"), "1234\n1234\n1234")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newStandIn(t, engine))
		})
	}
}

func (s *standIn) open(t *testing.T) *backendtest.Box {
	t.Helper()
	return backendtest.Open(t, backendtest.Subject{Site: func(testing.TB, time.Duration) backendtest.Site { return s.site() }})
}

func resultThatIsOwed(t *testing.T, s *standIn) {
	b := s.open(t)
	b.Do(backends.Command{Line: []byte("sleep 600"), Background: true})
	for s.only(t).AutoStopInterval != int(s.options.MaxLife.Minutes()) {
		expect.NoError(t, backends.Pause(b.Context(), 50*time.Millisecond))
	}
	expect.NoError(t, b.Close())
	expect.Equal(t, "the auto-stop afterwards", s.only(t).AutoStopInterval, int(s.options.Lifetime.Minutes()))
}

// backend has no guests, so it is for what comes before one is sent.
func (s *standIn) backend() *Backend { return New(s.options, backends.Guests{}) }

func (s *standIn) only(t *testing.T) daytonalab.Sandbox {
	t.Helper()
	all := s.Sandboxes()
	if len(all) != 1 {
		t.Fatalf("there are %d sandboxes, want 1", len(all))
	}
	return all[0]
}

// fails expects an error with a hint and without a secret.
func (s *standIn) fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	expect.Contains(t, fmt.Sprint(err), append(parts, "\nhint: ")...)
	expect.Lacks(t, fmt.Sprint(err), append(s.Tokens(), s.options.Account.Key)...)
}

// A server on the sandbox's own loopback stands in for a host that is left open.
func blockThatDoesNotHold(t *testing.T, s *standIn) {
	box := s.open(t)
	box.Sh("nc -ll -p 9999 -e true >/dev/null 2>&1 & until nc 127.0.0.1 9999; do sleep 0.05; done")
	b := New(s.options, backendtest.Guests())
	b.sandbox.Unreachable = []string{"127.0.0.1:9999"}
	_, err := b.Connect(t.Context())
	s.fails(t, err, "cannot enforce terminal.network", "it reaches 127.0.0.1:9999")
	expect.Equal(t, "sandboxes", len(s.Sandboxes()), 0)
}

func whatIsOrdered(t *testing.T, s *standIn) {
	o := &s.options
	o.CPUs, o.Memory, o.Lifetime, o.Account.Target = 1.5, 2049, 301*time.Second, "eu"
	layout, err := s.backend().Plan(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "the network", layout.Network, "allowlist")
	expect.Contains(t, layout.Firewall, "Daytona")

	seen := s.open(t).Sh("env; cat /proc/1/environ; ps -o args; cat " + complaintPath)
	expect.Lacks(t, seen, append(s.Tokens(), s.Key)...)
	made := s.only(t)
	expect.Equal(t, "cores, GiB, minutes and region", fmt.Sprint(made.CPU, made.Memory, made.AutoStopInterval, " ", made.Target), "2 3 6 eu")
	expect.Equal(t, "blocked and private", made.NetworkBlockAll && !made.Public, true)
	expect.Equal(t, "the label", made.Labels[remote.SessionLabel], o.Session)
	expect.Equal(t, "the token's life", made.TokenLife, 2*time.Minute)
}

func limitsOnLife(t *testing.T, s *standIn) {
	box := s.open(t)
	s.Advance(s.options.MaxLife - time.Second)
	expect.Equal(t, "a quiet session", box.Sh("echo alive"), "alive")
	s.Advance(time.Second)
	expect.Equal(t, "sandboxes at the greatest age", len(s.Sandboxes()), 0)
	_, err := box.Run(t.Context(), backends.Command{Line: []byte("true")}, nil, nil)
	expect.Equal(t, "the command was lost", errors.Is(err, backends.ErrLost), true)

	// Berth is gone before it has logged in.
	_, err = s.backend().service.Create(t.Context(), "spec")
	expect.NoError(t, err)
	s.Advance(s.options.Lifetime)
	expect.Equal(t, "idle sandboxes", len(s.Sandboxes()), 0)
}

func openedNetworkIsReplaced(t *testing.T, s *standIn) {
	box := s.open(t)
	expect.NoError(t, box.Close())
	before := s.only(t).ID
	s.Unblock()
	box.Again()
	after := s.only(t)
	expect.Equal(t, "another sandbox, and blocked", after.ID != before && after.NetworkBlockAll, true)
}

func refusals(t *testing.T, s *standIn) {
	sound := s.options
	for _, c := range []struct {
		faults daytonalab.Faults
		change func(*Options)
		says   []string
	}{
		{change: func(o *Options) { o.Account.Key = "dtn_wrong" }, says: []string{"Invalid credentials (401)", "DAYTONA_API_KEY"}},
		{change: func(o *Options) { o.Account.API = strings.TrimSuffix(s.URL, "/api") }, says: []string{"does not answer as", "ends in /api"}},
		{change: func(o *Options) { o.Account.Target = "moon" }, says: []string{"Region not found", "DAYTONA_TARGET"}},
		{change: func(o *Options) { o.CPUs = 64 }, says: []string{"CPU request 64 exceeds", "container_cpu"}},
		{change: func(o *Options) { o.Image = lab.Busybox + "\nUSER 0" }, says: []string{"is not the name of an image"}},
		{change: func(o *Options) { o.Image = lab.RegistryHost + "/missing" }, says: []string{"build_failed: ", "refused", "daytona_image"}},
		{change: func(o *Options) { o.MaxLife = 0 }, says: []string{"cloud_max_seconds"}},
		{faults: daytonalab.Faults{Full: true}, says: []string{"Maximum allowed: 10. Upgrade", "raise the quota"}},
		{faults: daytonalab.Faults{IgnoresBlock: true}, says: []string{"cannot enforce terminal.network"}},
		{faults: daytonalab.Faults{IgnoresTTL: true}, change: func(o *Options) { o.Lifetime = 0 }, says: []string{"no limit on the sandbox's life"}},
		{faults: daytonalab.Faults{Vanishes: true}, says: []string{"is gone: ", "taken away at once"}},
	} {
		if s.options = sound; c.change != nil {
			c.change(&s.options)
		}
		s.Fail(c.faults)
		b := s.backend()
		_, err := b.Plan(t.Context())
		if err == nil {
			_, err = b.Connect(t.Context())
		}
		s.fails(t, err, c.says...)
		expect.Equal(t, "sandboxes left after: "+c.says[0], len(s.Sandboxes()), 0)
	}
}

func rateLimits(t *testing.T, s *standIn) {
	waits := 0
	s.options.Progress = func(string, int64, int64) { waits++ }
	plan := func(faults daytonalab.Faults) error {
		waits = 0
		s.Fail(faults)
		_, err := s.backend().Plan(t.Context())
		return err
	}
	expect.NoError(t, plan(daytonalab.Faults{RateLimited: maxWaits}))
	expect.Equal(t, "waits", waits, maxWaits)

	err := plan(daytonalab.Faults{RateLimited: maxWaits + 1})
	s.fails(t, err, "Too Many Requests (429)", "fewer sessions")
	expect.Equal(t, "it may pass", backends.Unavailable(err), true)

	s.fails(t, plan(daytonalab.Faults{RateLimited: 1, RetryAfter: 3600}), "(429)")
	expect.Equal(t, "waits for a limit of an hour", waits, 0)
}

func theGateway(t *testing.T, s *standIn) {
	s.options.Network = "open"
	service := s.backend().service
	id, err := service.Create(t.Context(), "spec")
	expect.NoError(t, err)
	expect.Equal(t, "an open network is blocked", s.only(t).NetworkBlockAll, false)
	run := func(faults daytonalab.Faults, input io.Reader) string {
		s.Fail(faults)
		var stdout, stderr strings.Builder
		err := service.Shell(t.Context(), id, input, &stdout, &stderr)
		return fmt.Sprintf("%q %q failed=%t", &stdout, &stderr, err != nil)
	}
	for _, faults := range []daytonalab.Faults{{}, {LosesExitCodes: true}} {
		expect.Equal(t, "the end of input", run(faults, strings.NewReader("echo a\n")), `"a\n" "" failed=false`)
		expect.Equal(t, "a complaint", run(faults, strings.NewReader("echo b >&2; exit 3\n")), `"" "b\n" failed=true`)
		endless, _ := io.Pipe()
		expect.Equal(t, "an early end", run(faults, io.MultiReader(strings.NewReader("exit 3\n"), endless)), `"" "" failed=true`)
		expect.NoError(t, endless.Close())
	}
	expect.Equal(t, "after a hang-up", run(daytonalab.Faults{HangUps: 1}, strings.NewReader("echo c\n")), `"c\n" "" failed=false`)

	s.Relay.Refuse(true)
	_, err = service.open(t.Context(), id, io.Discard)
	s.fails(t, err, "cannot reach 127.0.0.1:")
	expect.Equal(t, "it may pass", backends.Unavailable(err), true)
	s.Relay.Refuse(false)

	s.ReplaceHostKey()
	_, err = service.open(t.Context(), id, io.Discard)
	s.fails(t, err, "has changed", s.options.KnownHosts)
	expect.Equal(t, "it may pass", backends.Unavailable(err), false)

	// A published key rules out trust on first use.
	gateway, err := service.access(t.Context(), id)
	expect.NoError(t, err)
	shared, err := gatewayIn("ssh token@"+sharedGateway, "")
	expect.NoError(t, err)
	gateway.KnownHosts, gateway.Published = t.TempDir()+"/none", shared.Published
	_, err = gateway.Dial(t.Context())
	s.fails(t, err, "not the key that its owner has published", gateway.KnownHosts)
}

func cancelledStart(t *testing.T, s *standIn) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The reply to the order never arrives.
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		onward, _ := http.NewRequest(r.Method, s.URL+r.URL.Path, r.Body)
		onward.Header = r.Header
		reply, err := http.DefaultClient.Do(onward)
		if err != nil {
			t.Error(err)
			return
		}
		defer reply.Body.Close()
		if r.Method == http.MethodPost {
			s.Advance(0) // until it has started
			cancel()
			<-r.Context().Done()
		}
		w.WriteHeader(reply.StatusCode)
		_, _ = io.Copy(w, reply.Body)
	}))
	defer front.Close()
	s.options.Account.API = front.URL
	_, err := s.backend().service.Create(ctx, "spec")
	expect.Equal(t, "it was cancelled", errors.Is(err, context.Canceled), true)
	s.Advance(0)
	expect.Equal(t, "sandboxes left", len(s.Sandboxes()), 0)
}

func TestGatewayIn(t *testing.T) {
	shared, err := gatewayIn("ssh abc123@ssh.app.daytona.io", "")
	expect.NoError(t, err)
	expect.Equal(t, "the shared gateway", fmt.Sprint(shared.Token, " ", shared.Port, " ", ssh.FingerprintSHA256(shared.Published)),
		"abc123 22 SHA256:A1Q6sAQohGVYSNJt8rInS/gjF3Hd0Yp33d0HymhdEV8")
	own, err := gatewayIn("ssh -p 2222 abc123@[::1]", "")
	expect.NoError(t, err)
	expect.Equal(t, "another", fmt.Sprint(own.Name, " ", own.Port, own.Published), "::1 2222 <nil>")
	for _, command := range []string{"", "ssh abc123@", "ssh -v abc123@host", "ssh abc123@host more"} {
		_, err := gatewayIn(command, "")
		expect.Contains(t, fmt.Sprint(err), "cannot tell")
		expect.Lacks(t, fmt.Sprint(err), "abc123")
	}
}

func TestOddReplies(t *testing.T) {
	const key = "dtn_0123456789abcdef"
	var followed atomic.Bool
	plan := func(answer http.HandlerFunc) string {
		server := httptest.NewServer(answer)
		defer server.Close()
		_, err := New(optionsFor(t, Account{API: server.URL, Key: key, Organization: "ours"}, "image"), backends.Guests{}).Plan(t.Context())
		return fmt.Sprint(err)
	}
	expect.Contains(t, plan(func(w http.ResponseWriter, r *http.Request) {
		followed.Store(r.URL.Path == "/elsewhere")
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}), "(307)", "DAYTONA_API_URL")
	expect.Equal(t, "the redirect was followed", followed.Load(), false)

	expect.Contains(t, plan(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = fmt.Fprintf(w, `{"message": "%s of\u001b[2J\n%s"}`, r.Header.Get("Authorization"), r.Header.Get("X-Daytona-Organization-ID"))
	}), "says: Bearer [the key] of [2J ours (403)")

	expect.Contains(t, plan(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat(" ", 4096))
		}
	}), "does not answer as")
}
