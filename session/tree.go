package session

import (
	"context"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/store"
)

// descendants returns all sessions below one, each after its own.
func (c *Client) descendants(id string) ([]store.Session, error) {
	return c.withChildren(c.store.Children(id))
}

// withChildren puts each session's descendants before it.
func (c *Client) withChildren(records []store.Session, err error) (all []store.Session, _ error) {
	for _, record := range records {
		if record.HasChildren && err == nil {
			var below []store.Session
			below, err = c.descendants(record.ID)
			all = append(all, below...)
		}
		all = append(all, record)
	}
	return all, err
}

// totalUsage returns that of a session and of those below it.
func (c *Client) totalUsage(r store.Session) (total model.Usage, err error) {
	all, err := c.withChildren([]store.Session{r}, nil)
	for _, s := range all {
		total = total.Plus(usageOf(s))
	}
	return total, err
}

// usageOfAll is totalUsage for show.
func (c *Client) usageOfAll(r store.Session) model.Usage {
	total, _ := c.totalUsage(r) // it has the session's own in any case
	return total
}

// describeTree describes a session with its children. It waits if one of them does.
func (c *Client) describeTree(ctx context.Context, r store.Session) Info {
	info := describe(r)
	if r.Saved > 0 {
		info.Saved, _, _ = store.Events[agent.Saved](c.store, &r, agent.Saved{}.Type(), 0, -1) // as for the children
	}
	if !r.HasChildren {
		return info
	}
	children, _ := c.store.Children(r.ID) // the session's own record is worth having without them
	for _, child := range slices.DeleteFunc(children, isInternal) {
		described := c.describeTree(ctx, c.current(ctx, child))
		if described.State == Waiting && info.State == Running {
			info.State = Waiting
		}
		if child.Role != store.Attempt && child.Role != store.Contest { // which are no part of this session's work
			info.LeftOut = append(info.LeftOut, ofChild(child.ID, described.LeftOut)...)
		}
		info.Children = append(info.Children, described)
	}
	return info
}

// isInternal reports whether a session is none that the user knows of.
func isInternal(r store.Session) bool { return r.Role == store.Checker || r.Winner != "" }
