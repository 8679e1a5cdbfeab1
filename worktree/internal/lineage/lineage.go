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
}

// NotUsers ends a rev-list that leaves out all history of the user's. The branches of sessions are not that.
var NotUsers = []string{"--not", "--exclude=berth/*", "--branches", "--exclude=*/berth/*", "--remotes", "--tags"}

// ErrUnrelated is for commits that rewrite or drop the history that the session began with.
var ErrUnrelated = errors.New("they do not descend from the session's base")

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

// Holds reports whether a tree has all that work has changed since the session's base.
func (l *Line) Holds(ctx context.Context, tree string, work git.Revision) bool {
	if tree == "" {
		return false
	}
	merged, err := l.Repo.MergeFrom(ctx, l.Bases.Work.Commit, tree, work.Tree)
	return err == nil && merged == tree
}

// StillHeld reports whether a tree has the work of an earlier landing, which was made on today's base.
func (l *Line) StillHeld(ctx context.Context, tree string, landed git.Revision) bool {
	return l.contains(ctx, landed.Commit, l.Bases.Work) && l.Holds(ctx, tree, landed)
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
