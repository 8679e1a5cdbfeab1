package modal_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/modal"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/lab/modallab"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestMain(m *testing.M) { backendtest.Main(m, modal.New) }

func TestBackend(t *testing.T) {
	// Only the variables count, so that nobody is billed for having once logged in.
	if os.Getenv("MODAL_TOKEN_ID") != "" && os.Getenv("MODAL_TOKEN_SECRET") != "" {
		t.Run("live", func(t *testing.T) { backendtest.Run(t, backendtest.Subject{Site: liveSite, Elsewhere: true}) })
	}
	t.Run("stand-in", func(t *testing.T) {
		testenv.NeedServer(t, lab.DockerMissing)
		engine, err := lab.SharedDocker()
		expect.NoError(t, err)
		t.Cleanup(func() { expect.NoError(t, engine.Close()) })

		// It has no Network, since a cut loses nothing here.
		site := func(t testing.TB, lifetime time.Duration) backendtest.Site { return newRig(t, engine, lifetime).site() }
		t.Run("conformance", func(t *testing.T) {
			t.Parallel()
			backendtest.Run(t, backendtest.Subject{Site: site, NoBash: true})
		})
		for name, test := range map[string]func(*rig){
			"what is asked for": whatIsAskedFor, "an open network": openNetwork, "a cut connection": cutConnection,
			"refusals": refusals, "a rate limit": rateLimit, "the limit on its life": limitOnLife,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newRig(t, engine, time.Minute))
			})
		}
	})
}

func newOptions(login modal.Login, image string, lifetime time.Duration) modal.Options {
	container := backends.Container{Session: strings.ToLower(rand.Text()), Image: image, HomeMode: "auto", Lifetime: lifetime, Git: true}
	return modal.Options{Container: container, Login: login, MaxSeconds: 900}
}

func liveSite(t testing.TB, lifetime time.Duration) backendtest.Site {
	login, err := modal.FindLogin(os.Getenv, nil)
	expect.NoError(t, err)
	client, err := sdk.NewClient()
	expect.NoError(t, err)
	t.Cleanup(client.Close)
	ctx, options := context.Background(), newOptions(login, images.Public, lifetime)
	app, err := client.Apps.FromName(ctx, "berth", &sdk.AppFromNameParams{CreateIfMissing: true})
	expect.NoError(t, err)
	each := func(do func(*sdk.Sandbox)) {
		all, err := client.Sandboxes.List(ctx, &sdk.SandboxListParams{AppID: app.AppID, Tags: map[string]string{"berth.session": options.Session}})
		expect.NoError(t, err)
		for box, err := range all {
			expect.NoError(t, err)
			do(box)
		}
	}
	left := func() (ids []string) {
		each(func(box *sdk.Sandbox) {
			if code, _ := box.Poll(ctx, nil); code == nil { // the list may lag
				ids = append(ids, box.SandboxID)
			}
		})
		return ids
	}
	kill := func(box *sdk.Sandbox) {
		_, err := box.Terminate(ctx, &sdk.SandboxTerminateParams{Wait: true})
		expect.NoError(t, err)
	}
	return backendtest.Site{Options: options, Left: left, Kill: func() { each(kill) }}
}

// rig is a stand-in of a test's own, with options that lead to it.
type rig struct {
	testing.TB
	engine  *lab.Docker
	server  *modallab.Server
	options modal.Options
}

func newRig(t testing.TB, engine *lab.Docker, lifetime time.Duration) *rig {
	server := modallab.Start(t, engine)
	login := modal.Login{Server: server.URL, TokenID: server.TokenID, TokenSecret: server.TokenSecret}
	return &rig{t, engine, server, newOptions(login, lab.Busybox, lifetime)}
}

func (r *rig) site() backendtest.Site {
	left := func() (ids []string) {
		for _, box := range r.server.Running() {
			ids = append(ids, box.ID)
		}
		return ids
	}
	return backendtest.Site{Options: r.options, Left: left, Kill: func() { r.only().Lose() }}
}

func (r *rig) open() *backendtest.Box {
	r.Helper()
	return backendtest.Open(r.TB, backendtest.Subject{Site: func(testing.TB, time.Duration) backendtest.Site { return r.site() }})
}

func (r *rig) only() *modallab.Sandbox {
	r.Helper()
	all := r.server.Running()
	if len(all) != 1 {
		r.Fatalf("%d sandboxes run, want one", len(all))
	}
	return all[0]
}

// failure returns why there is no sandbox with the changed options.
func (r *rig) failure(change func(*modal.Options)) error {
	r.Helper()
	options := r.options
	change(&options)
	backend := modal.New(options, backendtest.Guests())
	defer backend.Close()
	_, err := backend.Plan(r.Context())
	if err == nil {
		_, err = backend.Connect(r.Context())
	}
	if err == nil {
		r.Fatal("there is a sandbox")
	}
	expect.Contains(r, err.Error(), "\nhint: ")
	expect.Lacks(r, err.Error(), options.Login.TokenSecret, "rpc error")
	return err
}

func isUnavailable(err error) bool {
	_, unavailable := errors.AsType[*backends.UnavailableError](err)
	return unavailable
}

