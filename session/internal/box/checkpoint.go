package box

import (
	"context"
	"errors"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// Checkpoint records what has changed in the sandbox, if that is up. A lost sandbox is
// no failure: the next command replaces it, and recovers what it can.
func (b *Box) Checkpoint(reason worktree.Reason) error {
	sandbox := b.current().sandbox
	if sandbox == nil || !b.hasCheckpoints() {
		return nil
	}
	err := b.files.Record(context.Background(), sandbox.Workspace(), reason)
	switch {
	case errors.Is(err, backends.ErrLost):
		b.step.missed()
		return nil
	case err != nil:
		return err
	}
	b.step.saved()
	b.stopIfDiskIsLow(sandbox)
	return nil
}

// SaveResult stores a tool's result, together with a checkpoint if the call has changed files.
func (b *Box) SaveResult(result agent.ToolResult) error {
	if !b.HasStarted() {
		return b.ledger.Save(result)
	}
	stored, err := b.ledger.WithResult(result, func() error { return b.Checkpoint(worktree.Work) })
	if stored || err != nil {
		return err
	}
	// The model has its result already, and hears of the loss at its next command.
	sandbox := b.current().sandbox
	if b.hasCheckpoints() && sandbox != nil && sandbox.Lost() && !b.step.toldOfLoss() {
		result.Output += "\n\n[Berth] The sandbox was lost before the files of this call were saved. Check them before you go on."
		result.Entry.Text = result.Output
	}
	return b.ledger.Save(result)
}

// Collect takes in all of a running sandbox's work: its files, its commits and what it leaves out.
func (b *Box) Collect(ctx context.Context, sandbox *backends.Sandbox) error {
	if !b.hasCheckpoints() {
		return nil
	}
	if err := b.files.Collect(ctx, b.ForFiles(sandbox)); err != nil {
		return err
	}
	b.step.saved()
	return sandbox.Refused()
}

// Finish ends the sandbox, with all its work taken in. StepLost says that the files of the last step are gone, and that nobody has heard of that.
func (b *Box) Finish(ctx context.Context) (stepLost bool, err error) {
	if b.current().sandbox != nil {
		err = b.collectAndClose(ctx)
	}
	givenUp := errors.Is(err, backends.ErrAway) && b.impatient.Err() != nil
	if errors.Is(err, backends.ErrLost) && !givenUp {
		if err = b.connect(ctx, false); err == nil {
			err = b.collectAndClose(ctx)
		}
	}
	return b.step.takeLoss(), err
}

func (b *Box) collectAndClose(ctx context.Context) error {
	sandbox := b.current().sandbox
	defer sandbox.Close()
	if !b.hasCheckpoints() {
		return nil
	}
	if err := sandbox.Quiet(ctx); err != nil {
		return err
	}
	if err := b.Collect(ctx, sandbox); err != nil {
		return err
	}
	return errors.Join(b.setUnsaved(false), sandbox.Mark(ctx, markLive, ""))
}

func (b *Box) setUnsaved(unsaved bool) error {
	return b.ledger.Update(func(r *store.Session) { r.Unsaved = unsaved })
}

// TakeInEdits makes checkpoints of what background commands and the user have changed while a chat was idle.
func (b *Box) TakeInEdits(ctx context.Context) error {
	switch {
	case !b.hasCheckpoints():
		return nil
	case b.layout.Borrowed:
		return b.Checkpoint(worktree.Edit)
	}
	if err := b.Checkpoint(worktree.Work); err != nil {
		return err
	}
	return b.takeInUsersEdits(ctx)
}

// takeInUsersEdits makes a checkpoint of what the user has changed in a folder that the sandbox only has a copy of.
func (b *Box) takeInUsersEdits(ctx context.Context) error {
	if b.inPlace() {
		return b.files.Capture(ctx, b.files.Folder(), worktree.Edit)
	}
	return b.files.CatchUp(ctx)
}

func (b *Box) inPlace() bool { return b.options.Site.Record.Location() != store.InWorktree }

// stores returns the folders on this machine in which the session's work is kept, whose disks are watched.
func (b *Box) stores() []string {
	stores := []string{b.options.Settings.Home, b.options.Session.Repo.Common}
	if b.inPlace() && !b.layout.Borrowed {
		stores = append(stores, b.ledger.Record().Checkout)
	}
	return stores
}

// CheckDisks returns why the session must stop, if a disk has become nearly full.
func (b *Box) CheckDisks(sandbox *backends.Sandbox) error {
	if err := sandbox.CheckDisks(); err != nil {
		return hint.For(err).Hint("%s", b.options.DiskHint())
	}
	return nil
}

// stopIfDiskIsLow ends the turn after the step that is under way.
func (b *Box) stopIfDiskIsLow(sandbox *backends.Sandbox) {
	if err := b.CheckDisks(sandbox); err != nil {
		b.fail(err)
	}
}
