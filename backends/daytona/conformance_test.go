package daytona

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/lab/daytonalab"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestMain(m *testing.M) { backendtest.Main(m, New) }

func TestConformance(t *testing.T) {
	t.Run("the stand-in", func(t *testing.T) {
		engine := startEngine(t)
		backendtest.Run(t, backendtest.Subject{NoBash: true, Site: func(t testing.TB, lifetime time.Duration) backendtest.Site {
			s := newStandIn(t, engine)
			if s.options.Lifetime = lifetime; lifetime < leastIdle {
				go s.hurry(t.Context())
			}
			return s.site()
		}})
	})
	// This rents some forty sandboxes, as many at once as -parallel says.
	if os.Getenv("DAYTONA_API_KEY") != "" {
		t.Run("live", func(t *testing.T) {
			// The suite does not wait as long as the shortest life there.
			backendtest.Run(t, backendtest.Subject{Site: liveSite, Elsewhere: true, NoExpiry: true})
		})
	}
}

func optionsFor(t testing.TB, account Account, image string) Options {
	return Options{
		Container: backends.Container{Session: strings.ToLower(rand.Text()), Image: image, HomeMode: "auto", Git: true, Lifetime: 5 * time.Minute},
		Account:   account, MaxLife: 30 * time.Minute, KnownHosts: filepath.Join(t.TempDir(), "known_hosts"),
	}
}

func liveSite(t testing.TB, lifetime time.Duration) backendtest.Site {
	account, err := FindAccount(os.Getenv)
	expect.NoError(t, err)
	options := optionsFor(t, account, images.Public)
	options.Lifetime = lifetime
	other := New(options, backends.Guests{})
	return backendtest.Site{
		Options: options,
		Kill:    func() { expect.NoError(t, other.Destroy(t.Context())) },
		Left: func() (ids []string) {
			found, err := other.service.Find(context.Background())
			expect.NoError(t, err)
			for _, c := range found {
				ids = append(ids, c.ID)
			}
			return ids
		},
	}
}

func startEngine(t *testing.T) *lab.Docker {
	t.Helper()
	testenv.NeedServer(t, lab.DockerMissing)
	engine, err := lab.SharedDocker()
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, engine.Close()) })
	return engine
}

// standIn is a Daytona of one test's own, and the options for a sandbox there.
type standIn struct {
	*daytonalab.Server
	options Options
}

func newStandIn(t testing.TB, engine *lab.Docker) *standIn {
	t.Helper()
	server, err := daytonalab.Start(engine)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	return &standIn{server, optionsFor(t, Account{API: server.URL, Key: server.Key}, lab.Busybox)}
}

func (s *standIn) site() backendtest.Site {
	return backendtest.Site{Options: s.options, Network: s.Relay, Kill: s.Lose, Left: func() (ids []string) {
		for _, sandbox := range s.Sandboxes() {
			ids = append(ids, sandbox.ID)
		}
		return ids
	}}
}

// hurry skips the minutes for which a sandbox outlives its last connection.
func (s *standIn) hurry(ctx context.Context) {
	select {
	case <-s.Idle:
		for _, sandbox := range s.Sandboxes() { // a Berth that is killed in a command has put the auto-stop off
			s.Advance(time.Duration(sandbox.AutoStopInterval) * time.Minute)
		}
	case <-ctx.Done():
	}
}
