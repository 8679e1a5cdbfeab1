package lineage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/berth/berth/internal/git"
)

// RefPrefix begins the refs of all sessions. A session's id and a slash come next.
const RefPrefix = "refs/berth/"

// The names of a session's refs.
const (
	// refHead starts at the base, which it keeps from `git gc`, and follows the session's commits. Most sessions have no other ref.
	refHead = "head"
	// refLanded is the head as it was at the last merge or apply.
	refLanded = "landed"
	// These hold the bases once a rebase has moved them. Each ref below refEarlier is
	// named after bases that the session has left, and points at the head that it had on them.
	refWorkBase      = "base"
	refCommittedBase = "committed-base"
	refEarlier       = "earlier/"
	// refSynced is the work's base too, while the bases are [Bases.Synced].
	refSynced = "synced"
	// Each ref below refCeded holds work that a sync has counted as the user's. Its name begins with the commit that the work sits on.
	refCeded = "ceded/"
	// Each ref below refPinned holds an earlier base that is in no head's history.
	refPinned = "pinned/"
	// refCheckpoint holds the checkpoints of a session of format 1, which lie in the repository.
	refCheckpoint = "checkpoint"
)

// BranchName returns the name of a session's branch.
func BranchName(id string) string { return "berth/" + id }

// Branch returns the name of the session's branch.
func (l *Line) Branch() string { return BranchName(l.ID) }

// BranchRef returns the full name of the session's branch.
func (l *Line) BranchRef() string { return "refs/heads/" + l.Branch() }

// Ref returns the full name of one of the session's own refs.
func (l *Line) Ref(name string) string { return RefPrefix + l.ID + "/" + name }

// IsPinned reports whether a repository has the ref that pins a session's base.
func IsPinned(repo *git.Repo, id string) bool {
	return repo.Objects.Has(RefPrefix+id+"/"+refHead) || repo.Objects.Has(RefPrefix+id+"/"+refCheckpoint)
}

// Load finds the session's position. A session without refs is at its start.
func (l *Line) Load() (err error) {
	if l.Head, err = l.Repo.Objects.Revision(cmp.Or(l.Repo.Resolve(l.Ref(refHead)), l.Start.Commit)); err != nil {
		return err
	}
	if work := l.Repo.Resolve(l.Ref(refWorkBase)); work != "" {
		l.Bases, err = l.basesAt(work, l.Repo.Resolve(l.Ref(refCommittedBase)))
		l.Bases.Synced = l.Repo.Resolve(l.Ref(refSynced)) == work
	} else {
		l.Bases, err = l.firstBases()
	}
	l.saved = l.Position
	return err
}

// Saved returns the head that the session's refs have.
func (l *Line) Saved() git.Revision { return l.saved.Head }

// BasesUnsaved reports whether the session is on other bases than its refs have.
func (l *Line) BasesUnsaved() bool { return l.Bases != l.saved.Bases }

// Save makes a commit the session's head, in memory and in its refs. Bases that
// have moved are stored with it, and the earlier ones are kept for an undo.
func (l *Line) Save(ctx context.Context, head git.Revision) error {
	refs := map[string]string{refHead: head.Commit}
	if old := l.saved.Bases; l.Bases != old {
		refs[refWorkBase] = l.Bases.Work.Commit
		refs[refCommittedBase] = l.Bases.Committed.Commit
		refs[refSynced] = ""
		if l.Bases.Synced {
			refs[refSynced] = l.Bases.Work.Commit
		}
		refs[refEarlier+old.name()] = l.saved.Head.Commit
		for _, base := range []string{old.Work.Commit, old.Committed.Commit} {
			if base != "" && !l.Repo.Descends(context.WithoutCancel(ctx), l.saved.Head.Commit, base) {
				refs[refPinned+base] = base
			}
		}
		if err := l.Repo.Objects.Sync(); err != nil {
			return err
		}
	}
	if err := l.SetRefs(ctx, refs); err != nil {
		return err
	}
	l.Head = head
	l.saved = l.Position
	return nil
}

// SetRefs sets some of the session's own refs, all or none. An empty commit deletes its ref.
// It is not cut short by the context, since finished work must be stored after an interrupt too.
func (l *Line) SetRefs(ctx context.Context, commits map[string]string) error {
	var orders strings.Builder
	for name, commit := range commits {
		l.Repo.BreakLock(l.Ref(name))
		if commit == "" {
			fmt.Fprintf(&orders, "delete %s\n", l.Ref(name))
		} else {
			fmt.Fprintf(&orders, "update %s %s\n", l.Ref(name), commit)
		}
	}
	return l.Repo.Git.WithInput(orders.String()).Run(context.WithoutCancel(ctx), "update-ref", "--stdin")
}

// NoteLanded remembers how far the work has reached the user, who may commit it in any way.
func (l *Line) NoteLanded(ctx context.Context) {
	_ = l.SetRefs(ctx, map[string]string{refLanded: l.Head.Commit}) // without the ref, a later landing may conflict
}

// Landed returns the head as it was at the last merge or apply, or the zero revision.
func (l *Line) Landed() (git.Revision, error) {
	return l.Repo.Objects.Revision(l.Repo.Resolve(l.Ref(refLanded)))
}

// Earlier returns the positions that rebases have taken the session away from.
func (l *Line) Earlier(ctx context.Context) (positions []Position, err error) {
	lines, err := l.Repo.Git.Output(ctx, "for-each-ref", "--format=%(refname:lstrip=-1) %(objectname)", l.Ref(refEarlier))
	for line := range strings.Lines(lines) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		bases, err := l.basesNamed(name)
		if errors.Is(err, git.ErrMissing) { // a base that an earlier version had not pinned, which git has pruned
			continue
		} else if err != nil {
			return nil, err
		}
		head, err := l.Repo.Objects.Revision(commit)
		if err != nil {
			return nil, err
		}
		positions = append(positions, Position{head, bases})
	}
	return positions, err
}

// UsualRefs returns the refs that a session can have without a rebase or a pipeline.
func (l *Line) UsualRefs() []string {
	return []string{l.Ref(refHead), l.Ref(refLanded), l.Ref(refCheckpoint)}
}

// BreakLocks removes the locks that a killed git has left on the session's branch and its other refs.
func (l *Line) BreakLocks() {
	l.Repo.BreakLock(l.BranchRef())
	_ = fs.WalkDir(os.DirFS(l.Repo.Common), RefPrefix+l.ID, func(path string, _ fs.DirEntry, _ error) error {
		if ref, locked := strings.CutSuffix(path, ".lock"); locked {
			l.Repo.BreakLock(ref)
		}
		return nil
	})
}
