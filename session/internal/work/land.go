package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/worktree"
	"github.com/berth/berth/worktree/land"
)

// A Landing is a way to bring a session's work into the user's checkout.
type Landing int

// The ways of landing.
const (
	// Merge brings the session's commits onto the current branch.
	Merge Landing = iota
	// Squash makes one commit of them.
	Squash
	// Apply changes the files, and commits nothing.
	Apply
)

// Terms are what a merge must keep to. The zero value lands the work as it is.
type Terms struct {
	// Message, if set, is that of the commit in which the branch ends.
	Message string
	// Branch, if set, is from [Opener.CurrentBranch]. The work lands on no other branch.
	Branch string
	// Version, if set, is the tree that the work must have.
	Version string
	// Unflagged refuses work that has review flags.
	Unflagged bool
	// Check, if set, runs the session's check on a commit. Only a tree that has passed then lands.
	Check func(ctx context.Context, commit string) (agent.Verify, error)
}

// The errors for work that does not meet the [Terms]. Nothing was changed in the checkout.
var (
	ErrCheckFailed = errors.New("the check has failed")
	ErrFlagged     = errors.New("it has review flags")
)

// A CheckError says that a session's check has failed on a tree. It wraps [ErrCheckFailed].
type CheckError struct {
	// Subject names the files for the user.
	Subject string
	Tree    string
	Verdict agent.Verify
}

func (e *CheckError) Unwrap() error { return ErrCheckFailed }

func (e *CheckError) Error() string {
	return fmt.Sprintf("%v on %s: %s", ErrCheckFailed, e.Subject, e.Verdict.Failure())
}

// CurrentBranch returns the ref that the user's checkout is on. Outside a repository it returns nothing.
func (o *Opener) CurrentBranch(ctx context.Context) string {
	repo, err := git.Find(ctx, o.Dir)
	if err != nil {
		return ""
	}
	defer repo.Close()
	return repo.HeadRef(ctx)
}

// Land brings the session's work into the checkout at the user's folder, all or nothing, and without a check.
func (s *Session) Land(ctx context.Context, way Landing) (land.Result, error) {
	return s.LandOnTerms(ctx, way, Terms{})
}

// LandOnTerms is [Session.Land] for a merge that must keep to terms.
func (s *Session) LandOnTerms(ctx context.Context, way Landing, terms Terms) (landed land.Result, err error) {
	into, err := s.destination(ctx)
	if err != nil {
		return landed, err
	}
	defer into.Close()
	if err := s.CatchUp(ctx); err != nil {
		return landed, err
	}
	if err := s.requireVersion(ctx, terms.Version); err != nil {
		return landed, err
	}
	// The flags depend on the checkout's filters and hooks, which may have changed since the last turn.
	if err := s.takeAccount(ctx); err != nil || !s.Files.HasCommits() {
		return landed, err
	}
	if terms.Unflagged && len(s.Record().Flags) > 0 {
		return landed, hint.For(ErrFlagged).Hint("`berth show %s` lists them, and `berth merge %[1]s` merges the work as it is", s.ID())
	}
	if way == Apply {
		landed, err = s.Files.Landing().Apply(ctx, into)
	} else {
		landed, err = s.merge(ctx, into, way == Squash, terms)
	}
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		err = hint.For(err).Hint("%s", cureForConflict(conflict, s.Record()))
	} else if errors.Is(err, land.ErrSwitched) {
		err = hint.For(err).Hint("merge again, on the branch that is to get the work")
	}
	return landed, err
}

func (s *Session) merge(ctx context.Context, into *git.Repo, squash bool, terms Terms) (land.Result, error) {
	r := s.Record()
	options := land.MergeOptions{
		Squash: squash, Message: cmp.Or(terms.Message, s.squashedMessage(ctx)), Named: terms.Message != "",
		Branch: terms.Branch, Earlier: LastMerge(r),
	}
	passedTree := s.passedTree()
	verdicts := map[string]agent.Verify{}
	if terms.Check != nil && len(r.Check.Lines) > 0 {
		options.Checked = func(tree string) bool { return tree == passedTree || verdicts[tree].Passed }
	}
	// Only a branch that has moved during a check calls for another round.
	for {
		landed, err := s.Files.Landing().Merge(ctx, into, options)
		unchecked, needsCheck := errors.AsType[*land.UncheckedError](err)
		if !needsCheck {
			// On its own branch, which the user has checked out, the work has not landed anywhere.
			if err != nil || into.OnBranch(ctx, worktree.BranchName(r.ID)) {
				return landed, err
			}
			return landed, s.saveMerged(landed, passedTree, verdicts[landed.Tree])
		}
		verdict, err := terms.Check(ctx, unchecked.Merged.Commit)
		if err != nil {
			return land.Result{}, err
		}
		if !verdict.Passed {
			failed := &CheckError{Subject: "the merged files", Tree: unchecked.Merged.Tree, Verdict: verdict}
			return land.Result{}, errors.Join(failed, s.saveFailedMerge(unchecked.Into, verdict))
		}
		verdicts[unchecked.Merged.Tree] = verdict
	}
}

