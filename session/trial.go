package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
)

// trial is a sandbox that belongs to no session, and shares nothing with any.
type trial struct {
	site    site
	backend backends.Backend
	layout  backends.Layout
	box     *backends.Sandbox
}

// checkSandbox starts a real sandbox, as a session would, uses it, and tries to get out of it.
func (c *Client) checkSandbox(ctx context.Context) []Check {
	t, err := c.startTrial(ctx)
	if err != nil {
		return []Check{fail("backend", err)}
	}
	defer t.close(ctx)
	if err := t.roundTrip(ctx); err != nil {
		return []Check{fail("backend", err)}
	}
	checks := []Check{ok("backend", "%s, on %s; a file went in, a command ran, and its change came back", t.site.record.Backend, t.layout.System)}
	if _, err := t.run(ctx, "git --version"); err != nil {
		checks = append(checks, warn("sandbox git", "the sandbox has no git, so the model cannot use it; its work still comes back as a branch"))
	}
	if t.layout.Confined {
		for _, notice := range t.layout.Notices {
			checks = append(checks, warn("backend", "%s", notice))
		}
	}
	return append(checks, t.checkCeilings(ctx), c.checkWalls(ctx, t), t.checkNetwork(ctx))
}

// checkVendor says which of the backends in use has never met its real service.
func (c *Client) checkVendor() (checks []Check) {
	for _, vendor := range []string{"modal", "daytona"} {
		if c.config.Terminal.Backend == vendor || c.config.Delegation.Backend == vendor {
			checks = append(checks, warn("vendor", "the %s backend has not been run against the real service, only against a stand-in written from its source", vendor))
		}
	}
	return checks
}

func (c *Client) checkWalls(ctx context.Context, t *trial) Check {
	if !t.layout.Remote {
		return checkIsolation(ctx, t, c.thisMachine())
	}
	if !c.config.Worktree {
		if check, settled := c.checkProject(ctx); settled {
			return check
		}
	}
	free, err := c.startTrial(ctx, "terminal.confine=off", "terminal.network=open", "terminal.home_mode=real")
	if err != nil {
		return fail("isolation", err)
	}
	defer free.close(ctx)
	return checkIsolation(ctx, t, remoteMachine(ctx, free))
}

// checkProject plans a sandbox in the remote folder that sessions work in, and
// writes nothing there. It leaves one that is confined to the canaries.
func (c *Client) checkProject(ctx context.Context) (_ Check, settled bool) {
	s := site{client: c, record: store.Session{ID: "doctor", Project: c.config.Terminal.Cwd}}
	backend, layout, err := s.plan(ctx)
	if err != nil {
		return fail("isolation", err), true
	}
	defer backend.Close()
	return warn("isolation", "not confined: %s", whyUnconfined(layout)), !layout.Confined
}

func (c *Client) startTrial(ctx context.Context, set ...string) (t *trial, err error) {
	t = &trial{site: site{client: c, record: store.Session{ID: "doctor", Created: time.Now(), Checkout: c.dir}}}
	t.site.overrides = append([]string{"terminal.docker_mount_cwd_to_workspace=false"}, set...)
	if repo, err := config.LoadRepo(c.checkout(ctx)); err == nil { // the check of the repository reports an error
		t.site.record.Image = repo.Image
	}
	if t.site.dir, err = os.MkdirTemp(c.config.Home, "doctor-"); err != nil {
		return nil, err
	}
	if t.backend, t.layout, err = t.site.plan(ctx); err == nil {
		t.box, err = backends.Open(ctx, t.backend, t.layout, backends.Options{Hash: change.SHA1})
	}
	if err != nil {
		t.close(ctx)
		return nil, err
	}
	return t, nil
}

// close reports nothing: what fails here has failed a check already.
func (t *trial) close(ctx context.Context) {
	if t.box != nil {
		_ = t.box.Close()
	}
	if t.backend != nil {
		_, _ = t.backend.Destroy(context.WithoutCancel(ctx)), t.backend.Close()
	}
	_ = change.RemoveAll(t.site.dir)
}

func (t *trial) run(ctx context.Context, line string) (string, error) {
	result, err := t.box.Run(ctx, backends.Command{Line: []byte(line), Timeout: time.Minute}, nil, nil)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("%s cannot run a command: %s", t.site.record.Backend, strings.TrimSpace(string(result.Head)))
	}
	return string(result.Head), err
}

func (t *trial) roundTrip(ctx context.Context) error {
	err := t.box.Write(ctx, "in", []byte("works\n"))
	if err == nil {
		_, err = t.run(ctx, `read -r word <in && echo "$word" >out`)
	}
	if err != nil {
		return err
	}
	var back []byte
	err = t.box.Workspace().Changes(ctx, func(f change.File, content io.Reader) (err error) {
		if f.Path == "out" {
			back, err = io.ReadAll(io.LimitReader(content, 100))
		}
		return err
	})
	if err == nil && string(back) != "works\n" {
		err = errors.New("a file that a command wrote did not come back")
	}
	return err
}
