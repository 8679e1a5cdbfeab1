package cleanup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/prepare"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// Prune removes the sessions, of the user's repository or of all, that are merged or have changed
// nothing, unless that would lose a file. It returns those that it has removed, also beside an error for others.
func (c *Cleaner) Prune(ctx context.Context, all bool) (removed []store.Session, failures error) {
	top, err := c.Opener.Newest(ctx, all, -1)
	if err != nil {
		return nil, err
	}
	records, err := c.book().WithDescendants(top...)
	if err != nil {
		return nil, err
	}
	c.Planner.Sweep(ctx, records, func(event agent.Event) { c.book().Show("", event) })
	c.sweepNames()
	sweepRepositories(records)

	opener, done := c.Opener.ForMany()
	defer done()
	away, censuses := unreachable{}, &censuses{records: records, taken: map[string]*worktree.Census{}}
	for _, record := range records {
		if ctx.Err() != nil {
			break
		}
		if record.Removed {
			if err := c.destroySandboxes(ctx, record, away); err != nil {
				c.book().Remark(err.Error()) // a host that has gone for good must not fail every prune
			}
			continue
		}
		pruned, err := c.pruneOne(ctx, opener, record, censuses)
		if pruned.Removed {
			if !pruned.Internal() {
				removed = append(removed, pruned)
			}
			err = c.destroySandboxes(ctx, pruned, away)
		}
		if errors.Is(err, work.ErrRepoGone) {
			c.book().Remark(fmt.Sprintf("%s is kept, since its repository is gone; `berth show %[1]s` says where its work is", record.ID))
		} else if !errors.Is(err, ledger.ErrBusy) {
			failures = errors.Join(failures, err)
		}
	}
	c.pruneEnvironments(ctx, all)
	return removed, errors.Join(failures, ctx.Err())
}

// pruneEnvironments comes after the sessions, whose sandboxes may have been the last to use an environment.
func (c *Cleaner) pruneEnvironments(ctx context.Context, all bool) {
	var repo string
	var err error
	if !all {
		if repo, err = c.Opener.RepoKey(ctx); err != nil {
			return // the search for sessions has reported it
		}
	}
	count, err := prepare.Prune(ctx, c.Planner, repo, func(event agent.Event) { c.book().Show("", event) })
	if count > 0 {
		c.book().Remark(fmt.Sprintf("removed prepared environments that no session uses: %d", count))
	}
	if err != nil {
		c.book().Remark(err.Error()) // a host that has gone for good must not fail every prune
	}
}

func sweepRepositories(records []store.Session) {
	swept := map[string]bool{}
	for _, record := range records {
		if !swept[record.Repo] {
			swept[record.Repo] = true
			git.Sweep(record.Repo)
		}
	}
}

// sweepNames removes the folders of sessions that died after taking a name and before they were stored.
func (c *Cleaner) sweepNames() {
	const timeToLock = 10 * time.Second
	book := c.book()
	folders, _ := os.ReadDir(book.Home.Session("")) // there may be none yet
	for _, folder := range folders {
		id := folder.Name()
		if info, err := folder.Info(); err != nil || time.Since(info.ModTime()) < timeToLock || book.Locked(id) {
			continue
		}
		if known, err := book.Knows(id); known || err != nil {
			continue
		}
		_ = os.Remove(filepath.Join(book.Home.Session(id), worktree.CheckpointsFolder)) // fails, rightly, unless it is empty
		// A folder with more than its lock may be all that is left of a session whose store was moved away.
		if files, _ := os.ReadDir(book.Home.Session(id)); len(files) == 0 || len(files) == 1 && files[0].Name() == "lock" {
			_ = os.RemoveAll(book.Home.Session(id)) // the next prune tries again
		}
	}
}

// pruneOne returns the session's record, which says whether it has been removed.
func (c *Cleaner) pruneOne(ctx context.Context, opener *work.Opener, record store.Session, censuses *censuses) (store.Session, error) {
	s, err := opener.TryTake(ctx, record)
	if err != nil {
		return record, err
	}
	defer s.Close()
	switch r := s.Record(); {
	case HoldsNoWork(r): // which a crash has left
		return c.removeFiles(ctx, s, nil, store.Discarded)
	case r.Unsaved:
		c.book().Remark(fmt.Sprintf("%s is kept, since its sandbox may hold more work; `berth exec -r %[1]s true` saves that", r.ID))
		return record, nil
	case r.State == store.Crashed:
		return record, nil
	}
	if err := s.CatchUp(ctx); err != nil {
		return record, err
	}
	r := s.Record()
	census, err := censuses.of(ctx, r, s.Repo)
	if err != nil {
		return record, err
	}
	state := store.Merged
	switch {
	case len(r.Changed) == 0 && r.State != store.Merged:
		state = store.Discarded
	case r.Location() != store.InWorktree || r.Private || !s.Files.Merged(ctx, census, work.LastMerge(r)):
		return record, nil
	}
	if why := c.whyKept(ctx, s, census); why != "" {
		c.book().Remark(fmt.Sprintf("%s is kept, since %s; `berth discard %[1]s` removes it", r.ID, why))
		return record, nil
	}
	if state == store.Discarded && c.hasWorkBelow(r) {
		return record, nil
	}
	pruned, err := c.removeFiles(ctx, s, census, state)
	if err != nil {
		return record, err
	}
	return pruned, nil
}

// whyKept says what would be lost with a session whose branch is no longer needed, if anything.
func (c *Cleaner) whyKept(ctx context.Context, s *work.Session, census *worktree.Census) string {
	if leftOut := c.book().LeftOut(s.Record()); len(leftOut) > 0 {
		return "it has work that is on no branch: " + ledger.NameSome(leftOut)
	}
	if own := c.usersFiles(s); len(own) > 0 {
		return "its worktree has files of your own: " + ledger.NameSome(own)
	}
	dropped, err := s.Files.Dropped(ctx, census)
	if err != nil {
		return "its earlier work cannot be read: " + hint.OneLine(err)
	}
	if len(dropped) > 0 {
		return "none of your branches has the work that has become yours, which " + diffCommands(dropped) + " shows"
	}
	return ""
}

// diffCommands returns the commands that show some ranges of commits.
func diffCommands(ranges []string) string {
	return "`git diff " + strings.Join(ranges, "; git diff ") + "`"
}

// hasWorkBelow reports whether a child is still there, or a pipeline has steps to go on from.
func (c *Cleaner) hasWorkBelow(r store.Session) bool {
	if r.Pipeline != nil && r.StopReason != string(agent.Completed) && r.HasChildren {
		return true
	}
	below, err := c.book().Descendants(r.ID)
	return err != nil || slices.ContainsFunc(below, func(s store.Session) bool { return !s.Removed })
}

// censuses has a census of each repository that some sessions are in, taken on first use.
type censuses struct {
	records []store.Session
	taken   map[string]*worktree.Census
}

// of returns the census of a session's repository, or nil for a session that began outside any repository.
func (c *censuses) of(ctx context.Context, r store.Session, repo *git.Repo) (*worktree.Census, error) {
	if census, taken := c.taken[r.Repo]; taken || r.Private {
		return census, nil
	}
	var commits []string // that may have been merged
	for _, s := range c.records {
		if s.Repo == r.Repo && !s.Removed && len(s.Changed) > 0 {
			commits = append(commits, s.Head, s.MergedInto)
		}
	}
	census, err := worktree.TakeCensus(ctx, repo, commits...)
	if err == nil {
		c.taken[r.Repo] = census
	}
	return census, err
}
