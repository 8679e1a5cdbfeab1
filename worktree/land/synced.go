package land

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/internal/git"
)

// syncedEdits has, by path, the files with uncommitted edits that a sync has given to the session, and that the session has changed further.
// A merge commits only the session's changes to them. The user's edits stay in the checkout, uncommitted.
type syncedEdits map[string]syncedEdit

// A syncedEdit is a file as the checkout has it, and as the session has it.
type syncedEdit struct{ before, after git.Entry }

// keepSynced takes the outcome of [merge.commit], and returns the edits that must stay uncommitted beside that commit.
// Its error says so if the session's work cannot be committed without one of those edits.
func (m *merge) keepSynced(ctx context.Context, merged git.Revision, mergeErr error) (syncedEdits, error) {
	conflict, conflicts := errors.AsType[*git.ConflictError](mergeErr)
	if mergeErr != nil && !conflicts || m.since.Commit == "" || !m.work.Line.SitsOnSyncedEdits() {
		return nil, mergeErr
	}
	edits, err := m.findSynced(ctx)
	if err != nil {
		return nil, err
	}
	var inseparable []string
	for path := range edits {
		if conflicts && slices.Contains(conflict.Paths, path) || !conflicts && m.checkout.at(merged.Tree, path) == m.checkout.at(m.ours.Tree, path) {
			inseparable = append(inseparable, path)
		}
	}
	if len(inseparable) > 0 {
		slices.Sort(inseparable)
		return nil, &git.ConflictError{Paths: inseparable, Uncommitted: true, Inseparable: true}
	}
	return edits, mergeErr
}

func (m *merge) findSynced(ctx context.Context) (syncedEdits, error) {
	line, c := m.work.Line, m.checkout
	// That is the last of the session's trees which the checkout has had.
	known, err := line.Repo.Objects.TreeOf(cmp.Or(m.landed, line.Bases.Work.Commit))
	if err != nil {
		return nil, err
	}
	changes, err := line.Repo.Objects.Diff(known, line.Head.Tree)
	if err != nil {
		return nil, err
	}
	changes = changes.Filter(func(path string, _ git.Entry) bool { return c.at(known, path) != c.at(m.ours.Tree, path) })
	if len(changes) == 0 {
		return nil, nil
	}
	onDisk, err := c.peekFiles(ctx, changes.Paths())
	edits := syncedEdits{}
	for path, after := range changes {
		if before := c.at(known, path); c.at(onDisk, path) == before {
			edits[path] = syncedEdit{before, after}
		}
	}
	return edits, err
}
