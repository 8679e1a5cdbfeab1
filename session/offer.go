package session

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/worktree"
)

// maxPatch bounds one that is put into a sandbox.
const maxPatch = 16 << 20

// offer makes a child's work readable in the turn's sandbox, which may be nil, and tells the model how.
func (t *turn) offer(ctx context.Context, box *backends.Sandbox, child *session) string {
	branch := worktree.BranchName(child.id)
	var ways []string
	if box != nil && box.GitDir() != nil && t.files.Offer(ctx, t.forFiles(box), child.files) == nil {
		ways = append(ways, fmt.Sprintf("`git diff %.12s %s`, or `git show %[2]s:PATH`", child.record.Base, branch))
	}
	// An image may have no git.
	patch, file := &capped{room: maxPatch}, path.Join(cmp.Or(lookup(t.layout.Env, "TMPDIR"), "/tmp"), "berth-"+child.id+".patch")
	if box != nil && child.files.Diff(ctx, patch, false) == nil && !patch.full && box.Write(ctx, file, patch.data) == nil {
		ways = append(ways, "the patch "+file)
	}
	if len(ways) == 0 {
		return "Its work is kept for the user on the branch " + branch + "."
	}
	return fmt.Sprintf("Its work is kept on the branch %s. In your sandbox, read it with %s.", branch, strings.Join(ways, ", or in "))
}
