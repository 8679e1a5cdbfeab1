package worktree

import (
	"context"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
)

// HeldLanding returns a session's head as it was at its last merge or apply, if a tree still has that work.
// Base is the commit that the work sits on. The session need not be open.
func HeldLanding(ctx context.Context, repo *git.Repo, id, base, tree string) string {
	line := &lineage.Line{Repo: repo, ID: id}
	line.Bases.Work.Commit = base
	landed, err := line.Landed()
	if err != nil || landed.Commit == "" || !line.StillHeld(ctx, tree, landed) {
		return ""
	}
	return landed.Commit
}
