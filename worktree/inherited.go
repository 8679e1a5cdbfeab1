package worktree

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/notice"
)

// An inheritance is what lies between a fork's base and the user's own history: other sessions' work,
// and below that the user's uncommitted changes, if the first of those sessions began with any.
type inheritance struct {
	// users is the user's commit at the bottom.
	users git.Revision
	// after is the commit that the work sits on: the one with the uncommitted changes, or else users.
	after git.Revision
}

// inheritance returns the commits below the session's base that neither tip nor the user's history has.
func (w *Worktree) inheritance(ctx context.Context, tip string) (inherited inheritance, found bool) {
	bases := w.line.Bases
	if w.options.IsSnapshot == nil || bases.Work != bases.Committed {
		return inherited, false
	}
	list := []string{"rev-list", "--first-parent", "--reverse", "--no-commit-header", "--format=%H %s", bases.Work.Commit, "^" + tip}
	lines, err := w.repo.Git.Query(ctx, append(list, lineage.NotUsers...)...)
	if err != nil || lines == "" {
		return inherited, false
	}
	oldest, _, _ := strings.Cut(lines, " ")
	if inherited.users, err = w.objects.FirstParent(oldest); err != nil || inherited.users.Commit == "" {
		return inherited, false
	}
	after := inherited.users.Commit
	for line := range strings.SplitSeq(lines, "\n") {
		id, subject, _ := strings.Cut(line, " ")
		if !w.options.IsSnapshot(subject) {
			break
		}
		after = id
	}
	inherited.after, err = w.objects.Revision(after)
	return inherited, err == nil
}

// withInherited returns the bases for a fork that goes onto a branch which lacks its base: the user's bases, with the
// inherited work made anew on top. That work stays below the fork's base, so its diff and its merge still have only its own.
func (w *Worktree) withInherited(ctx context.Context, users lineage.Bases, branch string) (lineage.Bases, error) {
	old := w.line.Bases
	inherited, found := w.inheritance(ctx, users.Work.Commit)
	if !found || users.Synced || !w.line.Succeeds(ctx, users.Work, branch, inherited.users.Commit) {
		return users, fmt.Errorf("%w, %.12s", ErrOtherHistory, old.Committed.Commit)
	}
	if inherited.after == users.Work {
		return old, nil
	}
	below := *w.line
	below.Head = old.Work
	position, err := below.Replay(ctx, inherited.after.Commit, users, "Keep the work that "+w.options.ID+" began with")
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return users, fmt.Errorf("%w, in %s", ErrInherited, notice.Path(conflict.Paths[0]))
	}
	return lineage.Bases{Work: position.Head, Committed: position.Head}, err
}
