package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// Start says how a turn begins. The zero value starts a new session from HEAD.
type Start struct {
	// Resume is the id of a session to go on with.
	Resume string
	// From is a commit to start from. Dirty adds the checkout's uncommitted changes to HEAD.
	From  string
	Dirty bool
	// Fork is the id of a session whose latest files, sandbox and check a new one starts with.
	Fork string
	// Aside, with Fork, keeps the new session from becoming "last", as for a task that a chat starts beside itself.
	Aside bool
	// Setup runs once in each new sandbox, in place of .berth.yaml's.
	Setup []string
	// Verify checks the work, in place of .berth.yaml's.
	Verify []string
	// Attempts, if there are several, work on the task side by side. The first to pass its check is returned.
	Attempts int
	// Toolsets are offered to the model, in place of those in the settings.
	Toolsets []string
	// Publish puts ports of the sandbox on the host's loopback for this turn. Each is PORT or HOST:SANDBOX.
	Publish []string
	// Attended says that a person sees the notices. Only then may a session go
	// on unconfined without the settings saying so.
	Attended bool
	// Background has the toolsets be those of platform_toolsets.background.
	Background bool
	// Started, if set, is called once the session is stored as running.
	Started func(Info)

	// Driven makes a [Chat] for another agent, which makes the calls itself. Title says what for.
	Driven bool
	Title  string

	// chat is set for the turn of a [Chat].
	chat bool
	// order is set for a child.
	order *order
	// lead is set for a session that only starts others. It is called before that is stored.
	lead func(*turn) error
}

func (s Start) check(inPlace, private bool) error {
	switch picked := s.From != "" || s.Dirty; {
	case s.From != "" && s.Dirty:
		return usage("--from and --dirty cannot go together, since uncommitted changes belong to HEAD\nhint: drop one of them")
	case s.Fork != "" && (picked || s.Resume != ""):
		return usage("--fork starts a new session from another's files\nhint: drop --from, --dirty and --resume")
	case picked && s.Resume != "":
		return usage("a session that is resumed already has its base\nhint: drop --from and --dirty")
	case picked && private:
		return usage("--from and --dirty need a git repository\nhint: run `git init`, or work in this folder with --set worktree=false")
	case s.From != "" && inPlace:
		return usage("with worktree: false a session works on the folder as it is\nhint: add --worktree, or drop --from")
	}
	if slices.ContainsFunc(s.Verify, func(line string) bool { return strings.TrimSpace(line) == "" }) {
		return usage("--verify is empty, and would pass anything\nhint: give it a command, or leave it out")
	}
	return s.checkAttempts(inPlace)
}

