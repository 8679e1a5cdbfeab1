package lineage

import (
	"context"
	"errors"
	"strings"

	"github.com/berth/berth/internal/git"
)

// Succeeds reports whether a revision on a branch can take the place of the commit old without the loss of anything
// that the user has kept. That is so if it has old or old's changes, or if the user has rewritten the branch since old.
func (l *Line) Succeeds(ctx context.Context, next git.Revision, branch, old string) bool {
	if old == "" || l.Repo.Descends(ctx, next.Commit, old) {
		return true
	}
	if branch != "" {
		if tips, _ := l.Repo.Git.Query(ctx, "rev-list", "--walk-reflogs", branch); strings.Contains(tips, old) { // there may be no reflog
			return true
		}
	}
	tree, err := l.Repo.MergeTrees(ctx, next.Commit, old)
	return err == nil && tree == next.Tree
}

// NewestIn returns the newest of the session's commits whose changes a revision has had, or else the session's base.
// Merged is a head that the caller knows to have been merged into that revision, if any.
func (l *Line) NewestIn(ctx context.Context, onto git.Revision, merged string) string {
	shared, _ := l.Repo.Git.Query(ctx, "merge-base", onto.Commit, l.Head.Commit) // they may share nothing
	candidates := []string{shared, merged}
	if applied, err := l.Landed(); err == nil && applied.Commit != "" && l.StillHeld(ctx, onto.Tree, applied) {
		candidates = append(candidates, applied.Commit)
	}
	newest := l.Bases.Work.Commit
	for _, commit := range candidates {
		if commit != "" && l.contains(ctx, commit, git.Revision{Commit: newest}) && l.Repo.Descends(ctx, l.Head.Commit, commit) {
			newest = commit
		}
	}
	return newest
}

// Replay makes the session's commits after since anew on other bases, and returns the position that this gives. It moves nothing.
// If the commits do not fit one by one, they become one commit with the message. If the work as a whole does not, the error is a [git.ConflictError].
func (l *Line) Replay(ctx context.Context, since string, bases Bases, message string) (Position, error) {
	onto := bases.Work
	position := Position{Head: onto, Bases: bases}
	tree, err := l.Repo.MergeFrom(ctx, since, onto.Tree, l.Head.Tree)
	if err != nil || tree == onto.Tree {
		return position, err
	}
	ids, err := l.Repo.CommitsBetween(ctx, l.Head.Commit, []string{since, onto.Commit}, "--first-parent")
	if err != nil {
		return position, err
	}
	picks, err := l.Repo.Pick(ctx, ids, onto.Tree)
	if err != nil && !errors.Is(err, git.ErrConflict) {
		return position, err
	}
	if len(picks) == 0 || picks[len(picks)-1].Tree != tree {
		picks = []git.Commit{{Tree: tree, Message: message}}
	}
	return l.commitOn(position, picks)
}

// ReplayResolved is [Line.Replay] for work that conflicts, and that is to end in the given tree.
// The commits before the first conflict stay as they are. The rest become one commit, with all their messages.
func (l *Line) ReplayResolved(ctx context.Context, since string, bases Bases, tree, message string) (Position, error) {
	position := Position{Head: bases.Work, Bases: bases}
	ids, err := l.Repo.CommitsBetween(ctx, l.Head.Commit, []string{since, bases.Work.Commit}, "--first-parent")
	if err != nil || tree == bases.Work.Tree {
		return position, err
	}
	for ; len(ids) > 0; ids = ids[1:] {
		picks, err := l.Repo.Pick(ctx, ids[:1], position.Head.Tree)
		if errors.Is(err, git.ErrConflict) {
			break
		} else if err != nil {
			return position, err
		}
		if position, err = l.commitOn(position, picks); err != nil {
			return position, err
		}
	}
	rest, err := l.fold(ids, message)
	if err != nil || tree == position.Head.Tree {
		return position, err
	}
	rest.Tree = tree
	return l.commitOn(position, []git.Commit{rest})
}

// fold returns a commit with the author of the first of some commits, and the messages of all. Without any, it has the given message.
func (l *Line) fold(ids []string, message string) (git.Commit, error) {
	folded := git.Commit{Message: message}
	for i, id := range ids {
		commit, err := l.Repo.Objects.ReadCommit(id)
		if err != nil {
			return folded, err
		}
		if i == 0 {
			folded = commit
		} else {
			folded.Message = strings.TrimSpace(folded.Message) + "\n\n" + commit.Message
		}
	}
	return folded, nil
}

// commitOn returns a position with further commits, each of which has its tree already.
func (l *Line) commitOn(position Position, picks []git.Commit) (Position, error) {
	for _, pick := range picks {
		pick.Parents = []string{position.Head.Commit}
		id, err := l.Repo.Recommit(pick)
		if err != nil {
			return position, err
		}
		position.Head = git.Revision{Commit: id, Tree: pick.Tree}
	}
	return position, nil
}
