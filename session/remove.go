package session

import (
	"context"

	"github.com/berth/berth/session/internal/cleanup"
)

// Removal is a session whose worktree, branch and sandbox are gone. Its record and events stay.
// Its LeftOut is what has gone for good: work that was on no branch, and the user's own files in the worktree.
type Removal struct {
	Info
	// Recover is a command that gets the work back, if there was any.
	Recover string `json:"recover,omitempty"`
	// Rescued is the folder that has the session's files, if its repository was gone. It stays until the user deletes it.
	Rescued string `json:"rescued,omitempty"`
}

// Discard removes the worktree, branch and sandboxes of a session and of its children. If a sandbox
// is out of reach, the rest is removed, the error says so, and a second call tries again.
func (c *Client) Discard(ctx context.Context, id string) (removal Removal, err error) {
	defer c.leave(&err)
	record, err := c.find(ctx, id)
	if err == nil {
		record, err = c.book.Evict(ctx, record)
	}
	if err != nil {
		return removal, err
	}
	if c.hosts.IsSilent(record) && record.Parent == "" { // the host may be gone for good
		if err := c.hosts.GiveUp(record); err != nil {
			return removal, err
		}
		if record, err = c.book.Lookup(record.ID); err != nil {
			return removal, err
		}
	}
	removed, err := c.cleaner.Discard(ctx, record)
	if removed.Record.ID == "" {
		return removal, err
	}
	removal = Removal{Info: c.describeTree(removed.Record), Recover: removed.Recover, Rescued: cleanup.Existing(removed.Record.Rescued)}
	removal.LeftOut = describeEach(removed.Lost, leftOutItem)
	return removal, err
}

// Prune removes the sessions, of this repository or of all, that are merged or have changed
// nothing, unless that would lose a file. It returns those that it has removed, also beside an error for others.
func (c *Client) Prune(ctx context.Context, all bool) (removed []Info, err error) {
	defer c.leave(&err)
	records, err := c.cleaner.Prune(ctx, all)
	return describeEach(records, describe), err
}
