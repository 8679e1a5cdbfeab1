package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/site"
)

// A trial is a sandbox that belongs to no session, and shares nothing with any.
type trial struct {
	dir     string
	site    *site.Site
	sandbox *backends.Sandbox
}

// checkSandbox starts a real sandbox, as a session would, uses it, and tries to get out of it.
func (d *Doctor) checkSandbox(ctx context.Context) []Check {
	t, err := d.startTrial(ctx)
	if err != nil {
		return []Check{fail("backend", err)}
	}
	defer t.close(ctx)
	if err := t.roundTrip(ctx); err != nil {
		return []Check{fail("backend", err)}
	}
	checks := []Check{ok("backend", "%s, on %s; a file went in, a command ran, and its change came back", t.site.Record.Backend, t.site.Layout.System)}
	if remote, logsIn := t.site.Backend.(interface{ Transport() string }); logsIn {
		checks = append(checks, ok("transport", "%s", remote.Transport()))
	}
	if _, err := t.run(ctx, "git --version"); err != nil {
		checks = append(checks, warn("sandbox git", "the sandbox has no git, so the model cannot use it; its work still comes back as a branch"))
	}
	if t.site.Layout.Confined {
		for _, notice := range t.site.Layout.Notices {
			checks = append(checks, warn("backend", "%s", notice))
		}
	}
	return append(checks, d.checkCeilings(ctx, t), d.checkWalls(ctx, t), t.checkNetwork(ctx))
}

// checkVendor says which of the backends in use has never met its real service.
func (d *Doctor) checkVendor() (checks []Check) {
	for _, backend := range all.Backends {
		if inUse := d.Settings.Terminal.Backend == backend.Name || d.Settings.Delegation.Backend == backend.Name; inUse && backend.Untried {
			checks = append(checks, warn("vendor", "the %s backend has not been run against the real service, only against a stand-in written from its source", backend.Name))
		}
	}
	return checks
}

func (d *Doctor) checkWalls(ctx context.Context, t *trial) Check {
	if !t.site.Layout.Remote {
		return checkIsolation(ctx, t, d.thisMachine())
	}
	if !d.Settings.Worktree {
		if check, settled := d.checkProject(ctx); settled {
			return check
		}
	}
	free, err := d.startTrial(ctx, "terminal.confine=off", "terminal.network=open", "terminal.home_mode=real")
	if err != nil {
		return fail("isolation", err)
	}
	defer free.close(ctx)
	return checkIsolation(ctx, t, remoteMachine(ctx, free))
}

// checkCeilings says which ceilings hold in a trial's sandbox.
func (d *Doctor) checkCeilings(ctx context.Context, t *trial) Check {
	text, err := t.sandbox.Ceilings(ctx)
	if err != nil {
		return fail("ceilings", err)
	}
	for _, key := range []string{"terminal.container_memory", "terminal.container_cpu"} {
		switch value, _ := t.site.Settings.Get(key); {
		case t.site.Layout.Container:
			text = fmt.Sprintf("%s %s\n%s", key, d.withOrigin(key, ""), text)
		case !value.Default && !t.site.Settings.IsOwn(key):
			text += fmt.Sprintf("\n%s is Hermes's (%s), and so counts only for containers", key, value.Origin)
		}
	}
	return ok("ceilings", "%s", text)
}

func (d *Doctor) plan(ctx context.Context, request site.Request) (*site.Site, error) {
	request.Record.ID = "doctor"
	request.Show = func(event agent.Event) { d.Book.Show("doctor", event) }
	return d.Planner.Plan(ctx, request)
}

// checkProject plans a sandbox in the folder on the SSH host that sessions work in, and
// writes nothing there. If that sandbox is confined, nothing is settled until the canaries have been tried.
func (d *Doctor) checkProject(ctx context.Context) (_ Check, settled bool) {
	planned, err := d.plan(ctx, site.Request{Record: store.Session{Project: d.Settings.Terminal.Cwd}})
	defer planned.Close() //nolint:staticcheck // a site comes beside an error too
	if err != nil {
		return fail("isolation", err), true
	}
	return warn("isolation", "not confined: %s", whyUnconfined(planned.Layout)), !planned.Layout.Confined
}

// startTrial starts a sandbox with the user's settings, and with more KEY=VALUE pairs that beat those.
func (d *Doctor) startTrial(ctx context.Context, set ...string) (*trial, error) {
	dir, err := os.MkdirTemp(d.Settings.Home, "doctor-")
	if err != nil {
		return nil, err
	}
	request := site.Request{
		Record: store.Session{Created: time.Now(), Checkout: d.Opener.Dir}, Dir: dir,
		Overrides: append([]string{"terminal.docker_mount_cwd_to_workspace=false"}, set...),
	}
	checkout, startDir := d.Opener.Checkout(ctx)
	if !d.Settings.Worktree { // a trial has a copy, and a session in the folder itself may lack the wall that the trial would get
		session := store.Session{ID: "doctor", Checkout: checkout, Dir: startDir}
		d.Opener.Locate(&session)
		request.Record.Backend = d.Planner.BackendFor(ctx, session)
	}
	if repo, err := config.LoadRepo(checkout); err == nil { // the check of the repository reports an error
		request.Record.Image = repo.Image
	}
	t := &trial{dir: dir}
	if t.site, err = d.plan(ctx, request); err == nil {
		t.sandbox, err = backends.Open(ctx, t.site.Backend, t.site.Layout, backends.Options{Hash: change.SHA1})
	}
	if err != nil {
		t.close(ctx)
		return nil, err
	}
	return t, nil
}

// close reports nothing: what fails here has failed a check already.
func (t *trial) close(ctx context.Context) {
	if t.sandbox != nil {
		_ = t.sandbox.Close()
	}
	if t.site.Backend != nil {
		_ = t.site.Backend.Destroy(context.WithoutCancel(ctx))
	}
	_ = t.site.Close()
	_ = change.RemoveAll(t.dir)
}

func (t *trial) run(ctx context.Context, line string) (string, error) {
	result, err := t.sandbox.Run(ctx, backends.Command{Line: []byte(line), Timeout: time.Minute}, nil, nil)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("%s cannot run a command: %s", t.site.Record.Backend, strings.TrimSpace(string(result.Head)))
	}
	return string(result.Head), err
}

func (t *trial) roundTrip(ctx context.Context) error {
	err := t.sandbox.Write(ctx, "in", []byte("works\n"))
	if err == nil {
		_, err = t.run(ctx, `read -r word <in && echo "$word" >out`)
	}
	if err != nil {
		return err
	}
	var back []byte
	err = t.sandbox.Workspace().Changes(ctx, func(f change.File, content io.Reader) (err error) {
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
