package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// Prune removes the sessions, of this repository or of all, that are merged or
// have changed nothing, unless that would lose a file. It returns those, also beside an error for others.
func (c *Client) Prune(ctx context.Context, all bool) (removed []Info, err error) {
	records, err := c.withChildren(c.newest(ctx, all, -1))
	if err != nil {
		return nil, err
	}
	c.sweepPods(ctx, records)
	c.sweepNames()
	sweepRepositories(records)
	removed = []Info{}
	unreachable := map[string]error{}
	censuses := newCensuses(records)
	defer censuses.close()
	for _, record := range records {
		if ctx.Err() != nil {
			break
		}
		if record.Removed { // a host that has gone for good must not fail every prune
			if left := c.destroySandboxes(ctx, record, unreachable); left != nil {
				c.remark(left.Error())
			}
			continue
		}
		pruned, pruneErr := c.prune(ctx, record, censuses)
		if pruned.Removed {
			if !isInternal(pruned) {
				removed = append(removed, describe(pruned))
			}
			pruneErr = c.destroySandboxes(ctx, pruned, unreachable)
		}
		if errors.Is(pruneErr, errRepoGone) {
			c.remark(fmt.Sprintf("%s is kept, since its repository is gone; `berth show %[1]s` says where its work is", record.ID))
		} else if !errors.Is(pruneErr, errBusy) {
			err = errors.Join(err, pruneErr)
		}
	}
	return removed, errors.Join(err, ctx.Err())
}

func sweepRepositories(records []store.Session) {
	swept := map[string]bool{}
	for _, record := range records {
		if !swept[record.Repo] {
			swept[record.Repo] = true
			worktree.Sweep(record.Repo)
		}
	}
}

// sweepNames removes the folders of sessions that died after taking a name and before they were stored.
func (c *Client) sweepNames() {
	const timeToLock = 10 * time.Second
	folders, _ := os.ReadDir(c.sessionDir("")) // there may be none yet
	for _, folder := range folders {
		id, dir := folder.Name(), c.sessionDir(folder.Name())
		if info, err := folder.Info(); err != nil || time.Since(info.ModTime()) < timeToLock || locked(dir) {
			continue
		}
		known, err := c.store.WithPrefix(id, 1)
		if err != nil || len(known) > 0 && known[0].ID == id {
			continue
		}
		// One with more than its lock may be all that is left of a session whose store was moved away.
		if files, _ := os.ReadDir(dir); len(files) == 0 || len(files) == 1 && files[0].Name() == "lock" {
			_ = os.RemoveAll(dir) // the next prune tries again
		}
	}
}

func (c *Client) prune(ctx context.Context, record store.Session, censuses *censuses) (store.Session, error) {
	s, err := c.takeRecord(ctx, record)
	if err != nil {
		return record, err
	}
	defer s.close()
	if s.record.Role == store.Checker { // which a crash has left
		err = s.remove(ctx, Discarded)
		return s.record, err
	}
	if s.record.Unsaved {
		c.remark(fmt.Sprintf("%s is kept, since its sandbox may hold more work; `berth exec -r %[1]s true` saves that", s.id))
	}
	if s.record.Unsaved || State(s.record.State) == Crashed {
		return record, nil
	}
	if err := s.catchUp(ctx); err != nil {
		return record, err
	}
	census, err := censuses.of(ctx, s.record)
	if err != nil {
		return record, err
	}
	r, state := s.record, Merged
	switch {
	case len(r.Changed) == 0 && State(r.State) != Merged:
		state = Discarded
	case r.InPlace || r.Private || !s.files.Merged(ctx, census, landing(r)):
		return record, nil
	}
	if why := s.whyKept(ctx); why != "" {
		c.remark(fmt.Sprintf("%s is kept, since %s; `berth discard %[1]s` removes it", s.id, why))
		return record, nil
	}
	if state == Discarded && c.hasWorkBelow(r) {
		return record, nil
	}
	if err := s.removeAfter(ctx, census, state); err != nil {
		return record, err
	}
	return s.record, nil
}

// whyKept says what would be lost with a session whose branch is no longer needed, if anything.
func (s *session) whyKept(ctx context.Context) string {
	if leftOut := s.client.describeTree(ctx, s.record).LeftOut; len(leftOut) > 0 {
		return "it has work that is on no branch: " + fewPaths(leftOut)
	}
	if own := s.usersFiles(); len(own) > 0 {
		return "its worktree has files of your own: " + fewPaths(own)
	}
	return ""
}

// censuses has a census of each repository that some sessions are in, taken on first use.
type censuses struct {
	// commits has those that may have been merged, by repository.
	commits map[string][]string
	taken   map[string]*worktree.Census
	open    []*worktree.Repo
}

func newCensuses(records []store.Session) *censuses {
	c := &censuses{commits: map[string][]string{}, taken: map[string]*worktree.Census{}}
	for _, r := range records {
		if !r.Removed && len(r.Changed) > 0 {
			c.commits[r.Repo] = append(c.commits[r.Repo], r.Head, r.MergedInto)
		}
	}
	return c
}

// of returns nil for a session that began outside any repository.
func (c *censuses) of(ctx context.Context, r store.Session) (*worktree.Census, error) {
	if census, taken := c.taken[r.Repo]; taken || r.Private {
		return census, nil
	}
	repo, err := worktree.Find(ctx, r.Repo)
	if err != nil {
		return nil, err
	}
	c.open = append(c.open, repo)
	census, err := repo.Census(ctx, c.commits[r.Repo]...)
	if err == nil {
		c.taken[r.Repo] = census
	}
	return census, err
}

func (c *censuses) close() {
	for _, repo := range c.open {
		repo.Close()
	}
}

// hasWorkBelow reports whether a child is still there, or a pipeline has steps to go on from.
func (c *Client) hasWorkBelow(r store.Session) bool {
	if r.Pipeline != nil && r.StopReason != string(agent.Completed) && r.HasChildren {
		return true
	}
	below, err := c.descendants(r.ID)
	return err != nil || slices.ContainsFunc(below, func(s store.Session) bool { return !s.Removed })
}
