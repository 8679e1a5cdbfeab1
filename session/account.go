package session

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/review"
	"github.com/berth/berth/worktree"
)

// takeAccount notes in the record what the session has changed, and what deserves a look.
func (s *session) takeAccount(ctx context.Context) error {
	s.record.LeftOut = s.leftOut()
	account, err := s.files.Account(ctx)
	if err != nil {
		return err
	}
	r := &s.record
	r.WorkBase = account.Base
	r.CommittedBase = account.Committed
	r.Changed = s.client.mask.files(account.Changed)
	r.BeganWith = s.client.mask.files(account.BeganWith)
	r.Flags, err = s.review(ctx)
	return err
}

// filesOfCheck returns the files that the session's check runs, as they were before its work. The setup runs before each check.
func (s *session) filesOfCheck() (paths []string) {
	const longest = 1 << 20
	r := s.record
	if len(r.Check.Lines) == 0 {
		return nil
	}
	read := func(path string) string {
		text, _ := s.repo.ReadFile(r.WorkBase, path, longest)
		return text
	}
	for _, script := range []store.Script{r.Setup, r.Check} {
		dir := r.Dir
		if script.AtTop {
			dir = ""
		}
		paths = append(paths, review.CheckFiles(script.Lines, dir, read)...)
	}
	return paths
}

// files returns changed files as they are stored.
func (m *masker) files(changed []worktree.Changed) (files []store.Changed) {
	for _, file := range changed {
		file.Path = m.text(file.Path)
		files = append(files, store.Changed(file))
	}
	return files
}

// baseOf returns the commit that a session began on.
func baseOf(r store.Session) worktree.Base {
	return worktree.Base{Commit: r.Base, Snapshot: r.Snapshot, Branch: r.BaseBranch}
}

// flagsOfOwnWork leaves out the flags on files that only the user's uncommitted changes have.
func flagsOfOwnWork(r store.Session) []store.Flag {
	theirs := map[string]bool{}
	for _, file := range r.BeganWith {
		theirs[file.Path] = true
	}
	for _, file := range r.Changed {
		delete(theirs, file.Path)
	}
	return slices.DeleteFunc(slices.Clone(r.Flags), func(flag store.Flag) bool { return theirs[flag.Path] })
}
