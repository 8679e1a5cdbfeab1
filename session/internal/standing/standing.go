// Package standing finds out what a session's record cannot say: what a running session has changed so far,
// whether the user has edited the work since its last turn, and how the work stands to the user's current branch.
//
// It takes no session's lock, leaves the checkout and the repository as they are, and runs no hook or merge
// driver. Each finding is cached with a key of all that it depends on, so a second look starts no process for it.
package standing

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/work"
)

// A Reader serves one goroutine's pass over some sessions. It reads each repository's current branch once.
type Reader struct {
	opener    *work.Opener
	closeMany func()
	// checkouts are by git directory and folder, and caches by git directory.
	checkouts map[[2]string]*checkout
	caches    map[string]*cache
	// stamps has those that Prepare has taken, by session.
	stamps map[string]string
}

// NewReader returns a reader that has opened nothing yet. The caller closes it.
func NewReader(opener *work.Opener) *Reader {
	many, closeMany := opener.ForMany()
	return &Reader{
		opener: many, closeMany: closeMany,
		checkouts: map[[2]string]*checkout{}, caches: map[string]*cache{}, stamps: map[string]string{},
	}
}

// Close stores the new findings, and ends the reader's git processes.
func (r *Reader) Close() {
	for _, c := range r.caches {
		c.save(r.opener.Book.Home)
	}
	for _, c := range r.checkouts {
		if c != nil {
			c.repo.Close()
		}
	}
	r.closeMany()
}

// A Standing is how a session stands now.
type Standing struct {
	// Record has lost its pass if the user has edited the work since the check, and its failed merge if that no longer counts.
	Record store.Session
	// Unreadable says that the files are out of reach, so that nothing shows whether a pass still holds.
	Unreadable bool
	Comparison
}

// Read returns how a session stands. Whatever cannot be found out is left as the record has it.
func (r *Reader) Read(ctx context.Context, record store.Session) Standing {
	s := Standing{Record: record}
	if record.Removed || record.Location() != store.InWorktree {
		return s
	}
	// A look at the files is costly, so it is taken only where an edit could change the status.
	var files account
	looked := claimsAllFiles(record)
	if looked {
		files = r.readEdits(ctx, record)
	}
	s = r.standingWith(ctx, record, files)
	if !looked && (s.Landed || len(s.Conflicts) > 0) {
		s = r.standingWith(ctx, record, r.readEdits(ctx, record))
	}
	return s
}

// claimsAllFiles reports whether a record says that its files have passed the check, have failed it in a merge, are merged, or hold no work.
func claimsAllFiles(record store.Session) bool {
	if record.State != store.Finished && record.State != store.Merged {
		return false
	}
	if len(record.Changed) == 0 {
		return record.Branch != "" || record.Worktree != "" // or else there is nothing to edit
	}
	return record.State == store.Merged || record.Passed() || record.MergeHasFailed()
}

// standingWith returns how a session stands, given what is known of its files.
func (r *Reader) standingWith(ctx context.Context, record store.Session, files account) Standing {
	record = files.applyTo(record)
	s := Standing{Record: record, Unreadable: files.unreadable}
	hasNoWork := len(record.Changed) == 0 && !record.State.Live()
	if record.State == store.Merged || hasNoWork {
		return s
	}
	if c := r.checkoutOf(ctx, record); c != nil && c.tip != "" {
		s.Comparison = r.compare(ctx, c, record)
		s.Landed = s.Landed && c.onUsersBranch() && !files.Edited && !files.unreadable // an edit is work that the branch lacks
	}
	// A branch that has only gained commits still has what the work has failed with.
	if files.Edited || s.LacksFailure {
		s.Record.FailedMerge = store.FailedMerge{}
	}
	return s
}

// A checkout is where a session's work would be merged.
type checkout struct {
	repo *git.Repo
	// tip is the commit of its HEAD, or empty on a branch without commits.
	tip           string
	onUsersBranch func() bool
	ignoreRules   func() []byte
	stampLimit    int
	// behind has the number of commits that the tip has beyond a base, by the base.
	behind map[string]int
}

// checkoutOf returns the user's folder if that is a checkout of the session's repository, and else the
// checkout in which the session began. It returns nil if there is neither.
func (r *Reader) checkoutOf(ctx context.Context, record store.Session) *checkout {
	key := [2]string{record.Repo, record.Checkout}
	if c, known := r.checkouts[key]; known || record.Private {
		return c
	}
	worktrees, _ := filepath.EvalSymlinks(r.opener.Book.Home.Worktree("")) // there may be none yet
	repo := git.FindAmong(ctx, []string{r.opener.Dir, record.Checkout, record.Repo}, func(repo *git.Repo) bool {
		return repo.Common == record.Repo && filepath.Dir(repo.Top) != worktrees
	})
	r.checkouts[key] = nil
	if repo != nil {
		r.checkouts[key] = &checkout{
			repo: repo, tip: repo.Resolve("HEAD"), behind: map[string]int{},
			onUsersBranch: sync.OnceValue(func() bool { return isOnUsersBranch(ctx, repo) }),
			ignoreRules:   sync.OnceValue(repo.IgnoreRules),
			stampLimit:    stampLimit(repo.GitDir),
		}
	}
	return r.checkouts[key]
}
