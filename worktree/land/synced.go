package land

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/berth/berth/internal/git"
)

// A session that sits on synced changes may have changed, renamed or moved the files that hold them.
// Its merge commits only its own work, and the user's uncommitted changes are carried over to that commit by a merge of whole trees.

// A carry has the trees of a checkout whose uncommitted changes move to another commit.
type carry struct {
	// The before trees are the files and the index now, and the after trees what they become.
	filesBefore, filesAfter string
	indexBefore, indexAfter string
}

// commitBesideSynced is [merge.commit] for a session that sits on synced changes. It also returns what becomes of the checkout.
// Its error says so if the work cannot be committed without the user's uncommitted changes.
func (m *merge) commitBesideSynced(ctx context.Context) (git.Revision, carry, error) {
	merged, err := m.commit(ctx)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		if _, _, err := m.filesWithWork(ctx, m.oursOrEmpty.Tree); err == nil { // it fits the files, but not the last commit
			return merged, carry{}, inseparable(conflict.Paths)
		}
	}
	if unchecked, ok := errors.AsType[*UncheckedError](err); ok { // work that cannot land is not worth a check
		_, obstacle := m.carryOver(ctx, unchecked.Merged.Tree)
		return merged, carry{}, cmp.Or(obstacle, err)
	}
	if err != nil || m.since.Commit == "" { // without since, the branch has the session's head
		return merged, carry{}, err
	}
	carried, err := m.carryOver(ctx, cmp.Or(merged.Tree, m.oursOrEmpty.Tree))
	return merged, carried, err
}

func inseparable(paths []string) error {
	return &git.ConflictError{Paths: paths, Uncommitted: true, Inseparable: true}
}

// carryOver works out the files and the index on top of the merged tree.
func (m *merge) carryOver(ctx context.Context, merged string) (c carry, err error) {
	var applied string
	if c.filesBefore, applied, err = m.filesWithWork(ctx, merged); err != nil {
		return c, asUncommitted(err)
	}
	c.filesAfter, err = m.into.MergeFrom(ctx, m.ours.Commit, c.filesBefore, merged)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return c, inseparable(conflict.Paths)
	} else if err != nil {
		return c, err
	}
	// Where the two differ, the work alters an uncommitted change. Either that change or a part of the work would be lost.
	differing, err := m.into.Objects.Diff(c.filesAfter, applied)
	if err != nil {
		return c, err
	}
	if len(differing) > 0 {
		return c, inseparable(differing.Paths())
	}
	if c.indexBefore, err = m.checkout.writeTree(ctx); err != nil {
		return c, err
	}
	c.indexAfter, err = m.into.MergeFrom(ctx, m.ours.Commit, c.indexBefore, merged)
	return c, asUncommitted(err)
}

// asUncommitted has a conflict say that uncommitted changes are in the way.
func asUncommitted(err error) error {
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		conflict.Uncommitted = true
	}
	return err
}

// filesWithWork returns the tree of the checkout's files, and that tree with the session's work as an apply would bring it in.
// Of the untracked files, it has those at a path that the sync, the work or the merged tree has changed.
func (m *merge) filesWithWork(ctx context.Context, merged string) (files, applied string, err error) {
	line := m.work.Line
	// That is the last of the session's commits whose files the checkout has had.
	known, err := line.Repo.Objects.Revision(cmp.Or(m.landed, line.Bases.Work.Commit))
	if err != nil {
		return "", "", err
	}
	touched := git.Files{}
	for _, tree := range []string{known.Tree, line.Head.Tree, merged} {
		changes, err := line.Repo.Objects.Diff(m.ours.Tree, tree)
		if err != nil {
			return "", "", err
		}
		maps.Copy(touched, changes)
	}
	err = m.checkout.aside(func(scratch *checkout) (err error) {
		files, err = scratch.readTracked(ctx, touched.Paths())
		return err
	})
	if err != nil {
		return "", "", err
	}
	applied, err = m.into.MergeFrom(ctx, known.Commit, files, line.Head.Tree)
	return files, applied, err
}

// advanceCarrying moves the checkout to a commit, with the files and the index that have been worked out.
func (c *checkout) advanceCarrying(ctx context.Context, to git.Revision, carried carry, reason string) error {
	c.lock.showProgress()
	changes, err := c.repo.Objects.Diff(carried.filesBefore, carried.filesAfter)
	if err != nil {
		return err
	}
	restaged, err := c.repo.Objects.Diff(carried.indexBefore, carried.indexAfter)
	if err != nil {
		return err
	}
	for path := range restaged {
		changes[path] = c.at(carried.filesAfter, path)
	}
	onDisk, err := c.readFiles(ctx, changes.Paths())
	if err != nil {
		return err
	}
	unforeseen := changes.Filter(func(path string, _ git.Entry) bool { return c.at(onDisk, path) != c.at(carried.filesBefore, path) })
	if len(unforeseen) > 0 {
		return &git.ConflictError{Paths: unforeseen.Paths(), Uncommitted: true}
	}
	for path, after := range changes {
		if after != c.at(to.Tree, path) && !c.at(onDisk, path).Exists() {
			// A rename has taken an uncommitted change along, perhaps to a path that a sparse checkout leaves out.
			c.index.Runner = c.index.WithConfig("core.sparseCheckout=false")
			break
		}
	}
	return c.commit(ctx, changes, journalPlan{To: to.Commit, Index: carried.indexAfter}, reason)
}
