package session

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/work"
)

// This file has what a chat takes from the user's checkout.

// CouldStartDirty reports whether the chat's session has yet to begin, and would begin without the checkout's uncommitted changes.
func (c *Chat) CouldStartDirty(ctx context.Context) bool {
	other, origin := c.source()
	return other == "" && origin == work.Origin{} && c.client.opener.HasUncommitted(ctx)
}

// SetDirty sets [Start.Dirty] for a session that has yet to begin.
func (c *Chat) SetDirty(dirty bool) {
	c.busy.Lock()
	defer c.busy.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start.Dirty = dirty
	c.start.clean = !dirty
}

// source returns the session whose files the chat has or will start with, or else where its files will come from.
func (c *Chat) source() (id string, origin work.Origin) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.start.Resume, c.start.Fork), work.Origin{From: c.start.From, Dirty: c.start.Dirty}
}

// Paths returns the paths of the session's files as a message may name them: from the folder in which commands start,
// and for the files outside that folder, from the top. It does not wait for the model's work.
func (c *Chat) Paths(ctx context.Context) (paths []string, err error) {
	var dir string
	var record store.Session
	if id, origin := c.source(); id == "" {
		paths, dir, err = c.client.opener.PathsAt(ctx, origin)
	} else if record, err = c.client.find(ctx, id); err == nil {
		paths, dir, err = c.client.opener.Paths(ctx, record)
	}
	for i, path := range paths {
		paths[i] = strings.TrimPrefix(path, dir+"/")
	}
	return paths, publicError(err)
}

// Synced is a session after [Chat.Sync].
type Synced struct {
	Info
	// Changed is false if the session had all of the checkout already.
	Changed bool
	// Commits counts the user's new commits. Uncommitted says that the session has the user's uncommitted changes too.
	Commits     int
	Uncommitted bool
	// Files are those that the sync has changed in the session.
	Files []ChangedFile
	// Ceded is the session's work that the checkout has, and that counts as the user's from now on.
	Ceded []ChangedFile
}

// Sync puts the session's work on top of the checkout's commits and uncommitted changes. Those are no part of the
// work, and no merge commits them. It is all or nothing, only reads the checkout, and leaves the sandbox up where it can.
// A session that has yet to begin begins now, without the uncommitted changes.
func (c *Chat) Sync(ctx context.Context) (synced Synced, err error) {
	client := c.client
	defer client.leave(&err)
	if status := c.Status(); status.Session == "" && !status.InPlace && !status.NoRepository {
		c.SetDirty(false)
		_, err := c.use(ctx, "", awaitSandbox) // the first message gives the title
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return synced, err
		}
	}
	c.busy.Lock()
	defer c.busy.Unlock()
	sync := func(s *work.Session) {
		var result work.Synced
		result, err = s.Sync(ctx)
		synced = Synced{Info: client.describeTree(s.Record()), Changed: result.Moved, Commits: result.Commits, Uncommitted: result.Uncommitted}
		masked := func(file git.Changed) ChangedFile {
			file.Path = client.Mask(file.Path)
			return changedFile(store.Changed(file))
		}
		synced.Files = describeEach(result.Files, masked)
		synced.Ceded = describeEach(result.Ceded, masked)
	}
	if c.turn != nil && c.turn.WhilePaused(ctx, sync) {
		return synced, err
	}
	if err := c.releaseSession(); err != nil {
		return synced, err
	}
	s, err := client.take(ctx, c.ID())
	if err != nil {
		return synced, err
	}
	if err = box.Salvage(ctx, client.planner, s); err == nil { // a crash may have left work that only the sandbox has
		sync(s)
	}
	return synced, errors.Join(err, s.Close())
}
