package box

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/berth/berth/worktree"
)

// Version returns a text that changes whenever a tool changes the files. With fresh, it looks at the sandbox first.
func (t *Tools) Version(fresh bool) string {
	b := t.box
	switch sandbox := b.current().sandbox; {
	case !fresh || !b.HasStarted() || sandbox == nil:
	case b.hasCheckpoints():
		_ = b.Checkpoint(worktree.Work) // the journal tries again with the call's result, and reports a failure
	default:
		files, _ := sandbox.Workspace().List(context.Background(), nil) // the next call reports a lost sandbox
		t.listed = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, files)))
	}
	return t.listed + b.ledger.LastWork()
}

// Changed returns a line for each file that the session has changed.
func (t *Tools) Changed() []string {
	b := t.box
	lines := slices.Clone(b.touchedAtStart)
	if b.HasStarted() {
		lines = b.files.Touched()
	}
	for i, line := range lines {
		lines[i] = b.options.Mask.Text(line)
	}
	return lines
}

// LostStep returns what the model must hear of a step whose result it has, and whose files are gone.
func (t *Tools) LostStep(ctx context.Context) string {
	b := t.box
	if !b.HasStarted() {
		return ""
	}
	if b.step.mayBeLost() {
		_, _ = b.Ready(ctx) // a failure ends the turn
	}
	if !b.step.takeLoss() {
		return ""
	}
	t.takeNews() // which would say less
	return "The sandbox was lost before it had saved the files of the last step that ran in it. " +
		"That step is lost: nothing that it changed is in the workspace or on the branch. Do it again if it is still needed. " + b.Lacks()
}
