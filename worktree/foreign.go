package worktree

import (
	"context"
	"io"

	"github.com/berth/berth/internal/shell"
)

// overlookForeign has git in the sandbox leave alone the tracked files that a
// mount covers. It would otherwise commit the mount's files, or write over them.
func overlookForeign(ctx context.Context, sandbox Sandbox) {
	if len(sandbox.Foreign) == 0 || sandbox.GitDir == nil {
		return
	}
	list := insideGit + "--literal-pathspecs ls-files -z -- " + shell.Quote(sandbox.Foreign...)
	_ = sandbox.Shell(ctx, list+" | "+insideGit+"update-index -z --skip-worktree --stdin", io.Discard) // the sandbox may have no git
}
