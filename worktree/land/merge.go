// Package land brings a session's work into the user's checkout, all or nothing.
// It is the only part of Berth that changes that checkout, and a landing that is killed is put right by the next.
package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/notice"
)

// Work is a session's work, as its branch has it.
type Work struct {
	Line *lineage.Line
	// Notify tells the user what was done to the checkout beside the work itself.
	Notify func(string)
}

// Landing records that a session's commit Head was merged, as the commit Into.
type Landing struct{ Head, Into string }

// MergeOptions say how a session's work becomes commits of the user's.
type MergeOptions struct {
	// Squash makes one commit with Message.
	Squash  bool
	Message string
	// Named says that the user has chosen Message. The branch then always ends in a new commit with that message.
	Named bool
	// Branch, if set, is what [git.Repo.HeadRef] must say of the checkout.
	Branch string
	// Checked, if set, reports whether a tree may land. For any other tree, the merge returns an [UncheckedError].
	Checked func(tree string) bool
	// Earlier is the session's last landing, if it had one.
	Earlier Landing
}

// Merge brings the session's work into the checkout's current branch, all or nothing.
func (w *Work) Merge(ctx context.Context, into *git.Repo, options MergeOptions) (Result, error) {
	c, err := lockCheckout(ctx, into, w.Notify)
	if err != nil {
		return Result{}, err
	}
	defer c.release()
	if options.Branch != "" && into.HeadRef(ctx) != options.Branch {
		return Result{}, cmp.Or(ctx.Err(), ErrSwitched)
	}
	m := &merge{work: w, into: into, checkout: c, ours: c.head, oursOrEmpty: c.head, options: options}
	if m.oursOrEmpty.Tree, err = into.Objects.EditTree(c.head.Tree, nil); err != nil {
		return Result{}, err
	}
	var merged git.Revision
	var carried carry
	if w.Line.Bases.Synced {
		merged, carried, err = m.commitBesideSynced(ctx)
	} else {
		merged, err = m.commit(ctx)
	}
	if err != nil || merged == c.head {
		return Result{Landing: Landing{w.Line.Head.Commit, c.head.Commit}}, err
	}
	if err := m.requireChecked(merged.Tree); err != nil {
		return Result{}, err
	}
	landed, err := m.describe(ctx, merged)
	if err != nil {
		return Result{}, err
	}
	taken, err := m.takenChanges()
	if err != nil {
		return Result{}, err
	}
	before := statFiles(into.Top, taken.Paths())
	if reason := "merge " + w.Line.Branch(); w.Line.Bases.Synced {
		err = c.advanceCarrying(ctx, merged, carried, reason)
	} else {
		err = c.advance(ctx, merged, taken, reason)
	}
	if err != nil {
		return Result{}, err
	}
	landed.addTakenBack(before, statFiles(into.Top, taken.Paths()))
	w.Line.NoteLanded(ctx)
	return landed, nil
}

// A merge works out the commit that lands a session's work on the commit ours. It changes no file.
type merge struct {
	work     *Work
	into     *git.Repo
	checkout *checkout
	ours     git.Revision
	// oursOrEmpty gives a branch without commits the empty tree.
	oursOrEmpty git.Revision
	options     MergeOptions

	// landed is the newest of the session's commits whose changes ours has already, if any.
	landed string
	// since is the commit after which the session's history lands.
	since git.Revision
	route route
}

// A route is how a session's commits get onto a branch.
type route int

const (
	// direct is for a branch that has the commit which the work sits on. The commits land as they are.
	direct route = iota
	// withUpstream is for a branch whose upstream has that commit, and so comes along up to there.
	withUpstream
	// replayed is for any other branch. The session's commits are made anew on it.
	replayed
)

