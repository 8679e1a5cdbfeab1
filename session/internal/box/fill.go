package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/worktree"
	"github.com/berth/berth/worktree/inside"
)

// Marks that a sandbox keeps with its files.
const (
	// markFilled is set once the first files are all there.
	markFilled = "filled"
	// markSetup is the setup that has run to its end.
	markSetup = "set-up"
	// markLive counts the checkpoints that the sandbox was filled from. It is
	// set only while the sandbox may hold work that the host has not seen.
	markLive = "live"
)

// gitLimit bounds a git command that Berth runs in the sandbox.
const gitLimit = 5 * time.Minute

// prepareFiles does the work on the host that need not wait for the sandbox.
func (b *Box) prepareFiles(ctx context.Context, newTurn bool) error {
	switch {
	case !b.layout.Borrowed:
		return b.files.Begin(ctx, b.files.Folder())
	case b.inPlace(): // the guest looks at the folder
		return b.files.Lend(ctx)
	}
	err := b.files.Begin(ctx, nil)
	if err == nil && newTurn && b.options.Resumed {
		err = b.files.CatchUp(ctx)
	}
	if err != nil {
		return err
	}
	return b.files.Lend(ctx)
}

// fill gives a sandbox the last checkpoint's files, after taking in whatever is newer than that checkpoint.
func (b *Box) fill(ctx context.Context, sandbox *backends.Sandbox, newTurn bool) error {
	rebuilt := sandbox.Marked(ctx, markFilled) == ""
	b.change(func(s *state) { s.rebuilt = rebuilt })
	record := b.ledger.Record()
	switch {
	case !rebuilt:
		if err := b.files.StopBorrowing(ctx, b.ForFiles(sandbox)); err != nil {
			return fmt.Errorf("cannot give the %s sandbox its history: %w", record.Backend, withSpaceHint(err))
		}
	case !record.Unsaved:
	case newTurn:
		giveUpUnsaved(b.ledger, "that is gone")
	case !b.layout.Borrowed && !record.Role.Throwaway():
		b.ledger.Notify(b.step.replaced())
	}
	if err := b.recoverWork(ctx, sandbox, newTurn); err != nil {
		return err
	}
	b.step.saved()
	_ = sandbox.CheckDisks() // work that still finds no room must not stop the commands that would make some
	if !rebuilt {
		// Half-written files must never be taken for work.
		if err := sandbox.Mark(ctx, markLive, ""); err != nil {
			return err
		}
	}
	if _, err := b.options.Session.SearchIncluded(ctx, b.options.Above); err != nil {
		return err
	}
	b.Busy(copying)
	if err := b.files.Fill(ctx, b.ForFiles(sandbox), rebuilt, b.showCopying); err != nil {
		return fmt.Errorf("cannot bring the files into the %s sandbox: %w", record.Backend, withSpaceHint(err))
	}
	return errors.Join(b.setUnsaved(true), sandbox.Mark(ctx, markFilled, "yes"), b.markLive(ctx, sandbox))
}

const copying = "copying the files"

func (b *Box) showCopying(done, total int, inBytes bool) {
	if inBytes || done%256 == 0 {
		b.ledger.Show(agent.Waiting{For: copying, Done: done, Total: total, Bytes: inBytes, Sandbox: true})
	}
}

// withSpaceHint goes by the system's words for a full disk, since the error may come from another machine.
func withSpaceHint(err error) error {
	if !strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		return err
	}
	return hint.For(err).Default("free some space where the sandbox is; `berth prune` and `berth discard` remove those of other sessions")
}

