package transfer

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/berth/berth/worktree/inside"
)

// borrowingNote is among a sandbox's notes until StopBorrowing has finished.
const borrowingNote = notePrefix + "borrowing"

// StopBorrowing upgrades a sandbox whose git directory borrowed all of the
// repository's objects, or all that an SSH host had been sent. Such a sandbox has
// been filled and yet has no packs. It gets its history, and whatever else the
// agent's branches, stashes and index need. Any other sandbox is left as it is.
func (o *Outbound) StopBorrowing(ctx context.Context, sandbox inside.Sandbox) error {
	if sandbox.Shelf == nil {
		return nil
	}
	// Commands cannot write the notes, so no agent can have this done again, for objects of its choice.
	notes, err := readNotes(ctx, sandbox.Packs.Changes)
	if err != nil || len(notes) > 0 && !slices.ContainsFunc(notes, func(n note) bool { return n.name == borrowingNote }) {
		return err
	}
	if err := apply(ctx, sandbox.Packs, textFile(borrowingNote, "")); err != nil {
		return err
	}
	h, err := o.HistoryFor(ctx, sandbox)
	if err != nil {
		return err
	}
	s := &sender{Outbound: o, sandbox: sandbox, history: h}
	if err := s.send(ctx); err != nil {
		return err
	}
	if err := apply(ctx, sandbox.GitDir, textFile(alternatesFile, sandbox.PacksPath+"\n")); err != nil {
		return err
	}
	if err := s.sendWhatGitMisses(ctx); err != nil {
		return err
	}
	return apply(ctx, sandbox.Packs, removal(borrowingNote))
}

// sendWhatGitMisses sends the objects that `git fsck` in the sandbox complains of, with all that they lead to.
func (s *sender) sendWhatGitMisses(ctx context.Context) error {
	complaints, err := inside.Output(ctx, s.sandbox, inside.Git+"fsck --connectivity-only --no-dangling --no-progress 2>&1; true")
	if err != nil {
		return err
	}
	ids := regexp.MustCompile(fmt.Sprintf(`\b[0-9a-f]{%d}\b`, len(s.history.head))).FindAllString(complaints, -1)
	if len(ids) == 0 {
		return nil
	}
	before, err := listCommits(ctx, s.Repo, slices.Concat(ids, negated(s.history.tips(), "")))
	if err != nil {
		return err
	}
	return s.sendObjects(ctx, withoutParents(slices.Concat(ids, before), []string{s.history.base}), note{kind: s.history.kind})
}
