package site_test

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/site"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

// plan plans a local sandbox for a session, with a command line's settings.
func plan(t *testing.T, record store.Session, set ...string) (*site.Site, error) {
	planner := &site.Planner{Settings: sessiontest.Settings(t, set...)}
	planned, err := planner.Plan(t.Context(), request(t, record))
	t.Cleanup(func() { expect.NoError(t, planned.Close()) })
	return planned, err
}

func request(t *testing.T, record store.Session) site.Request {
	record.ID = "calm-owl"
	return site.Request{Record: record, Dir: t.TempDir(), Show: func(agent.Event) {}}
}

func TestOnlyTheCommandLineWidensASessionsNetwork(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	for _, c := range []struct{ had, set, want string }{
		{"", "", "allowlist"},
		{"none", "", "none"},
		{"open", "", "allowlist"},
		{"none", "terminal.network=open", "open"},
	} {
		planned, err := plan(t, store.Session{Network: c.had}, strings.Fields(c.set)...)
		expect.NoError(t, err)
		expect.Equal(t, c.had+" "+c.set, planned.Record.Network, c.want)
		expect.Equal(t, "the description", planned.String(), "local, confined, network "+c.want)
		expect.Equal(t, "open to the policy", planned.Place().OpenNetwork, c.want == "open")
	}
}

func TestASessionDoesNotKeepBeingUnconfined(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	first, err := plan(t, store.Session{}, "terminal.confine=off")
	expect.NoError(t, err)
	expect.Equal(t, "confined at first", first.Record.Confined, false)
	second, err := plan(t, first.Record)
	expect.NoError(t, err)
	expect.Equal(t, "confined later", second.Record.Confined, true)
}

func TestKeptSettings(t *testing.T) {
	t.Parallel()
	own := []store.Setting{{Key: "terminal.ssh_host", Value: "one.invalid", Typed: true}, {Key: "terminal.ssh_port", Value: "2222"}}
	for set, want := range map[string]int{"": 2, "terminal.ssh_port=22": 1, "terminal.ssh_host=two.invalid": 0} {
		planner := &site.Planner{Settings: sessiontest.Settings(t, strings.Fields(set)...)}
		expect.Equal(t, "kept with "+set, len(planner.Kept(own)), want)
	}
}

func TestAChildGetsNoWiderNetworkThanItsParent(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	parent, err := plan(t, store.Session{Network: "none"})
	expect.NoError(t, err)
	child, err := parent.PlanChild(t.Context(), request(t, store.Session{}), "")
	defer child.Close() //nolint:staticcheck // a site comes beside an error too
	sessiontest.Mistake(t, err, "its network would be allowlist, where the session's is none")
}

func TestAFolderOnAnSSHHostIsNotResumedElsewhere(t *testing.T) {
	t.Parallel()
	var record store.Session
	record.SetLocation(store.OnSSHHost, "/project")
	_, err := plan(t, record)
	sessiontest.Mistake(t, err, "of which local has no copy")
}

func TestAnEngineThatHangsIsGivenUp(t *testing.T) {
	folder, err := os.MkdirTemp("/tmp", "") // a socket's path must be short
	expect.NoError(t, err)
	defer os.RemoveAll(folder)
	listener, err := net.Listen("unix", folder+"/socket")
	expect.NoError(t, err)
	defer listener.Close()
	t.Setenv("DOCKER_HOST", "unix://"+folder+"/socket")
	t.Setenv("PATH", folder)

	planner := &site.Planner{Settings: sessiontest.Settings(t, "terminal.home_mode=real"), EnginePatience: 50 * time.Millisecond}
	planned, err := planner.Plan(t.Context(), request(t, store.Session{}))
	expect.NoError(t, errors.Join(err, planned.Close()))
	expect.Equal(t, "the backend", planned.Record.Backend, "local")
	expect.Contains(t, planned.Layout.Unconfined.Cause, "has not answered in 50ms")
}
