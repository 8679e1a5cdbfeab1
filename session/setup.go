package session

import (
	"context"
	"errors"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/skills"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/doctor"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/site"
)

// Check is one finding of [Doctor].
type Check struct {
	Name   string      `json:"name"`
	Status CheckStatus `json:"status"`
	Detail string      `json:"detail"`
}

// CheckStatus says how serious a finding is.
type CheckStatus string

// The statuses of a finding.
const (
	CheckOK   CheckStatus = "ok"
	CheckWarn CheckStatus = "warn"
	CheckFail CheckStatus = "fail"
)

// Doctor checks the set-up by trying it. It asks each model for one word, and leaves no session.
func Doctor(ctx context.Context, options Options) []Check {
	if observe := options.Observe; observe != nil { // notices become checks, so only progress is passed on
		options.Observe = func(record agent.Record) {
			if _, ok := record.Event.(agent.Waiting); ok {
				observe(record)
			}
		}
	}
	c, err := Open(options)
	if errors.As(err, new(*UsageError)) {
		return []Check{{Name: "settings", Status: CheckFail, Detail: err.Error()}}
	}
	if err != nil {
		return []Check{{Name: "store", Status: CheckFail, Detail: err.Error()}}
	}
	defer c.Close()
	d := doctor.Doctor{Settings: c.settings, Book: c.book, Opener: c.opener, Planner: c.planner, Servers: c.servers}
	return describeEach(d.Run(ctx), func(check doctor.Check) Check {
		return Check{Name: check.Name, Status: CheckStatus(check.Status), Detail: check.Detail}
	})
}

// BuildImage builds the docker backend's default image, and returns its name.
// The base is Debian slim unless one is given. With fresh, no earlier build is reused.
func (c *Client) BuildImage(ctx context.Context, base string, fresh bool) (name string, err error) {
	defer c.leave(&err)
	return c.planner.BuildImage(ctx, base, fresh, c.show)
}

// show tells the observer of an event that belongs to no session.
func (c *Client) show(event agent.Event) { c.book.Show("", event) }

// Skills returns the skills that a session can use. Notices tell of the broken ones.
func (c *Client) Skills() []skills.Skill {
	defer c.book.Flush()
	return c.opener.Knowledge(context.Background()).Skills(c.book.Notify)
}

// Policy returns what a new session with these settings would decide about a
// shell line. It makes no sandbox, and runs nothing.
func (c *Client) Policy(ctx context.Context) (decide func(line string) policy.Decision, err error) {
	defer c.leave(&err)
	r := store.Session{ID: "policy-check"}
	r.Checkout, r.Dir = c.opener.Checkout(ctx)
	c.opener.Locate(&r)
	planned, err := c.planner.Plan(ctx, site.Request{Record: r, Dir: c.book.Home.Session(r.ID), Show: c.show})
	if backends.Unavailable(err) {
		how := "as the settings describe it"
		if planned.Layout.Workspace == "" {
			how = "as not confined"
			planned.Layout = backends.Layout{Workspace: "/workspace", Network: "open"}
		}
		c.book.Notify(hint.Cause(err) + "; its sandbox is judged " + how)
	} else if err = errors.Join(err, planned.Close()); err != nil {
		return nil, err
	}
	rules, place := gate.Rules(c.settings), planned.Place()
	return func(line string) policy.Decision {
		return rules.Decide(policy.Shell(line, ""), place)
	}, nil
}
