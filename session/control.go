package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/store"
)

// stopFile appears in a session's folder to end its turn. Unlike a signal, it
// reaches one of the many sessions that a process may drive.
func (c *Client) stopFile(id string) string { return filepath.Join(c.sessionDir(id), "stop") }

func (t *turn) watchForStop(interrupt func()) {
	ticker := time.NewTicker(2 * pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-ticker.C:
			if os.Remove(t.client.stopFile(t.id)) == nil {
				interrupt()
			}
		}
	}
}

// Stop interrupts a running session and its children, whichever process drives
// it, and returns it once its work so far is saved. Any other is returned as it is.
func (c *Client) Stop(ctx context.Context, id string) (Info, error) {
	record, err := c.find(ctx, id)
	if err != nil {
		return Info{}, err
	}
	if isLive(c.current(ctx, record)) {
		// Its folder goes with a child that has just been merged.
		if err := os.WriteFile(c.stopFile(record.ID), nil, 0o600); err != nil && !errors.Is(err, os.ErrNotExist) {
			return Info{}, err
		}
		if holder := filelock.HolderOf(lockFile(c.sessionDir(record.ID))); holder.Stopped {
			return Info{}, fmt.Errorf("the session %s cannot end yet: it is running in %s\nhint: %s", record.ID, holder, holder.Cure())
		}
	}
	return c.Wait(ctx, record.ID)
}

func isLive(r store.Session) bool { return State(r.State) == Running || State(r.State) == Waiting }

// Wait returns a session once it is no longer running. [Info.Error] has what its turn has failed with.
func (c *Client) Wait(ctx context.Context, id string) (Info, error) {
	record, err := c.find(ctx, id)
	for id = record.ID; err == nil; record, err = c.lookup(ctx, id) {
		if record = c.current(ctx, record); !isLive(record) && !locked(c.noticeDir(id)) {
			if fresh, err := c.refresh(ctx, record); err == nil { // or else as its turn has left it
				record = fresh
			}
			return c.conclusion(ctx, record), nil
		}
		select {
		case <-ctx.Done():
			return Info{}, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return Info{}, err
}

// conclusion describes a session that has ended, or the attempt that has taken its place.
func (c *Client) conclusion(ctx context.Context, record store.Session) Info {
	if record.Winner != "" {
		if winner, err := c.lookup(ctx, record.Winner); err == nil {
			record = winner
		}
	}
	info := c.describeTree(ctx, record)
	info.Notices = c.lastNotices(record)
	return info
}
