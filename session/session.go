package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// session is a stored session, with its repository open.
type session struct {
	client *Client
	id     string
	lock   *os.File // nil for a look at a session that another process has
	repo   *worktree.Repo
	files  *worktree.Worktree
	// hidden puts off the worktree of a child. quiet keeps the events of a checker to itself.
	hidden, quiet bool
	// showsEdits has each checkpoint of work announced with its patch.
	showsEdits bool
	// exact is the checkpoint of its parent's that a new subagent starts with.
	exact string

	// mu guards the rest, which the loop and the sandbox's start both change.
	mu          sync.Mutex
	record      store.Session
	checkpoints []agent.Checkpoint
	// held is a tool's result that waits to be stored with its checkpoint.
	held []agent.Event
	// clock is when the record's Seconds were last brought up to date, while a model works.
	clock time.Time
}

func (c *Client) sessionDir(id string) string  { return c.path("sessions", id) }
func (c *Client) worktreeDir(id string) string { return c.path("worktrees", id) }

func (c *Client) privateRepo(r store.Session) string {
	return c.path("sessions", cmp.Or(r.Lender, r.ID), "repo.git")
}

// ownsRepo reports whether a session's work is in a repository of its own.
func ownsRepo(r store.Session) bool { return r.Private && r.Lender == "" }

// folderOf returns where a session's files are on this machine.
func (c *Client) folderOf(r store.Session) string {
	if r.InPlace {
		return r.Checkout
	}
	return c.worktreeDir(r.ID)
}

func (s *session) dir() string { return s.client.sessionDir(s.id) }

// take returns a session for this process alone.
func (c *Client) take(ctx context.Context, id string) (*session, error) {
	record, err := c.find(ctx, id)
	if err == nil {
		record, err = c.evict(ctx, record)
	}
	if err != nil {
		return nil, err
	}
	s, err := c.takeRecord(ctx, record)
	if errors.Is(err, errBusy) {
		return nil, c.inUse(record.ID)
	}
	return s, err
}

