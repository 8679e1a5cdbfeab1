package session

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/store"
)

// last returns the newest session of the repository that the user has begun
// with a task, a chat or a pipeline. Any other is the last only if there is none of those.
func (c *Client) last(ctx context.Context) (store.Session, error) {
	const recent = 16 // among which it nearly always is
	sessions, err := c.newest(ctx, false, recent)
	if err == nil && len(sessions) == recent && !slices.ContainsFunc(sessions, countsAsLast) {
		sessions, err = c.newest(ctx, false, -1)
	}
	if err == nil && len(sessions) == 0 { // the folder may have become a repository since
		sessions, err = c.store.Newest(c.dir, -1)
	}
	if err != nil {
		return store.Session{}, err
	}
	if len(sessions) == 0 {
		return store.Session{}, usage("there is no session in this repository yet\nhint: start one with `berth run TASK`, or see `berth ls --all`")
	}
	return sessions[max(0, slices.IndexFunc(sessions, countsAsLast))], nil
}

// countsAsLast is true of a session without a model, such as an exec's, once that has changed files.
// Flags without changed files are those of commits whose changes cancel each other out.
func countsAsLast(r store.Session) bool {
	if r.Aside {
		return false
	}
	return r.Model != "" || r.Pipeline != nil || r.Worked || len(r.Changed) > 0 || len(r.Flags) > 0 || len(r.LeftOut) > 0
}