// commit returns ours if that has all the work.
func (m *merge) commit(ctx context.Context) (git.Revision, error) {
	w := m.work
	if m.ours.Commit != "" && m.into.Descends(ctx, m.ours.Commit, w.Line.Head.Commit) {
		return m.ours, nil
	}
	m.findLanded(ctx)
	tree, err := m.tree(ctx)
	switch {
	case err != nil:
		return m.ours, err
	case tree == m.ours.Tree && (m.options.Squash || m.options.Earlier.Head != "" || m.route == replayed):
		return m.ours, nil
	case tree == m.ours.Tree && m.into.Enabled("commit.gpgsign") && !m.into.Descends(ctx, w.Line.Head.Commit, m.ours.Commit):
		return m.ours, nil // a merge that was killed has landed signed copies of the commits
	}
	if err := m.requireChecked(tree); err != nil { // before the user is asked to sign anything
		return m.ours, err
	}
	return m.commitTree(ctx, tree)
}

// commitTree makes the commits that take the branch to the merged tree, and returns the last.
func (m *merge) commitTree(ctx context.Context, tree string) (git.Revision, error) {
	w := m.work
	switch {
	case m.options.Squash && m.route == withUpstream:
		return m.single(ctx, tree, m.options.Message, m.since.Commit)
	case m.options.Squash, m.options.Named && (m.route == replayed || m.ours.Commit == ""):
		return m.single(ctx, tree, m.options.Message, m.ours.Commit)
	case m.route == replayed:
		return m.replay(ctx, tree)
	}
	theirs, err := w.signHistory(ctx, m.into, m.ours.Commit, m.options.Earlier)
	if err == nil && m.options.Named {
		return m.single(ctx, tree, m.options.Message, m.ours.Commit, theirs)
	}
	if err != nil || m.ours.Commit == "" || m.into.Descends(ctx, theirs, m.ours.Commit) {
		return git.Revision{Commit: theirs, Tree: w.Line.Head.Tree}, err
	}
	return m.single(ctx, tree, fmt.Sprintf("Merge branch '%s'\n", w.Line.Branch()), m.ours.Commit, theirs)
}

// single makes one commit of all the work.
func (m *merge) single(ctx context.Context, tree, message string, parents ...string) (git.Revision, error) {
	id, err := m.into.SignedCommit(ctx, git.Commit{Tree: tree, Parents: parents, Message: message})
	return git.Revision{Commit: id, Tree: tree}, err
}

// findLanded looks for work that the branch has, although its history does not
// show that: after a squash, a replay, an amendment, or an apply that the user has committed.
func (m *merge) findLanded(ctx context.Context) {
	w, earlier := m.work, m.options.Earlier
	if earlier.Head != "" {
		undone := !m.into.Descends(ctx, m.ours.Commit, earlier.Into)
		if undone || m.into.Descends(ctx, w.Line.Bases.Work.Commit, earlier.Into) {
			earlier = Landing{}
		}
	}
	m.options.Earlier = earlier
	m.landed = earlier.Head
	applied, err := w.Line.Landed()
	if err == nil && applied.Commit != "" && applied.Commit != earlier.Head && w.Line.StillHeld(ctx, m.ours.Tree, applied) {
		m.landed = applied.Commit
	}
}

// tree chooses what lands and by which route, and returns the merged tree.
//
// The uncommitted changes that the session began with come along if they are
// still pending, unless the user has committed something that conflicts with them.
func (m *merge) tree(ctx context.Context) (string, error) {
	b := m.work.Line.Bases
	pending, err := m.uncommittedPending(ctx)
	if err != nil {
		return "", err
	}
	if !pending {
		return m.treeSince(ctx, b.Work)
	}
	tree, err := m.treeSince(ctx, b.Committed)
	if !errors.Is(err, git.ErrConflict) {
		return tree, err
	}
	if tree, ownErr := m.treeSince(ctx, b.Work); ownErr == nil {
		return tree, nil
	}
	return "", err
}

