package standing

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/worktree"
)

// An account is what a survey of a session's files has found. The zero value says that the record is right.
type account struct {
	Surveyed bool `json:"surveyed,omitempty"`
	// Edited says that the user has changed the files since the last turn.
	Edited bool `json:"edited,omitempty"`

	Head          string          `json:"head,omitempty"`
	WorkBase      string          `json:"work_base,omitempty"`
	CommittedBase string          `json:"committed_base,omitempty"`
	Changed       []store.Changed `json:"changed,omitempty"`
	BeganWith     []store.Changed `json:"began_with,omitempty"`
	Flags         []store.Flag    `json:"flags,omitempty"`

	// unreadable says that the survey has failed. Such an account is not cached.
	unreadable bool
}

func (a account) applyTo(r store.Session) store.Session {
	if a.Edited {
		ledger.ForgetPass(&r)
	}
	if r.State == store.Merged && (a.Edited || a.Surveyed && a.Head != r.MergedHead) {
		r.State = store.Finished
		if r.StopReason == "" { // its last turn never ended
			r.State = store.Crashed
		}
	}
	if a.Surveyed {
		r.Head = a.Head
		r.WorkBase = a.WorkBase
		r.CommittedBase = a.CommittedBase
		r.Changed = a.Changed
		r.BeganWith = a.BeganWith
		r.Flags = a.Flags
	}
	return r
}

// WithProgress returns the record of a running session, with its changes and flags
// up to its last checkpoint. It returns any other record as it is.
func (r *Reader) WithProgress(ctx context.Context, record store.Session) store.Session {
	if !record.State.Live() {
		return record
	}
	position, err := r.opener.Book.Store.PositionOfLast(&record, agent.Checkpoint{}.Type())
	if err != nil || position == 0 {
		return record
	}
	return r.cachedSurvey(ctx, record, digest(position, record.Head)).applyTo(record)
}

// Prepare takes, side by side, the stamps that reading these sessions will need. They are most of the work of a long list.
func (r *Reader) Prepare(ctx context.Context, records []store.Session) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var mu sync.Mutex
	for _, record := range records {
		if record.Removed || record.Location() != store.InWorktree || !claimsAllFiles(record) {
			continue
		}
		c := r.checkoutOf(ctx, record)
		if c == nil || ctx.Err() != nil {
			continue
		}
		group.Go(func() error {
			stamp := stampOf(r.opener.Book.Home.Worktree(record.ID), c.stampLimit)
			mu.Lock()
			defer mu.Unlock()
			r.stamps[record.ID] = stamp
			return nil
		})
	}
	_ = group.Wait() // none fails
}

// readEdits looks for what the user has changed in the worktree or on the branch of a session that has ended.
func (r *Reader) readEdits(ctx context.Context, record store.Session) account {
	// The stamp is taken first, so an edit during the survey leads to another survey.
	stamp, taken := r.stamps[record.ID]
	c := r.checkoutOf(ctx, record)
	if !taken && c != nil {
		stamp = stampOf(r.opener.Book.Home.Worktree(record.ID), c.stampLimit)
	}
	if stamp == "" {
		return r.survey(ctx, record)
	}
	branchTip := c.repo.Resolve("refs/heads/" + worktree.BranchName(record.ID))
	return r.cachedSurvey(ctx, record, digest(stamp, branchTip, record.Head, string(c.ignoreRules())))
}

func (r *Reader) cachedSurvey(ctx context.Context, record store.Session, key string) account {
	cache := r.cacheOf(record)
	if known := cache.Accounts[record.ID]; known.Key == key {
		return known.Value
	}
	found := r.survey(ctx, record)
	if !found.unreadable {
		cache.Accounts[record.ID] = finding[account]{key, found}
		cache.changed = true
	}
	return found
}

// survey reports no error: `berth show` does.
func (r *Reader) survey(ctx context.Context, record store.Session) (found account) {
	s, err := r.opener.Peek(ctx, record)
	if err != nil {
		return account{unreadable: true}
	}
	defer s.Close()
	if !record.State.Live() {
		found.Edited, err = s.Preview(ctx)
		// A commit on the branch may leave the files as they are, and still resolve a conflict.
		if err != nil || !found.Edited && s.Files.Head() == record.Head {
			return account{unreadable: err != nil}
		}
	}
	if s.Survey(ctx) != nil {
		return account{Edited: found.Edited, unreadable: true}
	}
	now := s.Record()
	return account{
		Surveyed: true, Edited: found.Edited, Head: now.Head, WorkBase: now.WorkBase, CommittedBase: now.CommittedBase,
		Changed: now.Changed, BeganWith: now.BeganWith, Flags: now.Flags,
	}
}
