package worktree

import (
	"context"
	"errors"
	"fmt"
)

// Landing records that a session's commit Head was merged, as the commit Into.
type Landing struct{ Head, Into string }

// MergeOptions say how a session's work becomes commits of the user's.
type MergeOptions struct {
	// Squash makes one commit with Message.
	Squash  bool
	Message string
	// Earlier is the session's last landing, if it had one.
	Earlier Landing
}

// Merge brings the session's work into the checkout's current branch, all or nothing.
func (w *Worktree) Merge(ctx context.Context, into *Repo, options MergeOptions) (Landed, error) {
	c, err := into.lockCheckout(ctx)
	if err != nil {
		return Landed{}, err
	}
	defer c.release()
	defer c.passOnNotices(w.notify)
	m := &merge{w: w, into: into, checkout: c, ours: c.head, options: options}
	merged, err := m.commit(ctx)
	if err != nil || merged == c.head {
		return Landed{Landing: Landing{w.head.commit, c.head.commit}}, err
	}
	landed, err := m.describe(ctx, merged)
	if err != nil {
		return Landed{}, err
	}
	taken, err := m.takenChanges()
	if err != nil {
		return Landed{}, err
	}
	before := statFiles(into.Top, taken.paths())
	if err := c.advance(ctx, merged, taken, "merge "+BranchName(w.options.ID)); err != nil {
		return Landed{}, err
	}
	landed.addTakenBack(before, statFiles(into.Top, taken.paths()))
	w.noteLanded()
	return landed, nil
}

// noteLanded remembers how far the work has reached the user, who may commit it in any way.
func (w *Worktree) noteLanded() {
	_ = w.setRef("landed", w.head.commit) // without it, a later landing may conflict
}