// recoverWork takes in what there is beyond the last checkpoint: in the sandbox after a crash or a loss, and in the user's own folders.
func (b *Box) recoverWork(ctx context.Context, sandbox *backends.Sandbox, newTurn bool) error {
	if len(b.ledger.Checkpoints()) == 0 {
		return b.files.Begin(ctx, sandbox.Workspace())
	}
	live := !b.current().rebuilt && b.isLive(ctx, sandbox)
	if live {
		if err := b.files.Collect(ctx, b.ForFiles(sandbox)); err != nil {
			return err
		}
	}
	switch {
	case b.layout.Borrowed && live:
		return nil
	case b.layout.Borrowed && !newTurn:
		return b.files.Capture(ctx, sandbox.Workspace(), worktree.Work)
	case b.layout.Borrowed:
		return b.files.Capture(ctx, sandbox.Workspace(), worktree.Edit)
	case newTurn && b.options.Resumed:
		return b.takeInUsersEdits(ctx)
	}
	return nil
}

// markLive notes in the sandbox that it has the last checkpoint, and may have more from now on.
func (b *Box) markLive(ctx context.Context, sandbox *backends.Sandbox) error {
	return sandbox.Mark(ctx, markLive, strconv.Itoa(len(b.ledger.Checkpoints())))
}

// isLive reports whether the sandbox may be ahead of the last checkpoint. It is not, once the user or another sandbox has changed the files.
func (b *Box) isLive(ctx context.Context, sandbox *backends.Sandbox) bool {
	filledFrom, err := strconv.Atoi(sandbox.Marked(ctx, markLive))
	checkpoints := b.ledger.Checkpoints()
	if err != nil || filledFrom < max(1, b.ledger.Record().MovedAt) || filledFrom > len(checkpoints) {
		return false
	}
	return !slices.ContainsFunc(checkpoints[filledFrom:], fromOutside)
}

// fromOutside reports whether a checkpoint was made behind the sandbox's back.
func fromOutside(c agent.Checkpoint) bool {
	return slices.Contains([]worktree.Reason{worktree.Edit, worktree.Undo, worktree.Steps, worktree.Sync}, worktree.Reason(c.Reason))
}

// Refresh readies a sandbox that has been idle for more work. It brings the files and the git directory up to the session's, if they are behind.
func (b *Box) Refresh(ctx context.Context) error {
	if err := b.TakeInEdits(ctx); err != nil {
		return err
	}
	sandbox := b.current().sandbox
	if !b.hasCheckpoints() || b.files.Seeded() && (b.layout.Borrowed || b.isLive(ctx, sandbox)) {
		return nil
	}
	return b.Refill(ctx)
}

// Refill gives a sandbox that is up the session's last checkpoint and its head.
func (b *Box) Refill(ctx context.Context) error {
	sandbox := b.current().sandbox
	if err := sandbox.Mark(ctx, markLive, ""); err != nil {
		return err
	}
	if err := b.files.Fill(ctx, b.ForFiles(sandbox), false, func(int, int, bool) {}); err != nil {
		return err
	}
	return b.markLive(ctx, sandbox)
}

// ForFiles returns the sandbox as the worktree package uses it.
func (b *Box) ForFiles(sandbox *backends.Sandbox) inside.Sandbox {
	shell := func(ctx context.Context, line string, stdout io.Writer) error {
		ctx, cancel := sandbox.WithLimit(ctx, gitLimit)
		defer cancel()
		result, err := sandbox.Run(ctx, backends.Command{Line: []byte(line), Dir: ".", Isolated: true, Plain: true}, stdout, io.Discard)
		if err == nil && result.Code != 0 {
			err = fmt.Errorf("a command of Berth's in the sandbox exited with %d", result.Code)
		}
		return err
	}
	return inside.Sandbox{
		Workspace: sandbox.Workspace(), GitDir: sandbox.GitDir(), Foreign: b.layout.Foreign, Prepared: b.Preparation.choice.Key != "", Shell: shell,
		Packs: sandbox.Packs(), PacksPath: b.layout.Packs, PackDir: sandbox.PackDir(), Shelf: sandbox.Shelf(),
		Unpack: sandbox.Unpack, Depth: b.options.Site.Settings.Terminal.GitDepth, Far: b.layout.Far,
	}
}
