package cleanup

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/site"
)

// DestroySandboxes destroys the sandboxes that a session has had. Those that it cannot destroy stay in the record.
func (c *Cleaner) DestroySandboxes(ctx context.Context, record store.Session) error {
	return c.destroySandboxes(ctx, record, unreachable{})
}

// unreachable has the error for each address that has not answered, so that no address is waited for twice.
type unreachable map[string]error

func (c *Cleaner) destroySandboxes(ctx context.Context, r store.Session, away unreachable) (failure error) {
	request := site.Request{Record: r, Dir: c.book().Home.Session(r.ID), Show: func(event agent.Event) { c.book().Show(r.ID, event) }}
	var left []store.Sandbox
	var causes []string
	for _, sandbox := range r.Sandboxes {
		err := away[string(sandbox.Address)]
		if err == nil {
			err = c.Planner.Destroy(ctx, request, sandbox)
		}
		if backends.Unavailable(err) {
			away[string(sandbox.Address)] = err
		}
		if err != nil && !sandbox.Expires {
			left = append(left, sandbox)
			causes = append(causes, fmt.Sprintf("the %s sandbox of the session %s is still there: %s", sandbox.Backend, r.ID, hint.Cause(err)))
		}
	}
	wasOnHost := r.Detached != nil && r.Detached.Host != "" && r.Parent == "" // the host removes the children with it
	if wasOnHost {
		if err := c.RemoveFromHost(ctx, r); err != nil {
			causes = append(causes, fmt.Sprintf("%s still has its copy of the session %s: %s", r.Detached.Host, r.ID, hint.Cause(err)))
		} else {
			r.Detached = nil
		}
	}
	if len(causes) > 0 {
		failure = hint.Errorf("%s", strings.Join(causes, "\n")).Hint("`berth discard %s` or `berth prune` tries again", r.ID)
	}
	if len(left) == len(r.Sandboxes) && !wasOnHost {
		return failure
	}
	r.Sandboxes = left
	return errors.Join(failure, c.book().Store.Save(&r))
}