func whatIsAskedFor(r *rig) {
	const image = "modal-entrypoint"
	expect.NoError(r, r.engine.Derive(image, `ENTRYPOINT ["/bin/false"]`))
	o := &r.options
	o.Image, o.CPUs, o.Memory, o.MaxSeconds, o.Login.Environment = image, 0.5, 300, 1<<40, modallab.Environment
	o.Environ = []string{"MODAL_TOKEN_ID=" + o.Login.TokenID, "MODAL_TOKEN_SECRET=" + o.Login.TokenSecret}
	environment := r.open().Sh("env")

	request := r.only().Request
	expect.Lacks(r, environment+request.String(), o.Login.TokenID, o.Login.TokenSecret)
	expect.Contains(r, request.GetAppId(), modallab.Environment)
	d := request.GetDefinition()
	expect.Equal(r, "the limit", d.GetTimeoutSecs(), 86400)
	expect.Equal(r, "the network", d.GetNetworkAccess().GetNetworkAccessType(), pb.NetworkAccess_BLOCKED)
	has := d.GetResources()
	expect.Equal(r, "CPU and memory", fmt.Sprint(has.GetMilliCpu(), has.GetMilliCpuMax(), has.GetMemoryMb(), has.GetMemoryMbMax()), "125 500 128 300")
}

// A sandbox whose network is open is not taken over by a run that wants it closed.
func openNetwork(r *rig) {
	r.options.Network, r.options.Image = "open", r.server.Import(r.Context(), lab.Busybox)
	for _, want := range []pb.NetworkAccess_NetworkAccessType{pb.NetworkAccess_OPEN, pb.NetworkAccess_BLOCKED} {
		backend := modal.New(r.options, backendtest.Guests())
		layout, err := backend.Plan(r.Context())
		expect.NoError(r, errors.Join(err, backend.Close()))
		expect.Equal(r, "a firewall is claimed", layout.Firewall != "", want == pb.NetworkAccess_BLOCKED)
		expect.NoError(r, r.open().Close())
		expect.Equal(r, "the network", r.only().Request.GetDefinition().GetNetworkAccess().GetNetworkAccessType(), want)
		r.options.Network = "none"
	}
}

func cutConnection(r *rig) {
	relay, err := lab.StartRelay(strings.TrimPrefix(r.server.URL, "http://"), 0)
	expect.NoError(r, err)
	r.Cleanup(func() { expect.NoError(r, relay.Close()) })
	r.options.Login.Server = fmt.Sprint("http://127.0.0.1:", relay.Port())
	b := r.open()
	b.Sh("export KEPT=1")

	noise := make([]byte, 4<<20)
	_, _ = rand.Read(noise)
	written, before := make(chan error, 1), relay.Sent()
	go func() { written <- b.Write(b.Context(), "noise", noise) }()
	for relay.Sent() < before+1<<20 && len(written) == 0 {
		time.Sleep(time.Millisecond)
	}
	relay.Cut()
	expect.NoError(r, <-written)
	var back strings.Builder
	_, err = b.Run(b.Context(), backends.Command{Line: []byte(`cat noise; printf "$KEPT"`)}, &back, &back)
	expect.NoError(r, err)
	expect.Equal(r, "the bytes and the shell are the same", back.String() == string(noise)+"1", true)
}

func refusals(r *rig) {
	for _, c := range []struct {
		change func(*modal.Options)
		want   []string
	}{
		{func(o *modal.Options) { o.Login.TokenID = "ak-other" }, []string{"Token not found", "modal token new"}},
		{func(o *modal.Options) { o.Login.TokenSecret = "as-other" }, []string{"Token validation failed", "modal token new"}},
		{func(o *modal.Options) { o.Login.Environment = "typo" }, []string{`no environment "typo"`, "MODAL_ENVIRONMENT"}},
		{func(o *modal.Options) { o.Login.Server = "nonsense" }, []string{"invalid server URL"}},
		{func(o *modal.Options) { o.Image = "missing:1" }, []string{"failed with the exception: ", "No such image: missing:1", "terminal.modal_image"}},
		{func(o *modal.Options) { o.Image = "im-missing" }, []string{"not found", "terminal.modal_image"}},
		{func(o *modal.Options) { o.Image = lab.Busybox + "\nRUN true" }, []string{"is not the name of an image"}},
		{func(o *modal.Options) { o.CPUs = 0.0001 }, []string{"at least 0.125 cores"}},
	} {
		err := r.failure(c.change)
		expect.Contains(r, err.Error(), c.want...)
		expect.Equal(r, "it passes for Modal's fault", isUnavailable(err), false)
	}

	r.server.FailStarts()
	expect.Contains(r, r.failure(func(*modal.Options) {}).Error(), "already shut down", "has /bin/sh")

	relay, err := lab.StartRelay(strings.TrimPrefix(r.server.URL, "http://"), 0)
	expect.NoError(r, err)
	defer relay.Close()
	relay.Refuse(true)
	err = r.failure(func(o *modal.Options) { o.Login.Server = fmt.Sprint("http://127.0.0.1:", relay.Port()) })
	expect.Equal(r, "a server out of reach is unavailable", isUnavailable(err), true)
	expect.Equal(r, "sandboxes", len(r.server.Running()), 0)
}

func rateLimit(r *rig) {
	r.server.Throttle(1000)
	err := r.failure(func(*modal.Options) {})
	expect.Contains(r, err.Error(), "rate limit (5/s) exceeded", "fewer sessions")
	expect.Equal(r, "it is unavailable", isUnavailable(err), true)

	r.server.Throttle(3)
	expect.Equal(r, "after a shorter one", r.open().Sh("echo ran"), "ran")
}

func limitOnLife(r *rig) {
	b := r.open()
	box := r.only()
	box.Age(time.Duration(r.options.MaxSeconds) * time.Second)
	_, err := b.Run(b.Context(), backends.Command{Line: []byte("true")}, nil, nil)
	expect.Equal(r, "it is lost", errors.Is(err, backends.ErrLost), true)
	expect.Contains(r, fmt.Sprint(err), "its limit of 15m0s", "terminal.cloud_max_seconds")
	_, err = r.engine.Client.ContainerInspect(r.Context(), box.Container)
	expect.Contains(r, fmt.Sprint(err), "No such container")
}
