package work

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/flags"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/summary"
)

// ErrUncommitted says that the session's last checkpoint could not be made into a commit.
var ErrUncommitted = errors.New("cannot commit the session's last checkpoint")

// Publish puts the last checkpoint on the branch, as the given commit, and then surveys the session.
func (s *Session) Publish(ctx context.Context, commit summary.Commit) error {
	err := s.Files.Publish(ctx, func(paths []string) string { return s.Message(commit, paths) })
	s.Ledger.Edit(func(r *store.Session) { r.Unpublished = err != nil })
	return errors.Join(err, s.Survey(ctx))
}

// Survey notes in the record where the session's work is, what it has changed, and what deserves a look. It saves nothing.
func (s *Session) Survey(ctx context.Context) error {
	head, branch, folder := s.Files.Head(), s.Files.Branch(), s.Files.Path()
	s.Ledger.Edit(func(r *store.Session) {
		r.Head = head
		r.Worktree = folder
		r.Branch = branch
		if r.Private {
			r.Branch = "" // it is in no repository that the user has
		}
		if r.State == store.Merged && head != r.MergedHead {
			r.State = store.Finished
			if r.StopReason == "" { // its last turn never ended
				r.State = store.Crashed
			}
		}
	})
	return s.takeAccount(ctx)
}

func (s *Session) takeAccount(ctx context.Context) error {
	s.NoteLeftOut()
	account, err := s.Files.Account(ctx)
	if err != nil {
		return err
	}
	s.Ledger.Edit(func(r *store.Session) {
		r.WorkBase = account.Base
		r.CommittedBase = account.Committed
		r.Changed = s.maskFiles(account.Changed)
		r.BeganWith = s.maskFiles(account.BeganWith)
	})
	found, err := s.review(ctx)
	s.Ledger.Edit(func(r *store.Session) { r.Flags = found })
	if err != nil {
		return fmt.Errorf("cannot review the changes: %w", err)
	}
	return nil
}

func (s *Session) maskFiles(changed []git.Changed) (files []store.Changed) {
	for _, file := range changed {
		file.Path = s.opener.Book.Mask.Text(file.Path)
		files = append(files, store.Changed(file))
	}
	return files
}

func (s *Session) review(ctx context.Context) ([]store.Flag, error) {
	r, mask := s.Record(), s.opener.Book.Mask
	if len(r.Changed) == 0 && (r.Location() != store.InWorktree || r.Head == r.Base) {
		return nil, nil
	}
	copied, err := s.loadIncluded()
	if err != nil {
		return nil, err
	}
	review, err := s.Files.Review(ctx)
	if err != nil {
		return nil, err
	}
	settings, _ := s.RepoSettings() // the next turn reports a mistake there
	found, err := flags.Find(ctx, flags.Work{Record: r, Repo: s.Repo, Review: review, Secrets: mask.Secrets(), Included: copied, Settings: settings})
	if err != nil {
		return nil, err
	}
	for i := range found {
		found[i].Path = mask.Text(found[i].Path)
	}
	return found, nil
}

// NoteLeftOut notes in the record the work that the branch does not have, and reports whether that has changed.
func (s *Session) NoteLeftOut() (changed bool) {
	mask := s.opener.Book.Mask
	var items []store.LeftOut
	for _, item := range s.Files.LeftOut() {
		items = append(items, store.LeftOut{Path: mask.Text(item.Path), Reason: mask.Text(item.Reason), Copy: mask.Text(item.Copy)})
	}
	s.Ledger.Edit(func(r *store.Session) {
		if r.Detached != nil {
			items = append(items, r.Detached.LeftOut...)
		}
		changed = !slices.Equal(items, r.LeftOut)
		r.LeftOut = items
	})
	return changed
}

// CatchUp brings the branch up to date with the user's edits, and with the
// last checkpoint of a turn that crashed or could not publish it.
func (s *Session) CatchUp(ctx context.Context) error {
	if err := s.publishLeftovers(ctx); err != nil {
		return err
	}
	checkpoints, head := len(s.Ledger.Checkpoints()), s.Files.Head()
	if err := s.Files.CatchUp(ctx); err != nil {
		return err
	}
	if len(s.Ledger.Checkpoints()) > checkpoints || s.Files.Head() != head {
		if err := s.Publish(ctx, summary.Commit{Subject: "Keep changes made by hand"}); err != nil {
			return err
		}
	}
	head = s.Files.Head()
	return s.Ledger.Update(func(r *store.Session) { r.Head = head })
}

func (s *Session) publishLeftovers(ctx context.Context) error {
	r := s.Record()
	refsLost := r.Location() == store.InWorktree && (s.refsLost() || r.Head != r.Base && s.Files.Head() == r.Base)
	if refsLost {
		if err := s.Files.Repin(ctx, r.Head); err != nil {
			return err
		}
	}
	if !refsLost && !r.Unpublished && r.State != store.Crashed {
		return nil
	}
	switch err := s.Publish(ctx, CutShort); {
	case err == nil:
	case s.Files.Committed(): // which is all that diff and merge need
		s.Ledger.Notify(err.Error())
	default:
		return fmt.Errorf("%w: %w", ErrUncommitted, err)
	}
	return nil
}

// Preview counts the user's edits in the worktree as the session's, in memory, and reports whether there are any. It writes nothing.
func (s *Session) Preview(ctx context.Context) (edited bool, err error) {
	if edited, err = s.Files.Preview(ctx); edited {
		s.Ledger.Edit(func(r *store.Session) {
			ledger.ForgetPass(r)
			r.MergedHead = ""
		})
	}
	return edited, err
}
