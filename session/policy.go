package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/worktree"
)

// Policy returns what a new session with these settings would decide about a
// shell line. It makes no sandbox, and runs nothing.
func (c *Client) Policy(ctx context.Context) (func(line string) policy.Decision, error) {
	const id = "policy-check"
	s := site{client: c, settings: c.config, dir: c.sessionDir(id), record: store.Session{ID: id, Checkout: c.dir, InPlace: !c.config.Worktree}}
	r := &s.record
	if repo, err := worktree.Find(ctx, c.dir); err == nil {
		r.Checkout, r.Dir = cmp.Or(repo.Top, repo.Common), repo.Prefix
		repo.Close()
	}
	if r.InPlace && c.config.Terminal.Backend == "ssh" {
		r.Project, r.Dir = c.config.Terminal.Cwd, ""
	}
	backend, layout, err := s.plan(ctx)
	if _, unavailable := errors.AsType[*backends.UnavailableError](err); unavailable {
		layout = c.assume(layout, err)
	} else if err != nil {
		return nil, err
	} else if err := backend.Close(); err != nil {
		return nil, err
	}
	rules, place := c.rules(), c.placeOf(*r, layout)
	return func(line string) policy.Decision {
		return rules.Decide(policy.Request{Tool: "terminal", Command: line}, place)
	}, nil
}

// assume returns the layout to judge by when the backend is out of reach.
func (c *Client) assume(known backends.Layout, err error) backends.Layout {
	how := "as the settings describe it"
	if known.Workspace == "" {
		known, how = backends.Layout{Workspace: "/workspace", Network: "open"}, "as not confined"
	}
	cause, _, _ := strings.Cut(err.Error(), "\nhint: ")
	c.show("", agent.Notice(cause+"; its sandbox is judged "+how))
	return known
}

func (c *Client) rules() policy.Rules {
	a := c.config.Approvals
	rules := policy.Rules{Mode: a.Mode, Deny: a.Deny, Ask: a.Ask, Allow: c.config.CommandAllowlist, Confirm: map[string]string{}}
	if c.config.Memory.WriteApproval {
		rules.Confirm["memory"] = "memory.write_approval"
	}
	if c.config.Skills.WriteApproval {
		rules.Confirm["skill_manage"] = "skills.write_approval"
	}
	return rules
}

// placeOf describes a sandbox to the policy.
func (c *Client) placeOf(r store.Session, layout backends.Layout) policy.Place {
	place := policy.Place{
		Confined: layout.Confined, OpenNetwork: layout.Network == "open", SharedLoopback: layout.Network == "open" && !layout.Container || layout.HostNetwork,
		Workspace: layout.Workspace, Dir: path.Join(layout.Workspace, r.Dir),
		Home: cmp.Or(lookup(layout.Env, "HOME"), "/root"), Temp: lookup(layout.Env, "TMPDIR"),
	}
	if layout.State != "" {
		place.Skills = path.Join(layout.State, skillsFolder)
	}
	if r.Backend == "local" {
		place.Private = c.secrets()
		if home, err := os.UserHomeDir(); err == nil {
			place.OtherHomes = []string{home}
		}
		if layout.Wall != "bubblewrap" { // commands see this machine's own paths
			place.Resolve = userfile.Resolve
		}
	}
	if r.InPlace && !layout.Confined { // hooks there would run on the user's next commit
		place.Guarded = []string{path.Join(layout.Workspace, ".git")}
	}
	return place
}

// lookup returns a variable's last value.
func lookup(environ []string, name string) string {
	for _, variable := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
