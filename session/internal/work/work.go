// Package work joins a session's ledger to its files in git. It makes, takes and finds
// sessions, puts their work on the branch, and keeps the account of what they have changed.
package work

import (
	"context"
	"errors"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/worktree"
)

// An Opener opens sessions. Its methods may be called at the same time.
type Opener struct {
	Book     *ledger.Book
	Settings *config.Config
	// Dir is the user's folder. New sessions begin there, and a repository that has moved is looked for there.
	Dir string
	// Fetch, if set, brings sessions that run on other machines up to date, and reports whether there were any. Without records, it is for all sessions.
	Fetch func(ctx context.Context, records ...store.Session) bool
	// HidesWorktrees is for a home in which nobody looks at worktrees.
	HidesWorktrees bool

	// found has the repositories that sessions have been opened in, by git directory and checkout. It is nil unless the opener is from ForMany.
	found map[[2]string]*git.Repo
}

// ForMany returns an opener for one goroutine's pass over many sessions, which then share their repository's git process.
func (o *Opener) ForMany() (_ *Opener, done func()) {
	many := &Opener{Book: o.Book, Settings: o.Settings, Dir: o.Dir, found: map[[2]string]*git.Repo{}}
	return many, func() {
		for _, repo := range many.found {
			repo.Close()
		}
	}
}

// A Session is a session with its repository open. Its files serve one goroutine at a time.
type Session struct {
	Ledger *ledger.Ledger
	Repo   *git.Repo
	Files  *worktree.Worktree

	opener *Opener
	// hidden puts off the worktree of a child, whose work may be merged without one.
	hidden     bool
	showsEdits bool
}

// Take returns a session for this process alone, after asking an idle chat to let go of it.
func (o *Opener) Take(ctx context.Context, record store.Session) (*Session, error) {
	record, err := o.Book.Evict(ctx, record)
	if err != nil {
		return nil, err
	}
	s, err := o.TryTake(ctx, record)
	if errors.Is(err, ledger.ErrBusy) {
		return nil, o.Book.InUse(record.ID)
	}
	return s, err
}

// TryTake returns a session for this process alone, or [ledger.ErrBusy].
func (o *Opener) TryTake(ctx context.Context, record store.Session) (*Session, error) {
	return o.load(ctx, record, o.Book.Take)
}

// TakeReplica returns a session that another machine drives, for writing its news.
func (o *Opener) TakeReplica(ctx context.Context, record store.Session) (*Session, error) {
	return o.load(ctx, record, o.Book.TakeReplica)
}

// Peek returns a session that another process may have, for reading.
func (o *Opener) Peek(ctx context.Context, record store.Session) (*Session, error) {
	return o.load(ctx, record, o.Book.Peek)
}

func (o *Opener) load(ctx context.Context, record store.Session, openLedger func(store.Session) (*ledger.Ledger, error)) (*Session, error) {
	l, err := openLedger(record)
	if err != nil {
		return nil, err
	}
	s := &Session{Ledger: l, opener: o}
	err = s.open(ctx)
	if errors.Is(err, ErrRepoGone) || err == nil && s.refsLost() {
		err = s.reopen(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// ID returns the session's id.
func (s *Session) ID() string { return s.Ledger.ID() }

// Record returns a copy of the session's record.
func (s *Session) Record() store.Session { return s.Ledger.Record() }

func (s *Session) open(ctx context.Context) (err error) {
	if s.Repo, err = s.opener.findRepo(ctx, s.Record()); err != nil {
		return err
	}
	return s.openFiles(ctx)
}

func (o *Opener) findRepo(ctx context.Context, r store.Session) (*git.Repo, error) {
	if r.Private {
		return git.Private(ctx, o.Book.Home.PrivateRepo(r))
	}
	key := [2]string{r.Repo, r.Checkout}
	if repo := o.found[key]; repo != nil {
		return repo.Borrow(), nil
	}
	// The checkout may have been a linked worktree that is no longer there.
	repo := git.FindAmong(ctx, []string{r.Checkout, o.Dir, r.Repo}, func(repo *git.Repo) bool { return repo.Common == r.Repo })
	if repo == nil {
		return nil, o.repoGone(r)
	}
	if o.found == nil {
		return repo, nil
	}
	o.found[key] = repo
	return repo.Borrow(), nil
}

func (s *Session) openFiles(ctx context.Context) (err error) {
	o, r := s.opener, s.Record()
	if o.changesCheckout(r) { // whose commands can rewrite the scripts that filters and merge drivers name
		s.Repo.DisableDrivers()
	}
	if _, err := s.loadIncluded(); err != nil {
		return err
	}
	options := worktree.Options{
		ID: r.ID, Dir: o.Book.Home.Files(r), StateDir: s.Ledger.Dir(), Base: BaseOf(r),
		InPlace: r.Location() != store.InWorktree, Hidden: s.hidden || o.HidesWorktrees, Branchless: r.Role == store.Resolver, Secret: o.Settings.PrivatePaths(),
		IsSnapshot: o.isSnapshot, Save: s.saveCheckpoint, Notify: s.Ledger.Notify, Secrets: o.Book.Mask,
	}
	if checkpoints := s.Ledger.Checkpoints(); len(checkpoints) > r.StartsAt {
		options.First = checkpoints[r.StartsAt].Commit
		options.Last = checkpoints[len(checkpoints)-1].Commit
	}
	s.Files, err = worktree.Open(s.Repo, options)
	switch {
	case errors.Is(err, worktree.ErrCheckpointsLost) && worktree.HasSession(s.Repo, r.ID):
		return s.replaceCheckpoints(ctx)
	case errors.Is(err, worktree.ErrCheckpointsLost):
	case !errors.Is(err, git.ErrMissing):
		return err
	case worktree.HasSession(s.Repo, r.ID):
		return hint.Errorf("cannot open the session %s: %w: %w", r.ID, ErrDamaged, err).
			Hint("`git fsck` names what is missing; the session's files are in %s", options.Dir)
	}
	return o.repoGone(r)
}

// changesCheckout reports whether a session, or one above it, works in the user's own folder.
func (o *Opener) changesCheckout(record store.Session) bool {
	for record.Location() == store.InWorktree && record.Parent != "" {
		parent, err := o.Book.Lookup(record.Parent)
		if err != nil {
			return false
		}
		record = parent
	}
	return record.Location() != store.InWorktree
}

// BaseOf returns the commit that a session began on.
func BaseOf(r store.Session) worktree.Base {
	return worktree.Base{Commit: r.Base, Snapshot: r.Snapshot, Branch: r.BaseBranch}
}

// ShowEdits has each later checkpoint of work announced with its patch.
func (s *Session) ShowEdits() { s.showsEdits = true }

func (s *Session) saveCheckpoint(c worktree.Checkpoint) error {
	earlier := s.Ledger.Checkpoints()
	if err := s.Ledger.AddCheckpoint(c); err != nil {
		return err
	}
	if s.showsEdits && len(earlier) > 0 && (c.Reason == worktree.Work || c.Reason == worktree.Child) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		patch := &capture.Head{Limit: 256 << 10}
		// As much of the patch as there is by then is shown.
		_ = s.Repo.Diff(ctx, patch, "--unified=2", earlier[len(earlier)-1].Commit, c.Commit)
		s.Ledger.Show(agent.Edits(patch.Data))
	}
	return nil
}

// Close lets go of the session.
func (s *Session) Close() error { return errors.Join(s.closeFiles(), s.Ledger.Close()) }

func (s *Session) closeFiles() (err error) {
	if s.Files != nil {
		err = s.Files.Close()
	}
	s.Repo.Close()
	return err
}
