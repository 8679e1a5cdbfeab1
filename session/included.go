package session

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/berth/berth/internal/included"
)

// includedFolder keeps what is known of the ignored files that a session's sandboxes have had.
func (c *Client) includedFolder(id string) included.Folder {
	return included.Folder{Path: filepath.Join(c.sessionDir(id), "included"), Key: c.mask.salt}
}

// loadIncluded has the secrets of those files masked from now on, and returns all that is known of them.
func (s *session) loadIncluded() (included.Found, error) {
	found, err := s.client.includedFolder(s.id).Load()
	if err != nil {
		return found, fmt.Errorf("cannot read what is known of the files that .worktreeinclude names: %w", err)
	}
	if len(found.Values) > 0 {
		s.client.mask.secrets().Add(found.Values)
	}
	return found, nil
}

// searchIncluded learns the secrets in the ignored files that a sandbox gets, as they
// are now. It returns the notices for a new session.
func (t *turn) searchIncluded(ctx context.Context) (notices []string, err error) {
	paths, err := t.files.Included(ctx)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	found, unsearched := included.Search(t.repo.Top, paths)
	t.client.mask.secrets().Add(found.Values)
	// The work of a child goes to the sessions above it, and a pipeline has no sandbox of its own.
	for holder := t; ; holder = holder.start.order.parent {
		if err := t.client.includedFolder(holder.id).Keep(found); err != nil {
			return nil, fmt.Errorf("cannot note the files that .worktreeinclude names: %w", err)
		}
		if holder.start.order == nil {
			break
		}
	}
	notices = []string{"the sandbox gets these ignored files, as .worktreeinclude says: " + included.Names(paths)}
	if len(unsearched) > 0 {
		notices = append(notices, "secrets in these files may not be masked, since they are too many or too large: "+included.Names(unsearched))
	}
	return notices, nil
}

// maskIncluded comes before a turn stores or sends anything, since the task may
// quote a secret too. It returns the notices for a new session.
func (t *turn) maskIncluded(ctx context.Context) []string {
	if t.start.order != nil {
		return nil
	}
	notices, _ := t.searchIncluded(ctx) // filling the sandbox searches again, and stops at an error
	if len(notices) == 0 {
		return nil
	}
	t.task = t.client.mask.text(t.task)
	if t.resumed {
		return nil
	}
	t.record.Title = title(t.task)
	return notices
}
