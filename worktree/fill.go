package worktree

import (
	"context"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/restore"
	"github.com/berth/berth/worktree/internal/transfer"
	"github.com/berth/berth/worktree/internal/twins"
)

// fillWorkspace makes a sandbox's files the wanted ones, which are the last checkpoint's.
func (t *timeline) fillWorkspace(ctx context.Context, workspace change.Files, want git.Files, fresh bool, progress inside.Progress) error {
	if t.options.InPlace && t.lent {
		return nil
	}
	// A change to the ignore rules can bring to light files that must go too.
	for again, rounds := !t.lent, 0; again && rounds < 8; rounds++ {
		listing, err := t.reader.List(ctx, workspace, want.Paths(), want)
		if err != nil {
			return err
		}
		changes := git.Compare(listing.Have, want)
		if err := t.write(ctx, workspace, changes, progress); err != nil {
			return err
		}
		again = !fresh && restore.TouchesRules(changes)
	}
	if !fresh {
		return nil
	}
	return t.writer.FillExtras(ctx, workspace, want)
}

// overlookTwins has git in the sandbox leave alone the files that its disk has
// no room for. It would otherwise commit their twins' content in their place.
func (t *timeline) overlookTwins(ctx context.Context, sandbox inside.Sandbox, want git.Files, found twins.Set) error {
	if len(found.Clashes) == 0 {
		return nil
	}
	files, err := t.reader.List(ctx, sandbox.Workspace, want.Paths(), want)
	if err != nil {
		return err
	}
	transfer.Overlook(ctx, sandbox, files.Hidden)
	return t.reportTwins(len(files.Hidden) > 0)
}
