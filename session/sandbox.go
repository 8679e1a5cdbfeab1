package session

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/worktree"
)

// maxLosses bounds how often one turn replaces a lost sandbox.
const maxLosses = 5

func (t *turn) startSandbox() {
	defer close(t.started)
	t.reportRepositories = t.watchForRepositories()
	t.bringUp(t.ctx, true)
}

// bringUp starts the sandbox with the session's files, and runs the setup.
// A failure ends the turn.
func (t *turn) bringUp(ctx context.Context, newTurn bool) {
	t.busy("starting the sandbox")
	defer t.busy("")
	var err error
	for {
		if err = t.connect(ctx, newTurn); err == nil {
			if newTurn {
				close(t.filled)
			}
			newTurn, err = false, t.runSetup(ctx)
		}
		// A cluster may take a pod away at any moment.
		if !errors.Is(err, backends.ErrLost) || !t.layout.Container || t.losses == maxLosses || ctx.Err() != nil {
			break
		}
		t.dropSandbox()
	}
	if err != nil && ctx.Err() == nil {
		t.failure = err
		t.cancel()
	}
}

func (t *turn) connect(ctx context.Context, newTurn bool) error {
	prepared := make(chan error, 1)
	go func() { prepared <- t.prepareFiles(ctx, newTurn) }()
	wait := sync.OnceValue(func() error { return <-prepared })
	// A folder that is to be mounted must be there first.
	if t.layout.Borrowed && wait() != nil {
		return wait()
	}
	box, err := backends.Open(ctx, t.backend, t.layout, backends.Options{Stores: t.stores(), Dir: t.record.Dir, Hash: t.repo.Hash, Ignore: t.repo.IgnoreRules(), IgnoreCase: t.repo.IgnoresCase(), Ports: t.ports})
	if err == nil {
		err = errors.Join(t.joinNetwork(ctx, box), t.provideFetched(ctx, box))
		t.provideSkills(ctx, box)
	}
	if err = errors.Join(err, wait()); err == nil && t.hasCheckpoints {
		err = t.fill(ctx, box, newTurn)
	}
	if err == nil {
		t.box = box
	} else if box != nil {
		_ = box.Close() // the first error is the one to report
	}
	return err
}

// sandbox returns the sandbox once it is up, in place of a lost one if need
// be. The note tells the model what it has lost with that.
func (t *turn) sandbox(ctx context.Context) (box *backends.Sandbox, note string, err error) {
	select {
	case <-t.started:
	case <-ctx.Done():
		return nil, "", fmt.Errorf("not run: %w", context.Cause(ctx))
	}
	if t.failure == nil && t.box != nil && t.box.Lost() {
		if t.dropSandbox(); t.losses > maxLosses {
			t.failure = fmt.Errorf("the sandbox was lost %d times\nhint: `berth doctor` checks it", t.losses)
			t.cancel()
		} else {
			t.bringUp(ctx, false)
		}
		note = "The sandbox was lost and started again, so what the call before this one changed may be missing. " + t.lost()
	}
	if t.box == nil || t.failure != nil || ctx.Err() != nil {
		return nil, "", fmt.Errorf("not run: %w", errors.Join(t.failure, ctx.Err()))
	}
	return t.box, note, nil
}

func (t *turn) dropSandbox() {
	if t.box != nil {
		_ = t.box.Close() // the call that met the loss has reported it
	}
	t.box = nil
	t.losses++
}

// startsAfresh reports whether a command of a step or a check, which has failed with err, is to run
// again. It is if its container was lost with all that it had done, and a new one has taken its place.
func (t *turn) startsAfresh(ctx context.Context, err error) bool {
	if !errors.Is(err, backends.ErrLost) || !t.layout.Container || !t.layout.Confined {
		return false
	}
	if _, _, failure := t.sandbox(ctx); failure != nil || !t.rebuilt {
		return false
	}
	t.owner().notify(inOneLine(err) + "; its command starts afresh in a new one")
	return true
}

// lost says what a sandbox that has just been started lacks of the one before.
func (t *turn) lost() string {
	switch {
	case t.layout.Borrowed && t.layout.Container:
		return "It has the same workspace. Background processes, shell state, installed packages and commits of an unfinished turn are gone."
	case (t.rebuilt || t.moved) && !t.layout.Borrowed:
		return "It has the last checkpoint's files. Ignored files, background processes, shell state and commits of an unfinished turn are gone."
	case t.layout.Container:
		return "Background processes have ended, and the shell's directory and variables are reset."
	}
	return "Background processes have ended, /tmp is empty, and the shell's directory and variables are reset."
}

// checkpoint records what has changed in a sandbox that is up. A lost one is
// no failure: the next command replaces it, and recovers what it can.
func (t *turn) checkpoint(reason worktree.Reason) error {
	if t.box == nil || !t.hasCheckpoints {
		return nil
	}
	err := t.files.Record(context.WithoutCancel(t.ctx), t.box.Workspace(), reason)
	switch {
	case errors.Is(err, backends.ErrLost):
		t.step.missed = true
		return nil
	case err != nil:
		return err
	}
	t.step.saved()
	t.stopIfDiskIsLow(t.box)
	return nil
}

// collect ends the sandbox, with all its work taken in.
func (t *turn) collect(ctx context.Context) error {
	if t.box == nil {
		return nil
	}
	err := t.collectOnce(ctx)
	if !errors.Is(err, backends.ErrLost) {
		return err
	}
	if err := t.connect(ctx, false); err != nil {
		return err
	}
	return t.collectOnce(ctx)
}

func (t *turn) collectOnce(ctx context.Context) error {
	defer t.box.Close()
	if !t.hasCheckpoints {
		return nil
	}
	if err := t.box.Quiet(ctx); err != nil {
		return err
	}
	if err := t.collectFiles(ctx, t.box); err != nil {
		return err
	}
	return errors.Join(t.setUnsaved(false), t.box.Mark(ctx, markLive, ""))
}