func (c *Client) takeRecord(ctx context.Context, record store.Session) (*session, error) {
	// A command such as diff has a session for a moment only.
	patience := 5 * time.Second
	if State(record.State) == Running || record.Kept {
		patience = 200 * time.Millisecond
	}
	if err := requireFiles(record); err != nil {
		return nil, err
	}
	held, err := lock(c.sessionDir(record.ID), patience)
	if err != nil {
		return nil, err
	}
	s := &session{client: c, id: record.ID, lock: held}
	if s.record, err = c.lookup(ctx, record.ID); err == nil {
		err = s.load(ctx)
	}
	if err == nil && State(s.record.State) == Running { // nobody waits for what it asked before the crash
		err = c.store.Dequeue(&s.record)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	if State(s.record.State) == Running {
		s.record.State = string(Crashed)
	}
	s.record.Kept = false
	return s, nil
}

// peek returns a session that another process may have, for reading.
func (c *Client) peek(ctx context.Context, record store.Session) (*session, error) {
	s := &session{client: c, id: record.ID, record: record}
	if err := s.load(ctx); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func requireFiles(record store.Session) error {
	if !record.Removed {
		return nil
	}
	hint := "start a new one with `berth run TASK`"
	if len(record.Changed) > 0 && !record.InPlace {
		hint = fmt.Sprintf("`berth run --from %.12s TASK` goes on from its work, until git has pruned that", record.Head)
	}
	return usage("the session %s was %s, and its files are gone\nhint: %s", record.ID, record.State, hint)
}

// requireCheckpoints refuses a session whose files Berth has never seen.
func requireCheckpoints(record store.Session) error {
	if record.Project == "" {
		return nil
	}
	return usage("the session %s worked in %s on an SSH host, with worktree: false, so it has no checkpoints and no branch"+
		"\nhint: its changes are in that folder; `berth exec -r %[1]s -- git diff` shows them", record.ID, record.Project)
}

func (s *session) load(ctx context.Context) (err error) {
	if err := requireFiles(s.record); err != nil {
		return err
	}
	if s.checkpoints, err = s.client.checkpoints(&s.record); err != nil {
		return err
	}
	if err = s.open(ctx); errors.Is(err, errRepoGone) {
		return s.reopen(ctx)
	}
	return err
}

func (s *session) open(ctx context.Context) (err error) {
	if s.repo, err = s.findRepo(ctx); err != nil {
		return err
	}
	return s.openFiles(ctx)
}

func (c *Client) checkpoints(record *store.Session) (checkpoints []agent.Checkpoint, err error) {
	checkpoints, _, err = store.Events[agent.Checkpoint](c.store, record, agent.Checkpoint{}.Type(), 0, -1)
	return checkpoints, err
}

func (s *session) findRepo(ctx context.Context) (*worktree.Repo, error) {
	if s.record.Private {
		return worktree.Private(ctx, s.client.privateRepo(s.record))
	}
	// The checkout may have been a linked worktree that is no longer there.
	for _, dir := range []string{s.record.Checkout, s.client.dir, s.record.Repo} {
		if repo, err := worktree.Find(ctx, dir); err == nil && repo.Common == s.record.Repo {
			return repo, nil
		}
	}
	return nil, s.repoGone()
}

func (s *session) openFiles(ctx context.Context) (err error) {
	if s.client.changesCheckout(ctx, s.record) {
		s.repo.DisableDrivers()
	}
	if _, err := s.loadIncluded(); err != nil {
		return err
	}
	options := worktree.Options{
		ID: s.id, Dir: s.client.folderOf(s.record), InPlace: s.record.InPlace, Hidden: s.hidden, Exact: s.exact, Secret: s.client.secrets(), StateDir: s.dir(),
		Base: baseOf(s.record),
		Save: s.saveCheckpoint, Notify: s.notify,
	}
	if n := len(s.checkpoints); n > s.record.StartsAt {
		options.First, options.Last = s.checkpoints[s.record.StartsAt].Commit, s.checkpoints[n-1].Commit
	}
	s.files, err = worktree.Open(ctx, s.repo, options)
	if errors.Is(err, worktree.ErrMissing) {
		if s.repo.HasCheckpoints(s.id) {
			return fmt.Errorf("cannot open the session %s: %w: %w\nhint: `git fsck` names what is missing; the session's files are in %s", s.id, errDamaged, err, options.Dir)
		}
		return s.repoGone()
	}
	return err
}

func (s *session) close() error {
	err := s.closeFiles()
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return err
}

func (s *session) closeFiles() (err error) {
	if s.files != nil {
		err = s.files.Close()
	}
	if s.repo != nil {
		s.repo.Close()
	}
	return err
}

// snapshot returns the session's state, for use while its sandbox is starting.
func (s *session) snapshot() store.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}

func (s *session) notify(text string) { s.client.notify(s.id, agent.Notice(text)) }

// publish puts the last checkpoint on the branch, and notes how the session stands.
func (s *session) publish(ctx context.Context, task, answer string) error {
	err := s.files.Publish(ctx, commitMessage(s.id, task, answer))
	s.record.Unpublished = err != nil
	return errors.Join(err, s.survey(ctx))
}

func (s *session) survey(ctx context.Context) error {
	r := &s.record
	r.Head, r.Branch, r.Worktree = s.files.Head(), s.files.Branch(ctx), s.files.Path()
	if r.Private {
		r.Branch = "" // of no repository that the user has
	}
	if State(r.State) == Merged && r.Head != r.MergedHead {
		if r.State = string(Finished); r.StopReason == "" { // its last turn never ended
			r.State = string(Crashed)
		}
	}
	return s.takeAccount(ctx)
}

var errUncommitted = errors.New("cannot commit the session's last checkpoint")

// catchUp brings the branch up to date with the user's edits, and with the
// last checkpoint of a turn that crashed or could not publish it.
func (s *session) catchUp(ctx context.Context) error {
	if r := &s.record; !r.InPlace && r.Head != r.Base && s.files.Head() == r.Base { // the repository has lost the session's refs
		if err := s.files.Repin(ctx, r.Head); err != nil {
			return err
		}
		r.Unpublished = true
	}
	if State(s.record.State) == Crashed || s.record.Unpublished {
		switch err := s.publish(ctx, s.record.Title, "The session was cut short."); {
		case err == nil:
		case s.files.Committed(): // which is all that diff and merge need
			s.notify(err.Error())
		default:
			return fmt.Errorf("%w: %w", errUncommitted, err)
		}
	}
	before, head := len(s.checkpoints), s.files.Head()
	if err := s.files.CatchUp(ctx); err != nil {
		return err
	}
	if len(s.checkpoints) > before || s.files.Head() != head {
		if err := s.publish(ctx, "Keep changes made by hand", ""); err != nil {
			return err
		}
	}
	s.record.Head = s.files.Head()
	return s.save()
}
