package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/children"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/work"
)

// UpdateOptions say how [Client.Update] goes on after the rebase.
type UpdateOptions struct {
	// NoVerify runs no check.
	NoVerify bool
	// Attended is as in [Start].
	Attended bool
}

// Updated is a session after [Client.Update].
type Updated struct {
	Info
	// Changed is false if the session was on the branch's tip already.
	Changed bool `json:"changed"`
	// Commits counts the user's commits that the session has been given.
	Commits int `json:"new_commits"`
	// Resolved are the paths whose conflicts the model has resolved.
	Resolved []string `json:"resolved"`
}

// Update puts a session's work on the tip of the current branch, and runs its check again. It only reads the checkout.
//
// The model resolves any conflict in a sandbox. If it cannot, the error wraps [ErrConflict], and the session is as it was.
// A failed check goes to the model too, if one is set up. If the check still fails, the error wraps [ErrCheckFailed].
// The result describes the session also beside an error, unless the rebase itself has failed.
func (c *Client) Update(ctx context.Context, id string, options UpdateOptions) (updated Updated, err error) {
	defer c.leave(&err)
	updated, err = updater{UpdateOptions: options, client: c}.run(ctx, id)
	return updated, c.book.Mask.Error(err)
}

// An updater brings one session onto the current branch.
type updater struct {
	UpdateOptions
	client *Client
	// known, if set, is a failure of the session's check. Its tree is not checked again.
	known *work.CheckError
}

func (u updater) run(ctx context.Context, id string) (Updated, error) {
	s, err := u.client.take(ctx, id)
	if err != nil {
		return Updated{}, err
	}
	updated, err := u.rebase(ctx, s)
	if err != nil {
		return Updated{}, errors.Join(err, s.Close())
	}
	failed, err := u.check(ctx, s)
	updated.Info = u.client.describeTree(s.Record())
	checkpoints := s.Ledger.Checkpoints()
	if err = errors.Join(err, s.Close()); err != nil || failed == nil {
		return updated, err
	}
	updated.Info, err = u.mend(ctx, updated.Info, failed, checkpoints[len(checkpoints)-1].Number)
	return updated, err
}

func (u updater) rebase(ctx context.Context, s *work.Session) (Updated, error) {
	if err := ledger.RequireOwnWork(s.Record()); err != nil {
		return Updated{}, err
	}
	if err := box.Salvage(ctx, u.client.planner, s); err != nil { // a crash may have left work that only the sandbox has
		return Updated{}, err
	}
	rebased, err := s.Update(ctx, func(conflict *git.Conflict) (string, error) {
		tree, err := u.resolve(ctx, s, conflict)
		if err == nil || ctx.Err() != nil {
			return tree, ctx.Err()
		}
		// Flattened, a missing model does not count as a mistake in the request.
		err = fmt.Errorf("the session's changes %w with yours in %s, and nothing was changed: %w", ErrConflict, children.NamePaths(conflict.Paths()), hint.Flatten(err))
		s.Ledger.Note("not updated, since " + hint.Cause(err))
		return "", err
	})
	return Updated{Changed: rebased.Moved, Commits: rebased.Commits, Resolved: describeEach(rebased.Resolved, u.client.Mask)}, err
}

// resolve has the session's model resolve a conflict.
func (u updater) resolve(ctx context.Context, s *work.Session, conflict *git.Conflict) (tree string, err error) {
	c, r := u.client, s.Record()
	chosen, err := c.chooseAgent(ctx, r.ID)
	if err != nil {
		return "", err
	}
	task := r.Title
	messages, _ := ledger.Events[agent.Message](c.book, r) // the title is the task's beginning
	if first := slices.IndexFunc(messages, func(m agent.Message) bool { return m.Role == model.User }); first >= 0 {
		task = messages[first].Text
	}
	brief := children.Brief{
		Ours: "the user's branch, which has moved on", Theirs: "work that began on an older commit of that branch",
		Background: fmt.Sprintf("That work is done. Its task was:\n%.4000s\n\nIt ended with this answer:\n%.2000s", task, cmp.Or(r.Answer, "(none)")),
		// The session would count as empty, and a queue would call it merged, although its work is lost.
		NeedsTheirs: true,
		NewBase:     conflict.Ours.Commit,
	}
	err = restingSession{c, s, u.Attended}.withChildren(ctx, func(env *drive.Env) (err error) {
		tree, err = chosen.Resolve(ctx, env, conflict, brief, drive.ChildSpec{})
		return err
	})
	return tree, err
}

// check runs the session's check on its head, unless that has passed or holds no work. It stores the verdict, and returns a failure.
func (u updater) check(ctx context.Context, s *work.Session) (*work.CheckError, error) {
	r := s.Record()
	if u.NoVerify || len(r.Check.Lines) == 0 || len(r.Changed) == 0 {
		return nil, nil
	}
	head, err := s.Repo.Objects.Revision(s.Files.Head())
	if err != nil {
		return nil, err
	}
	if r.Passed() && cmp.Or(r.PassedTree, head.Tree) == head.Tree { // a merge's pass is for the merged files
		return nil, nil
	}
	var verdict agent.Verify
	if u.known != nil && u.known.Tree == head.Tree {
		verdict = u.known.Verdict
	} else if verdict, err = (restingSession{u.client, s, u.Attended}).check(ctx, head.Commit); err != nil {
		return nil, err
	}
	if err := s.SaveVerdict(head.Tree, verdict); err != nil || verdict.Passed {
		return nil, err
	}
	return &work.CheckError{Subject: "the updated work", Tree: head.Tree, Verdict: verdict}, nil
}

// mend resumes a session that has failed its check, for its model to mend the work. It returns the session as it is then.
// If the model takes back all of the work, the session goes back to the checkpoint, since it would otherwise count as empty.
func (u updater) mend(ctx context.Context, info Info, failed *work.CheckError, checkpoint int) (Info, error) {
	c, id := u.client, info.Session
	chosen, err := c.chooseAgent(ctx, id)
	switch {
	case !canBeMended(failed.Verdict):
		return info, failed
	case err != nil:
		return info, hint.For(failed).Hint("no model can mend it: %s", hint.OneLine(err))
	}
	driver := chosen.Mender(failed.Verdict)
	mended, err := c.run(ctx, children.MendTask, Start{Resume: id, Attended: u.Attended}, driver)
	if mended.Session != "" {
		info = mended
	}
	var why string
	switch {
	case ctx.Err() != nil:
		return info, ctx.Err()
	case err != nil:
		why = hint.Cause(err)
	case len(info.ChangedFiles) == 0:
		why = "it took back all of the work, which has been restored"
		restored, err := c.undo(ctx, id, checkpoint)
		if err != nil {
			return info, errors.Join(failed, err)
		}
		info = restored
	case info.Verify != nil && info.Verify.Passed:
		return info, nil
	case info.StopReason != nil:
		why = string(*info.StopReason)
	}
	return info, hint.Errorf("%w, and the model has not mended it (%s)", failed, why).Hint("`berth log %s` shows what it did, and `berth run -r %[1]s` goes on", id)
}

// canBeMended reports whether a change to the files could make a failed check pass.
func canBeMended(verdict agent.Verify) bool {
	return !verdict.Denied && (verdict.Missing == "" || verdict.MayBeWorks)
}
