// Package lineage keeps a session's place in the repository's history: its head, and the bases that its work counts from.
package lineage

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/berth/berth/internal/git"
)

// A Line is the history of one session.
type Line struct {
	Repo *git.Repo
	ID   string
	// Start is the commit that the session began on. Snapshot says that Berth made it of the user's uncommitted changes.
	Start    git.Revision
	Snapshot bool
	// StartBranch is the ref that the checkout was on then, if any.
	StartBranch string

	// Position is where the session is, in memory.
	Position
	// saved is the head and the bases as the session's refs have them.
	saved Position
}

// A Position is a head with the bases that it sits on.
type Position struct {
	// Head is the newest commit of the session's result.
	Head  git.Revision
	Bases Bases
}

// Bases are the commits that a session's work counts from. They begin at the
// session's base, and follow when the session is rebased onto other commits of the user's.
type Bases struct {
	// Work is the commit that the session's own commits sit on.
	Work git.Revision
	// Committed is the commit below Work, where Work holds the user's uncommitted changes. Otherwise it is Work.
	Committed git.Revision
	// Synced says that those changes have come by a sync. No merge brings them along, as it does those that a session began with.
	Synced bool
}

// LandsAfter returns the commit after which a merge lands the session's history.
func (b Bases) LandsAfter() git.Revision {
	if b.Synced {
		return b.Work
	}
	return b.Committed
}

// syncedSuffix ends the name of bases that are [Bases.Synced].
const syncedSuffix = "-synced"

// name returns the bases as one word.
func (b Bases) name() string {
	name := b.Work.Commit + "-" + b.Committed.Commit
	if b.Synced {
		return name + syncedSuffix
	}
	return name
}

// NotUsers ends a rev-list that leaves out all history of the user's. The branches of sessions are not that.
var NotUsers = []string{"--not", "--exclude=berth/*", "--branches", "--exclude=*/berth/*", "--remotes", "--tags"}

// ErrUnrelated is for commits that rewrite or drop the history that the session began with.
var ErrUnrelated = errors.New("they do not descend from the session's base")

// ErrRewritesSync is for an agent's commits that have amended, squashed or dropped the commit with the user's synced changes.
var ErrRewritesSync = errors.New("they rewrite the commit that holds your synced changes, and a merge would then commit those")

// IsUsersBranch reports whether the ref of a branch is not a session's.
func IsUsersBranch(ref string) bool { return !strings.HasPrefix(ref, "refs/heads/berth/") }

// firstBases returns the bases that the session began on.
func (l *Line) firstBases() (b Bases, err error) {
	b = Bases{Work: l.Start, Committed: l.Start}
	if l.Snapshot {
		b.Committed, err = l.Repo.Objects.FirstParent(l.Start.Commit)
	}
	return b, err
}

func (l *Line) basesAt(work, committed string) (b Bases, err error) {
	if b.Work, err = l.Repo.Objects.Revision(work); err != nil {
		return b, err
	}
	b.Committed, err = l.Repo.Objects.Revision(committed)
	return b, err
}

// basesNamed is the inverse of [Bases.name].
func (l *Line) basesNamed(name string) (Bases, error) {
	ids, synced := strings.CutSuffix(name, syncedSuffix)
	work, committed, _ := strings.Cut(ids, "-")
	bases, err := l.basesAt(work, committed)
	bases.Synced = synced
	return bases, err
}

// Follow makes a commit the session's head in memory, and has the bases follow.
func (l *Line) Follow(ctx context.Context, commit string, forwards ...FastForward) error {
	tip, err := l.Repo.Objects.Revision(commit)
	if err != nil {
		return err
	}
	moved, err := l.BasesOf(ctx, commit, forwards...)
	if err != nil {
		return err
	}
	l.Position = Position{tip, moved}
	return nil
}

// FollowAgent is [Line.Follow] for a commit from a sandbox. It refuses a history that would make work of the user's synced changes.
func (l *Line) FollowAgent(ctx context.Context, commit string, forwards ...FastForward) error {
	next := *l
	if err := next.Follow(ctx, commit, forwards...); err != nil {
		return err
	}
	old := l.Bases
	if old.Synced && next.Bases != old && !l.HoldsSince(ctx, next.Bases.Work.Tree, old.Committed.Commit, old.Work.Tree) {
		return ErrRewritesSync
	}
	l.Position = next.Position
	return nil
}

// IsAhead reports whether tip has the session's head in its history, and further commits.
func (l *Line) IsAhead(ctx context.Context, tip string) bool {
	return tip != "" && tip != l.Head.Commit && l.Repo.Descends(ctx, tip, l.Head.Commit)
}

// CameWithRebase reports whether a file is the very blob of a base that has moved, and so needs no filter.
func (l *Line) CameWithRebase(path string, file git.Entry) bool {
	if l.Bases.Work == l.Start {
		return false
	}
	theirs, err := l.Repo.Objects.Lookup(l.Bases.Work.Tree, path)
	return err == nil && theirs == file
}

// contains reports whether tip has a base in its history. A base that Berth has merged together counts by its parts.
func (l *Line) contains(ctx context.Context, tip string, base git.Revision) bool {
	if base == l.Start {
		return l.Repo.Descends(ctx, tip, base.Commit)
	}
	lacking, err := l.Repo.Git.Query(ctx, "rev-list", "--no-merges", "--max-count=1", base.Commit, "^"+tip)
	return err == nil && lacking == ""
}

// HoldsSince reports whether a tree has all the changes from the commit base to the tree work.
func (l *Line) HoldsSince(ctx context.Context, tree, base, work string) bool {
	if tree == "" {
		return false
	}
	merged, err := l.Repo.MergeFrom(ctx, base, tree, work)
	return err == nil && merged == tree
}

// StillHeld reports whether a tree has the work of an earlier landing, which was made on today's base.
func (l *Line) StillHeld(ctx context.Context, tree string, landed git.Revision) bool {
	return l.contains(ctx, landed.Commit, l.Bases.Work) && l.HoldsSince(ctx, tree, l.Bases.Work.Commit, landed.Tree)
}

// Ref is a branch, a remote-tracking branch or a tag. An annotated tag's id is not its commit.
type Ref struct {
	Name, ID, Commit string
	// Target is the ref that a symbolic ref stands for, such as origin/HEAD.
	Target string
}

// UsersRefs returns the repository's branches, remote-tracking branches and tags, without the branches of sessions.
func UsersRefs(ctx context.Context, repo *git.Repo) (refs []Ref, err error) {
	const format = "--format=%(refname) %(objectname) %(*objectname) %(symref)"
	lines, err := repo.Git.Output(ctx, "for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags")
	for line := range strings.SplitSeq(lines, "\n") {
		if f := strings.Split(line, " "); len(f) == 4 && !isSessions(f[0]) && !isSessions(f[3]) {
			refs = append(refs, Ref{Name: f[0], ID: f[1], Commit: cmp.Or(f[2], f[1]), Target: f[3]})
		}
	}
	return refs, err
}

// isSessions reports whether a ref is a session's branch, here or on a remote.
func isSessions(ref string) bool {
	if tracking, isRemote := strings.CutPrefix(ref, "refs/remotes/"); isRemote {
		return strings.Contains(tracking, "/berth/")
	}
	return !IsUsersBranch(ref + "/")
}