// passedTree returns the tree on which the session's check has passed, if that pass still holds.
func (s *Session) passedTree() string {
	r := s.Record()
	if !r.Passed() {
		return ""
	}
	head, _ := s.Repo.Objects.TreeOf(s.Files.Head()) // a tree that cannot be read has not passed
	return cmp.Or(r.PassedTree, head)
}

// saveFailedMerge stores that the work fails its check on a commit of the user's. The session's own pass stays.
func (s *Session) saveFailedMerge(into string, verdict agent.Verify) error {
	failed := store.FailedMerge{Head: s.Files.Head(), Into: into, Reason: s.opener.Book.Mask.Text(verdict.Failure())}
	return s.Ledger.Update(func(r *store.Session) { r.FailedMerge = failed })
}

// saveMerged stores a merge, with the verdict on the merged tree if that has been checked.
func (s *Session) saveMerged(landed land.Result, passedTree string, verdict agent.Verify) error {
	s.Ledger.Edit(func(r *store.Session) {
		if landed.Changed && landed.Tree != passedTree {
			ledger.ForgetPass(r)
		}
		r.State = store.Merged
		r.MergedHead = landed.Head
		r.MergedInto = landed.Into
		r.FailedMerge = store.FailedMerge{}
	})
	if !verdict.Passed {
		return s.Ledger.Save()
	}
	return s.SaveVerdict(landed.Tree, verdict)
}

// SaveVerdict stores the outcome of a check that has run between two turns, on a tree with the session's work.
func (s *Session) SaveVerdict(tree string, verdict agent.Verify) error {
	s.Ledger.Edit(func(r *store.Session) {
		if verdict.Passed {
			r.PassedTree = tree
		}
		switch reason := agent.StopReason(r.StopReason); {
		case reason != agent.Completed && reason != agent.VerifyFailed: // the last turn has ended for another cause than its check
		case verdict.Passed:
			r.StopReason = string(agent.Completed)
			r.StopDetail = ""
		default:
			r.StopReason = string(agent.VerifyFailed)
			r.StopDetail = verdict.Failure()
		}
	})
	verdict.Attempt = 1
	return s.Ledger.Save(verdict)
}

// LastMerge returns the commits of a session's latest merge, if it has had one.
func LastMerge(r store.Session) land.Landing {
	return land.Landing{Head: r.MergedHead, Into: r.MergedInto}
}

func cureForConflict(conflict *git.ConflictError, r store.Session) string {
	tip := cmp.Or(r.Branch, r.Head)
	switch {
	case conflict.Inseparable:
		return fmt.Sprintf("commit those files and try again, or have `berth apply %s` bring the work in uncommitted", r.ID)
	case conflict.Uncommitted:
		return "commit, stash or move those files, and try again"
	case conflict.Since != "":
		return fmt.Sprintf("the session began on %.12s, which this branch lacks. Merge that first, "+
			"or resolve the conflicts by hand with `git cherry-pick %.12[1]s..%s`", conflict.Since, tip)
	}
	return fmt.Sprintf("`berth update %s` has the model resolve them; with your own changes committed, `git merge %s` lets you do so by hand", r.ID, tip)
}

// destination returns the checkout at the user's folder, if the session's work can go there.
func (s *Session) destination(ctx context.Context) (*git.Repo, error) {
	r := s.Record()
	if err := cmp.Or(ledger.RequireCheckpoints(r), ledger.RequireOwnWork(r)); err != nil {
		return nil, err
	}
	switch {
	case r.Location() == store.InCheckout:
		return nil, usage.Errorf("the session %s worked in %s itself, so its changes are there already", r.ID, r.Checkout).
			Hint("`berth diff %s` shows them, and `berth undo %[1]s` takes them back", r.ID)
	case r.Private:
		return nil, usage.Errorf("the session %s began outside a git repository", r.ID).
			Hint("copy its files from %s", cmp.Or(r.Worktree, "its worktree, once it has any"))
	}
	into, err := git.Find(ctx, s.opener.Dir)
	if err != nil && !errors.Is(err, git.ErrNoRepository) {
		return nil, err
	}
	if err != nil || into.Common != r.Repo || into.Top == "" || s.opener.isWorktree(into.Top) {
		return nil, usage.Errorf("this is not your checkout of the repository of the session %s", r.ID).
			Hint("run the command there, or add -C %s", r.Checkout)
	}
	return into, nil
}

// isWorktree reports whether dir is a session's worktree.
func (o *Opener) isWorktree(dir string) bool {
	worktrees, err := filepath.EvalSymlinks(o.Book.Home.Worktree(""))
	return err == nil && filepath.Dir(dir) == worktrees
}
