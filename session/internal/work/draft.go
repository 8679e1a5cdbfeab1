package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/worktree"
)

// Origin says which files a new session starts with. The zero value is the checkout's HEAD.
type Origin struct {
	// From names a commit. Dirty adds the checkout's uncommitted changes to HEAD.
	From  string
	Dirty bool
	// Clean says that the user has chosen to do without those changes, and needs no advice on them.
	Clean bool
}

// Draft returns a new session in the user's folder, which is not stored yet. The caller begins a turn, or calls [Session.Abandon].
func (o *Opener) Draft(ctx context.Context, task string, origin Origin) (*Session, error) {
	return o.DraftAs(ctx, "", task, origin)
}

// DraftAs is [Opener.Draft] with an id from [ledger.NameAhead]. For the empty id, it chooses one.
func (o *Opener) DraftAs(ctx context.Context, id, task string, origin Origin) (*Session, error) {
	r := store.Session{ID: id, Created: time.Now().UTC(), Title: summary.Title(task), Repo: o.Dir, Checkout: o.Dir}
	repo, err := git.Find(ctx, o.Dir)
	switch {
	case errors.Is(err, git.ErrNoRepository):
		r.Private = true
	case err != nil:
		return nil, err
	default:
		r.Repo = repo.Common
		r.Checkout = cmp.Or(repo.Top, repo.Common)
		r.Dir = repo.Prefix
		err = o.followIfMoved(ctx, repo)
	}
	o.Locate(&r)
	s := &Session{Repo: repo, opener: o}
	if r.Private || err == nil {
		err = errors.Join(origin.check(r), checkFolder(r, repo))
	}
	if err == nil {
		err = s.claimID(ctx, r)
	}
	if err == nil {
		err = errors.Join(s.chooseDir(), s.readRepoSettings())
	}
	if err == nil {
		err = s.chooseBase(ctx, origin)
	}
	return s.finishDraft(ctx, err)
}

// DraftCopy returns a session that another machine has drafted. It calls prepare with the session's folder before it opens the files.
func (o *Opener) DraftCopy(ctx context.Context, r store.Session, prepare func(dir string) error) (*Session, error) {
	s := &Session{opener: o}
	err := s.claimID(ctx, r)
	if err == nil {
		err = prepare(s.Ledger.Dir())
	}
	return s.finishDraft(ctx, err)
}

// Locate notes in the record of a new session where its files are to live, as the settings say.
func (o *Opener) Locate(r *store.Session) {
	switch {
	case o.Settings.Worktree:
		r.SetLocation(store.InWorktree, "")
	case o.Settings.Backend.HostKey != "":
		r.SetLocation(store.OnSSHHost, o.Settings.Terminal.Cwd)
		r.Dir = ""
	default:
		r.SetLocation(store.InCheckout, "")
	}
}

func (o Origin) check(r store.Session) error {
	switch {
	case o != (Origin{}) && r.Private:
		return usage.Errorf("--from and --dirty need a git repository").Hint("run `git init`, or work in this folder with --set worktree=false")
	case o.From != "" && r.Location() != store.InWorktree:
		return usage.Errorf("with worktree: false a session works on the folder as it is").Hint("add --worktree, or drop --from")
	}
	return nil
}

// checkFolder refuses a folder that commands must not change in place.
func checkFolder(r store.Session, repo *git.Repo) error {
	userHome, _ := os.UserHomeDir()
	userHome, _ = filepath.EvalSymlinks(userHome)
	switch {
	case r.Location() != store.InCheckout:
	case !r.Private && repo.Top == "":
		return usage.Errorf("with worktree: false a session needs a checkout, and this repository is bare").Hint("add --worktree")
	case strings.HasPrefix(userHome+"/", strings.TrimSuffix(r.Checkout, "/")+"/"):
		return usage.Errorf("with worktree: false, commands could read and change all of %s, your keys included", r.Checkout).
			Hint("start in a project's folder")
	}
	return nil
}

// claimID gives the session a ledger, with an id that neither the store nor the repository knows.
// It also opens the repository. A private repository lies in a folder that is named after the id, and so comes last.
func (s *Session) claimID(ctx context.Context, r store.Session) (err error) {
	if s.Repo == nil && !r.Private {
		if s.Repo, err = s.opener.findRepo(ctx, r); err != nil {
			return err
		}
	}
	s.Ledger, err = s.opener.Book.Draft(r, func(id string) bool {
		return !r.Private && (s.Repo.HasBranch(worktree.BranchName(id)) || worktree.HasSession(s.Repo, id))
	})
	if err == nil && r.Private {
		s.Repo, err = s.opener.findRepo(ctx, s.Record())
	}
	return err
}