// draft returns a new session that is not stored yet, with its base.
func (c *Client) draft(ctx context.Context, text string, start Start) (_ *session, err error) {
	s := &session{client: c, record: store.Session{
		Created: time.Now().UTC(), Title: title(text), Repo: c.dir, Checkout: c.dir, InPlace: !c.config.Worktree,
	}}
	defer func() {
		if err != nil {
			s.abandon()
		}
	}()
	r := &s.record
	if r.InPlace && c.config.Terminal.Backend == "ssh" {
		r.Project = c.config.Terminal.Cwd
	}
	switch s.repo, err = worktree.Find(ctx, c.dir); {
	case errors.Is(err, worktree.ErrNoRepository):
		r.Private = true
	case err != nil:
		return nil, err
	default:
		r.Repo, r.Checkout, r.Dir = s.repo.Common, cmp.Or(s.repo.Top, s.repo.Common), s.repo.Prefix
		if err := c.followIfMoved(ctx, s.repo); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(start.check(r.InPlace, r.Private), s.checkFolder()); err != nil {
		return nil, err
	}
	if err := s.claimName(); err != nil {
		return nil, err
	}
	if r.Private {
		if s.repo, err = s.findRepo(ctx); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(s.chooseDir(), s.readRepoSettings()); err != nil {
		return nil, err
	}
	return s, s.chooseBase(ctx, start)
}

// abandon removes what a session that never started has left.
func (s *session) abandon() {
	s.client.releaseNotices(s.id, false)
	if s.lock != nil {
		_ = os.RemoveAll(s.dir()) // the reason for giving up is the error to report
	}
	_ = s.close()
}

func (s *session) checkFolder() error {
	r := s.record
	home, _ := os.UserHomeDir()
	home, _ = filepath.EvalSymlinks(home)
	switch {
	case !r.InPlace || r.Project != "":
	case !r.Private && s.repo.Top == "":
		return usage("with worktree: false a session needs a checkout, and this repository is bare\nhint: add --worktree")
	case strings.HasPrefix(home+"/", strings.TrimSuffix(r.Checkout, "/")+"/"):
		return usage("with worktree: false, commands could read and change all of %s, your keys included\nhint: start in a project's folder", r.Checkout)
	}
	return nil
}

// claimName takes an id that neither the store nor the repository knows.
func (s *session) claimName() error {
	if err := os.MkdirAll(s.client.sessionDir(""), 0o700); err != nil {
		return err
	}
	for attempt := 0; ; attempt++ {
		id := newName(attempt)
		known, err := s.client.store.WithPrefix(id, 1)
		if err != nil {
			return err
		}
		if len(known) > 0 && known[0].ID == id || s.repo != nil && s.repo.Knows(id) {
			continue
		}
		if err := os.Mkdir(s.client.sessionDir(id), 0o700); errors.Is(err, os.ErrExist) {
			continue
		} else if err != nil {
			return err
		}
		s.id, s.record.ID = id, id
		s.client.early.hold(id)
		s.lock, err = lock(s.dir(), time.Second)
		return err
	}
}

// chooseDir applies terminal.cwd.
func (s *session) chooseDir() error {
	cwd := path.Clean(s.client.config.Terminal.Cwd)
	switch rest, inWorkspace := strings.CutPrefix(cwd+"/", "/workspace/"); {
	case s.record.Project != "":
		s.record.Dir = ""
	case cwd == ".":
	case inWorkspace:
		s.record.Dir = strings.TrimSuffix(rest, "/")
	case path.IsAbs(cwd) || strings.HasPrefix(cwd, "~"):
		s.notify(fmt.Sprintf("terminal.cwd is %s, but commands run in the session's own copy of this folder's repository", cwd))
	case !filepath.IsLocal(cwd):
		return usage("terminal.cwd: %s is outside the workspace\nhint: give a folder below the repository's top", cwd)
	default:
		s.record.Dir = cwd
	}
	return nil
}

// readRepoSettings reads the user's own .berth.yaml, which the agent cannot change.
func (s *session) readRepoSettings() error {
	if s.record.Project != "" { // which may have nothing to do with this folder
		return nil
	}
	if s.record.Private && !s.record.InPlace {
		s.notify("this folder is not in a git repository, so the session starts with an empty workspace; --set worktree=false works in the folder itself")
		return nil
	}
	settings, err := config.LoadRepo(s.record.Checkout)
	if err != nil {
		return &UsageError{err}
	}
	r, mask := &s.record, s.client.mask
	r.Setup, r.Check, r.Image = atTop(mask.script(settings.Setup, false)), atTop(mask.script(settings.Verify, false)), settings.Image
	return nil
}

func (s *session) chooseBase(ctx context.Context, start Start) error {
	settings := s.client.config
	origin := worktree.Origin{Ref: start.From, Dirty: start.Dirty, Secret: []string{settings.Home, settings.HermesHome}, Sync: settings.WorktreeSync}
	if s.record.InPlace {
		origin = worktree.Origin{}
	}
	base, err := s.repo.Base(ctx, origin, s.notify)
	if errors.Is(err, worktree.ErrUnknownRef) {
		return &UsageError{fmt.Errorf("--from: %w", err)}
	}
	if err != nil {
		return err
	}
	s.record.Base, s.record.Head = base.Commit, base.Commit
	s.record.Snapshot, s.record.BaseBranch = base.Snapshot, base.Branch
	return s.openFiles(ctx)
}