// uncommittedPending reports whether the uncommitted changes that the session began with are still to be committed.
// They are not once the user has committed them, has committed the session's work without them, or has thrown any away.
func (m *merge) uncommittedPending(ctx context.Context) (bool, error) {
	b := m.work.Line.Bases
	if b.LandsAfter() == b.Work || m.landed != "" {
		return false, nil
	}
	ours := m.oursOrEmpty
	tree, err := m.into.MergeSharing(ctx, ours, b.Work, b.Committed.Commit)
	if errors.Is(err, git.ErrConflict) { // which the session's own work may resolve
		ours, tree = b.Committed, b.Work.Tree
	} else if err != nil {
		return false, err
	}
	lacking, err := m.work.Line.Repo.Objects.Diff(ours.Tree, tree)
	if err != nil || len(lacking) == 0 {
		return false, err
	}
	path, err := m.firstThrownAway(ctx, lacking)
	if path != "" {
		m.work.Notify("the uncommitted changes that the session began with stay out, since the checkout no longer has the one to " + notice.Path(path))
	}
	return path == "", err
}

// firstThrownAway returns the path of an uncommitted change that the user has taken back, if there is one.
func (m *merge) firstThrownAway(ctx context.Context, uncommitted git.Files) (string, error) {
	c := m.checkout
	// The state of a submodule is not read from the disk.
	paths := uncommitted.Filter(func(path string, i git.Entry) bool { return !git.IsSubmodule(path, i) }).Paths()
	onDisk, err := c.peekFiles(ctx, paths)
	if err != nil {
		return "", err
	}
	applied, err := m.work.Line.Landed()
	if err != nil {
		return "", err
	}
	for _, path := range paths {
		file := c.at(onDisk, path)
		byApply := applied.Commit != "" && file == c.at(applied.Tree, path)
		if file == c.at(m.ours.Tree, path) && file != uncommitted[path] && !byApply {
			return path, nil
		}
	}
	return "", nil
}

// treeSince returns ours with the changes that the session's history has after a commit.
func (m *merge) treeSince(ctx context.Context, since git.Revision) (string, error) {
	m.since = since
	m.route = m.chooseRoute(ctx)
	head := m.work.Line.Head
	if m.route != replayed && (m.ours.Commit == "" || m.into.Descends(ctx, head.Commit, m.ours.Commit)) {
		return head.Tree, nil
	}
	if m.route != replayed {
		return m.into.MergeSharing(ctx, m.ours, head, m.landed)
	}
	tree, err := m.into.MergeSharing(ctx, m.oursOrEmpty, head, m.landed, since.Commit)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		conflict.Since = since.Commit
	}
	return tree, err
}

func (m *merge) chooseRoute(ctx context.Context) route {
	switch since, ours := m.since.Commit, m.ours.Commit; {
	case since == "":
		return direct
	case ours == "":
		if files, err := m.work.Line.Repo.Objects.ReadTree(m.since.Tree); err == nil && len(files) == 0 {
			return direct
		}
	case m.into.Descends(ctx, ours, since):
		return direct
	case m.options.Squash && !m.into.Descends(ctx, since, ours): // one commit cannot join two histories
	case m.into.Descends(ctx, "HEAD@{upstream}", since):
		return withUpstream
	}
	return replayed
}

// bringsUncommitted reports whether the uncommitted changes that the session began with land now.
func (m *merge) bringsUncommitted() bool { return m.since != m.work.Line.Bases.Work }

// takenChanges returns the user's uncommitted changes that land, as the checkout had them when the session began.
func (m *merge) takenChanges() (git.Files, error) {
	w := m.work
	if !m.bringsUncommitted() {
		return git.Files{}, nil
	}
	parent, err := w.Line.Repo.Objects.FirstParent(w.Line.Start.Commit)
	if err != nil {
		return nil, err
	}
	return w.Line.Repo.Objects.Diff(parent.Tree, w.Line.Start.Tree)
}
