package transfer

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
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
	if err := applyFile(ctx, sandbox.Packs, change.File{Path: borrowingNote, Mode: change.Regular}, ""); err != nil {
		return err
	}
	h, err := o.HistoryFor(ctx, sandbox)
	if err != nil {
		return err
	}
	s := o.newSender(sandbox, h, nil)
	if err := s.send(ctx); err != nil {
		return err
	}
	if err := applyFile(ctx, sandbox.GitDir, change.File{Path: alternatesFile, Mode: change.Regular}, sandbox.PacksPath+"\n"); err != nil {
		return err
	}
	if err := s.sendWhatGitMisses(ctx); err != nil {
		return err
	}
	return applyFile(ctx, sandbox.Packs, change.File{Path: borrowingNote}, "")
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
	before, err := listCommits(ctx, s.repo, slices.Concat(ids, negated(s.history.tips(), "")))
	if err != nil {
		return err
	}
	p, err := newPacker(s.repo, s.stateDir, s.sandbox)
	if err != nil {
		return err
	}
	defer p.remove()
	if err := p.listExactly(ctx, slices.Concat(ids, before), []string{s.history.base}); err != nil {
		return err
	}
	return s.sendListed(ctx, p, note{kind: s.history.kind})
}

func applyFile(ctx context.Context, folder change.Files, f change.File, content string) error {
	return folder.Apply(ctx, func(visit change.Visit) error { return visit(f, strings.NewReader(content)) })
}
