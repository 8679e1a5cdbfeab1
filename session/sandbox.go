package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/worktree"
)

// Marks that a sandbox keeps with its files.
const (
	// markFilled is set once the first files are all there.
	markFilled = "filled"
	// markSetup is the setup that has run to its end.
	markSetup = "setup"
	// markLive counts the checkpoints that the sandbox was filled from. It is
	// set only while the sandbox may hold work that the host has not seen.
	markLive = "live"
)

// gitLimit bounds a git command that Berth runs in the sandbox.
const gitLimit = 5 * time.Minute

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
	err := t.connect(ctx, newTurn)
	if err == nil {
		if newTurn {
			t.touched = t.files.Touched()
			close(t.filled)
		}
		err = t.runSetup(ctx)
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
	box, err := backends.Open(ctx, t.backend, t.layout, backends.Options{Dir: t.record.Dir, Hash: t.repo.Hash, Ignore: t.repo.IgnoreRules()})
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

// prepareFiles does what does not have to wait for the sandbox.
func (t *turn) prepareFiles(ctx context.Context, newTurn bool) error {
	switch {
	case !t.layout.Borrowed:
		return t.files.Begin(ctx, t.files.Folder())
	case t.record.InPlace: // the guest looks at the folder
		return t.files.Lend(ctx)
	}
	err := t.files.Begin(ctx, nil)
	if err == nil && newTurn && t.resumed {
		err = t.files.CatchUp(ctx)
	}
	if err != nil {
		return err
	}
	return t.files.Lend(ctx)
}

func (t *turn) fill(ctx context.Context, box *backends.Sandbox, newTurn bool) error {
	t.rebuilt = box.Marked(ctx, markFilled) == ""
	if newTurn && t.rebuilt && t.snapshot().Unsaved {
		t.giveUpUnsaved("that is gone")
	}
	if err := t.recoverWork(ctx, box, newTurn); err != nil {
		return err
	}
	// Half-written files must never be taken for work.
	if !t.rebuilt {
		if err := box.Mark(ctx, markLive, ""); err != nil {
			return err
		}
	}
	t.busy("copying the files")
	progress := func(done, total int, bytes bool) {
		if bytes || done%256 == 0 {
			t.client.show(t.id, agent.Waiting{For: "copying the files", Done: done, Total: total, Bytes: bytes, Sandbox: true})
		}
	}
	if err := t.files.Fill(ctx, t.forFiles(box), t.rebuilt, progress); err != nil {
		return fmt.Errorf("cannot bring the files into the %s sandbox: %w", t.record.Backend, withSpaceHint(err))
	}
	return errors.Join(t.setUnsaved(true), box.Mark(ctx, markFilled, "yes"), box.Mark(ctx, markLive, strconv.Itoa(len(t.checkpoints))))
}

// withSpaceHint goes by the words, since the error may come from another machine.
func withSpaceHint(err error) error {
	if text := err.Error(); strings.Contains(text, syscall.ENOSPC.Error()) && !strings.Contains(text, "\nhint: ") {
		return fmt.Errorf("%w\nhint: free some space where the sandbox is; `berth prune` and `berth discard` remove those of other sessions", err)
	}
	return err
}

func (s *session) setUnsaved(unsaved bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record.Unsaved = unsaved
	return s.saveLocked(nil)
}

// recoverWork takes in what there is beyond the last checkpoint: in the sandbox
// after a crash or a loss, and in the user's own folders.
func (t *turn) recoverWork(ctx context.Context, box *backends.Sandbox, newTurn bool) error {
	if len(t.checkpoints) == 0 {
		return t.files.Begin(ctx, box.Workspace())
	}
	live := !t.rebuilt && t.isLive(box.Marked(ctx, markLive))
	if live {
		if err := t.files.Collect(ctx, t.forFiles(box)); err != nil {
			return err
		}
	}
	switch {
	case t.layout.Borrowed && live:
	case t.layout.Borrowed && !newTurn:
		return t.files.Capture(ctx, box.Workspace(), worktree.Work)
	case t.layout.Borrowed:
		return t.files.Capture(ctx, box.Workspace(), worktree.Edit)
	case !newTurn || !t.resumed:
	case t.record.InPlace:
		return t.files.Capture(ctx, t.files.Folder(), worktree.Edit)
	default:
		return t.files.CatchUp(ctx)
	}
	return nil
}

// isLive reports whether a sandbox with this markLive is ahead of the last
// checkpoint. It is not once the user, or another sandbox, has changed the files.
func (t *turn) isLive(mark string) bool {
	filledFrom, err := strconv.Atoi(mark)
	return err == nil && filledFrom >= max(1, t.record.MovedAt) && filledFrom <= len(t.checkpoints) &&
		!slices.ContainsFunc(t.checkpoints[filledFrom:], byUser)
}

func byUser(c agent.Checkpoint) bool {
	return c.Reason == string(worktree.Edit) || c.Reason == string(worktree.Undo)
}

func (t *turn) forFiles(box *backends.Sandbox) worktree.Sandbox {
	shell := func(ctx context.Context, line string, stdout io.Writer) error {
		ctx, cancel := context.WithTimeout(ctx, gitLimit)
		defer cancel()
		result, err := box.Run(ctx, backends.Command{Line: []byte(line), Dir: ".", Isolated: true}, stdout, io.Discard)
		if err == nil && result.Code != 0 {
			err = fmt.Errorf("git in the sandbox exited with %d", result.Code)
		}
		return err
	}
	return worktree.Sandbox{
		Workspace: box.Workspace(), GitDir: box.GitDir(), Foreign: t.layout.Foreign, Objects: t.layout.Objects, Shell: shell,
		Packs: box.Packs(), Unpack: box.Unpack, Depth: t.settings.Terminal.GitDepth, Far: t.layout.Far,
	}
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
		_ = t.box.Close() // the call that met the loss has reported it
		t.box = nil
		t.losses++
		if t.losses > maxLosses {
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
	if errors.Is(err, backends.ErrLost) {
		return nil
	}
	return err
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
	if err := t.files.Collect(ctx, t.forFiles(t.box)); err != nil {
		return err
	}
	return errors.Join(t.setUnsaved(false), t.box.Mark(ctx, markLive, ""))
}