// finishDraft opens the files of a new session. After an error, earlier or its own, it abandons the session.
func (s *Session) finishDraft(ctx context.Context, err error) (*Session, error) {
	if err == nil {
		err = s.openFiles(ctx)
	}
	if err != nil {
		s.Abandon()
		return nil, err
	}
	return s, nil
}

// Abandon removes what a session that never started has left. The reason for giving up is the error to report, so it returns none.
func (s *Session) Abandon() {
	if s.Ledger != nil {
		s.Ledger.ReleaseNotices(false)
		_ = os.RemoveAll(s.Ledger.Dir())
		defer s.Ledger.Close()
	}
	_ = s.closeFiles()
}

// chooseDir applies terminal.cwd.
func (s *Session) chooseDir() error {
	cwd := path.Clean(s.opener.Settings.Terminal.Cwd)
	dir := s.Record().Dir
	switch rest, inWorkspace := strings.CutPrefix(cwd+"/", "/workspace/"); {
	case s.Record().Location() == store.OnSSHHost: // for which it names the project
	case cwd == ".":
	case inWorkspace:
		dir = strings.TrimSuffix(rest, "/")
	case path.IsAbs(cwd) || strings.HasPrefix(cwd, "~"):
		s.Ledger.Notify(fmt.Sprintf("terminal.cwd is %s, but commands run in the session's own copy of this folder's repository", cwd))
	case !filepath.IsLocal(cwd):
		return usage.Errorf("terminal.cwd: %s is outside the workspace", cwd).Hint("give a folder below the repository's top")
	default:
		dir = cwd
	}
	s.Ledger.Edit(func(r *store.Session) { r.Dir = dir })
	return nil
}

// readRepoSettings notes what a new session keeps of the repository's settings.
func (s *Session) readRepoSettings() error {
	if r := s.Record(); r.Private && r.Location() == store.InWorktree {
		s.Ledger.Notify("this folder is not in a git repository, so the session starts with an empty workspace; --set worktree=false works in the folder itself")
	}
	settings, err := s.RepoSettings()
	mask := s.opener.Book.Mask
	s.Ledger.Edit(func(r *store.Session) {
		r.Setup = AtTop(mask.Script(settings.Setup, false))
		r.Check = AtTop(mask.Script(settings.Verify, false))
		r.Image = settings.Image
	})
	return err
}

// RepoSettings returns the user's own .berth.yaml as it is now, and never the session's copy.
// It is empty for a session whose files have nothing to do with the user's folder.
func (s *Session) RepoSettings() (config.Repo, error) {
	r := s.Record()
	if r.Location() == store.OnSSHHost || r.Private && r.Location() == store.InWorktree {
		return config.Repo{}, nil
	}
	settings, err := config.LoadRepo(r.Checkout)
	return settings, usage.Wrap(err)
}

// AtTop returns a script that runs at the top of the workspace, and not where commands start.
func AtTop(script store.Script) store.Script {
	script.AtTop = len(script.Lines) > 0
	return script
}

func (o *Opener) originOf(origin Origin) worktree.Origin {
	settings := o.Settings
	return worktree.Origin{Ref: origin.From, Dirty: origin.Dirty, Secret: []string{settings.Home, settings.HermesRoot}, Sync: settings.WorktreeSync}
}

func (s *Session) chooseBase(ctx context.Context, origin Origin) error {
	var from worktree.Origin
	if s.Record().Location() == store.InWorktree {
		from = s.opener.originOf(origin)
	}
	base, err := worktree.FindBase(ctx, s.Repo, from, s.Ledger.Notify)
	if errors.Is(err, worktree.ErrUnknownRef) {
		return usage.Wrap(fmt.Errorf("--from: %w", err))
	}
	s.Ledger.Edit(func(r *store.Session) {
		r.FirstBase = base.Commit
		r.Base = base.Commit
		r.Head = base.Commit
		r.Snapshot = base.Snapshot
		r.BaseBranch = base.Branch
	})
	return err
}
