package session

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
	"github.com/berth/berth/internal/store"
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
	if !newTurn && t.rebuilt && !t.layout.Borrowed && t.snapshot().Unsaved && t.role() != store.Checker {
		t.notify(t.step.replaced())
	}
	if !t.rebuilt {
		if err := t.files.StopBorrowing(ctx, t.forFiles(box)); err != nil {
			return fmt.Errorf("cannot give the %s sandbox its history: %w", t.record.Backend, withSpaceHint(err))
		}
	}
	if err := t.recoverWork(ctx, box, newTurn); err != nil {
		return err
	}
	t.step.saved()
	_ = box.CheckDisks() // work that still finds no room must not stop the commands that would make some
	// Half-written files must never be taken for work.
	if !t.rebuilt {
		if err := box.Mark(ctx, markLive, ""); err != nil {
			return err
		}
	}
	if _, err := t.searchIncluded(ctx); err != nil {
		return err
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
	return s.change(func(r *store.Session) { r.Unsaved = unsaved })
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
		!slices.ContainsFunc(t.checkpoints[filledFrom:], fromOutside)
}

// fromOutside reports whether a checkpoint was made behind the sandbox's back.
func fromOutside(c agent.Checkpoint) bool {
	return c.Reason == string(worktree.Edit) || c.Reason == string(worktree.Undo) || c.Reason == string(worktree.Steps)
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
		Workspace: box.Workspace(), GitDir: box.GitDir(), Foreign: t.layout.Foreign, Shell: shell,
		Packs: box.Packs(), PacksPath: t.layout.Packs, PackDir: box.PackDir(), Shelf: box.Shelf(),
		Unpack: box.Unpack, Depth: t.settings.Terminal.GitDepth, Far: t.layout.Far,
	}
}
