// Package push sends a session's work to a branch of one of the repository's remotes.
// It runs no hook, and changes nothing in the checkout.
//
// [Open] chooses the remote and the branch, [Work.Plan] works out what would leave the machine, and [Work.Send] sends that.
package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/state"
)

// Options say how a session is pushed.
type Options struct {
	// Branch is the branch on the remote. The default is that of the last push, or else the session's own.
	Branch string
	// Prompts lets git ask for credentials at the terminal.
	Prompts bool
	// StallLimit, unless it is zero, is how long a remote may make no progress. With Prompts there is no limit, since git may be waiting for the user.
	StallLimit time.Duration
	// Message is for work that has to become one commit.
	Message string
	// StateDir is an existing folder for the notes on the session's pushes.
	StateDir string
	// IsSnapshot reports whether a subject is that of a commit which Berth has made of the user's uncommitted changes.
	IsSnapshot func(subject string) bool
	// Notify tells the user of something that was left undone.
	Notify func(string)
}

// Work is a session's work, and the place that it goes to.
type Work struct {
	Remote *Remote
	Branch string

	line    *lineage.Line
	repo    *git.Repo
	git     git.Runner
	options Options
	notes   notes
	// startBranch is the user's branch that the session belongs to, without "refs/heads/".
	startBranch string
}

// notes are what is kept of a session's pushes.
type notes struct {
	// Branch is that of the last push.
	Branch string
	// Sent has the commits that the pushes have brought to a remote. Only these may be taken off a branch again.
	Sent map[string]bool
	// Own has those of them that are the session's.
	Own map[string]bool
}

func (w *Work) notesFile() string { return filepath.Join(w.options.StateDir, "pushed") }

type refused struct{ error }

// refusal begins an error for which [IsRefusal] is true.
func refusal(format string, args ...any) hint.Draft {
	return hint.For(refused{fmt.Errorf(format, args...)})
}

// IsRefusal reports whether an error says that the push must not be made as it was asked for.
func IsRefusal(err error) bool { return errors.As(err, new(refused)) }

// conflict is an error that counts as a [git.ErrConflict], in words of its own.
type conflict string

func (c conflict) Error() string { return string(c) }
func (c conflict) Unwrap() error { return git.ErrConflict }

// Open chooses where a session's work goes, and asks the remote for its branches.
func Open(ctx context.Context, line *lineage.Line, options Options) (*Work, error) {
	w := &Work{line: line, repo: line.Repo, git: line.Repo.ForRemote(options.Prompts), options: options}
	w.notes = notes{Sent: map[string]bool{}, Own: map[string]bool{}}
	if bases := line.Bases; bases.Work != bases.Committed && !bases.Synced {
		return nil, w.uncommittedError()
	}
	if err := state.Load(w.notesFile(), &w.notes); err != nil {
		return nil, fmt.Errorf("cannot read the notes on the session's pushes: %w", err)
	}
	ref := line.StartBranch
	if w.repo.Resolve(ref) == "" { // the session began on no branch, or that branch has gone
		ref, _ = w.git.Query(ctx, "symbolic-ref", "--quiet", "HEAD")
	}
	w.startBranch = strings.TrimPrefix(ref, "refs/heads/")
	w.Branch = cmp.Or(options.Branch, w.notes.Branch, line.Branch())
	name, err := w.pushRemote(ctx)
	if err != nil {
		return nil, err
	}
	if !w.isBranchName(ctx, name) {
		return nil, refusal("%q is not the name of a branch", w.Branch).Hint("give a plain name, such as fix/login")
	}
	if w.Remote, err = w.askPushSide(ctx, name); err != nil {
		return nil, err
	}
	switch {
	case len(w.Remote.branches) == 0:
		return nil, refusal("%s has no branch yet, so the session's branch could become its default", name).Hint("push your own branch first, with `git push`")
	case w.Remote.isDefault(w.Branch):
		return nil, refusal("%s is the default branch of %s, and Berth never pushes there", w.Branch, name).
			Hint("name another branch with --branch, or run `berth merge %s` and then `git push`", line.ID)
	}
	return w, nil
}

// isBranchName also refuses names that git takes, but that are surely meant as something else.
func (w *Work) isBranchName(ctx context.Context, remote string) bool {
	misleading := slices.ContainsFunc([]string{"-", "refs/", "heads/", remote + "/"}, func(prefix string) bool {
		return w.Branch != w.line.Branch() && strings.HasPrefix(w.Branch, prefix)
	})
	return !misleading && w.Branch != "HEAD" && w.git.Run(ctx, "check-ref-format", "refs/heads/"+w.Branch) == nil
}

func (w *Work) uncommittedError() error {
	return refusal("the session %s began with your uncommitted changes, which a push would publish", w.line.ID).
		Hint("commit or stash those changes, and run `berth update %s`", w.line.ID)
}

func (w *Work) overtakenError() error {
	return hint.For(conflict(fmt.Sprintf("%s has just changed on %s, so nothing was pushed", w.Branch, w.Remote.Name))).Hint("try again")
}

// Send uploads the plan's LFS content, and then moves the remote's branch, unless that has moved since [Open].
func (w *Work) Send(ctx context.Context, plan *Plan) error {
	if plan.Tip != plan.Before {
		// A push that is cut short may still have arrived, so its commits are noted first.
		for _, commit := range plan.Outgoing {
			w.notes.Sent[commit.ID] = true
			if commit.Own {
				w.notes.Own[commit.ID] = true
			}
		}
		if err := state.Save(w.notesFile(), w.notes); err != nil {
			return err
		}
		if err := w.uploadLFS(ctx, plan); err != nil {
			return err
		}
		if err := w.moveBranch(ctx, plan); err != nil {
			return err
		}
	}
	w.notes.Branch = w.Branch
	return state.Save(w.notesFile(), w.notes)
}

func (w *Work) moveBranch(ctx context.Context, plan *Plan) error {
	ref := "refs/heads/" + w.Branch
	g := w.online().WithConfig("remote." + w.Remote.Name + ".mirror=false")
	err := g.Run(ctx, "push", "--quiet", "--progress", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
		"--force-with-lease="+ref+":"+plan.Before, "--", w.Remote.argument, plan.Tip+":"+ref)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, git.ErrStalled):
		return stallError(err, "the push to "+w.Remote.Name+" has stalled, and may or may not have arrived")
	case strings.Contains(err.Error(), "(stale info)"):
		return w.overtakenError()
	case strings.Contains(err.Error(), "[remote rejected]"):
		return withoutPasswords(err, w.Remote.Name+" has refused the push").Hint("the lines from the remote say why; --branch chooses another branch")
	}
	return w.remoteError(err, "cannot push to "+w.Remote.Name)
}