// A merge works out the commit that lands a session's work on the commit ours. It changes no file.
type merge struct {
	w        *Worktree
	into     *Repo
	checkout *checkout
	ours     revision
	options  MergeOptions

	// landed is the newest of the session's commits whose changes ours has already, if any.
	landed string
	// since is the commit after which the session's history lands.
	since revision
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
func (m *merge) commit(ctx context.Context) (revision, error) {
	w := m.w
	if m.ours.commit != "" && m.into.descends(ctx, m.ours.commit, w.head.commit) {
		return m.ours, nil
	}
	m.findLanded(ctx)
	tree, err := m.tree(ctx)
	switch {
	case err != nil:
		return m.ours, err
	case tree == m.ours.tree && (m.options.Squash || m.options.Earlier.Head != "" || m.route == replayed):
		return m.ours, nil
	case tree == m.ours.tree && m.into.enabled("commit.gpgsign") && !m.into.descends(ctx, w.head.commit, m.ours.commit):
		return m.ours, nil // a merge that was killed has landed signed copies of the commits
	case m.options.Squash && m.route == withUpstream:
		return m.single(ctx, tree, m.since.commit)
	case m.options.Squash:
		return m.single(ctx, tree, m.ours.commit)
	case m.route == replayed:
		return m.replay(ctx, tree)
	}
	theirs, err := w.signHistory(ctx, m.into, m.ours.commit, m.options.Earlier)
	if err != nil || m.ours.commit == "" || m.into.descends(ctx, theirs, m.ours.commit) {
		return revision{theirs, w.head.tree}, err
	}
	message := fmt.Sprintf("Merge branch '%s'\n", BranchName(w.options.ID))
	id, err := m.into.signedCommit(ctx, commit{tree: tree, parents: []string{m.ours.commit, theirs}, message: message})
	return revision{id, tree}, err
}

// single makes one commit of all the work.
func (m *merge) single(ctx context.Context, tree, parent string) (revision, error) {
	id, err := m.into.signedCommit(ctx, commit{tree: tree, parents: []string{parent}, message: m.options.Message})
	return revision{id, tree}, err
}

// findLanded looks for work that the branch has, although its history does not
// show that: after a squash, a replay, an amendment, or an apply that the user has committed.
func (m *merge) findLanded(ctx context.Context) {
	w, earlier := m.w, m.options.Earlier
	if earlier.Head != "" {
		undone := !m.into.descends(ctx, m.ours.commit, earlier.Into)
		if undone || m.into.descends(ctx, w.bases.work.commit, earlier.Into) {
			earlier = Landing{}
		}
	}
	m.options.Earlier = earlier
	m.landed = earlier.Head
	applied, err := w.objects.revision(m.into.commit(ctx, w.ref("landed")))
	if err == nil && applied.commit != "" && applied.commit != earlier.Head && w.stillHeld(ctx, m.ours.tree, applied) {
		m.landed = applied.commit
	}
}

// tree chooses what lands and by which route, and returns the merged tree.
//
// The uncommitted changes that the session began with come along if they are
// still pending, unless the user has committed something that conflicts with them.
func (m *merge) tree(ctx context.Context) (string, error) {
	b := m.w.bases
	pending, err := m.uncommittedPending(ctx)
	if err != nil {
		return "", err
	}
	if !pending {
		return m.treeSince(ctx, b.work)
	}
	tree, err := m.treeSince(ctx, b.committed)
	if !errors.Is(err, ErrConflict) {
		return tree, err
	}
	if tree, ownErr := m.treeSince(ctx, b.work); ownErr == nil {
		return tree, nil
	}
	return "", err
}

// uncommittedPending reports whether the uncommitted changes that the session began with are still to be committed.
// They are not once the user has committed them, has committed the session's work without them, or has thrown any away.
func (m *merge) uncommittedPending(ctx context.Context) (bool, error) {
	b := m.w.bases
	if b.committed == b.work || m.landed != "" {
		return false, nil
	}
	ours, err := m.oursOrEmpty()
	if err != nil {
		return false, err
	}
	tree, err := m.into.mergeSharing(ctx, ours, b.work, b.committed.commit)
	if errors.Is(err, ErrConflict) { // which the session's own work may resolve
		ours, tree = b.committed, b.work.tree
	} else if err != nil {
		return false, err
	}
	lacking, err := m.w.objects.diff(ours.tree, tree)
	if err != nil || len(lacking) == 0 {
		return false, err
	}
	path, err := m.firstThrownAway(ctx, lacking)
	if path != "" {
		m.w.notify("the uncommitted changes that the session began with stay out, since the checkout no longer has the one to " + shortPath(path))
	}
	return path == "", err
}

// firstThrownAway returns the path of an uncommitted change that the user has taken back, if there is one.
func (m *merge) firstThrownAway(ctx context.Context, uncommitted items) (string, error) {
	c := m.checkout
	// The state of a submodule is not read from the disk.
	paths := uncommitted.where(func(path string, i item) bool { return !isSubmodule(path, i) }).paths()
	onDisk, err := c.peekFiles(ctx, paths)
	if err != nil {
		return "", err
	}
	applied, err := m.w.objects.revision(m.into.commit(ctx, m.w.ref("landed")))
	if err != nil {
		return "", err
	}
	for _, path := range paths {
		file := c.at(onDisk, path)
		byApply := applied.commit != "" && file == c.at(applied.tree, path)
		if file == c.at(m.ours.tree, path) && file != uncommitted[path] && !byApply {
			return path, nil
		}
	}
	return "", nil
}

// treeSince returns ours with the changes that the session's history has after a commit.
func (m *merge) treeSince(ctx context.Context, since revision) (string, error) {
	m.since = since
	m.route = m.chooseRoute(ctx)
	head := m.w.head
	if m.route != replayed && (m.ours.commit == "" || m.into.descends(ctx, head.commit, m.ours.commit)) {
		return head.tree, nil
	}
	if m.route != replayed {
		return m.into.mergeSharing(ctx, m.ours, head, m.landed)
	}
	ours, err := m.oursOrEmpty()
	if err != nil {
		return "", err
	}
	tree, err := m.into.mergeSharing(ctx, ours, head, m.landed, since.commit)
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		conflict.Since = since.commit
	}
	return tree, err
}

// oursOrEmpty gives a branch without commits the empty tree.
func (m *merge) oursOrEmpty() (revision, error) {
	tree, err := m.into.objects.edit(m.ours.tree, nil)
	return revision{m.ours.commit, tree}, err
}

func (m *merge) chooseRoute(ctx context.Context) route {
	switch since, ours := m.since.commit, m.ours.commit; {
	case since == "":
		return direct
	case ours == "":
		if files, err := m.w.objects.readTree(m.since.tree); err == nil && len(files) == 0 {
			return direct
		}
	case m.into.descends(ctx, ours, since):
		return direct
	case m.options.Squash && !m.into.descends(ctx, since, ours): // one commit cannot join two histories
	case m.into.descends(ctx, "HEAD@{upstream}", since):
		return withUpstream
	}
	return replayed
}

// bringsUncommitted reports whether the uncommitted changes that the session began with land now.
func (m *merge) bringsUncommitted() bool { return m.since != m.w.bases.work }

// takenChanges returns the user's uncommitted changes that land, as the checkout had them when the session began.
func (m *merge) takenChanges() (items, error) {
	w := m.w
	if !m.bringsUncommitted() {
		return items{}, nil
	}
	parent, err := w.objects.firstParent(w.base.commit)
	if err != nil {
		return nil, err
	}
	return w.objects.diff(parent.tree, w.base.tree)
}

// holds reports whether a tree has all that work has changed since the session's base.
func (w *Worktree) holds(ctx context.Context, tree string, work revision) bool {
	if tree == "" {
		return false
	}
	merged, err := w.repo.mergeFrom(ctx, w.bases.work.commit, tree, work.tree)
	return err == nil && merged == tree
}
