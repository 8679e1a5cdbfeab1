package worktree

import (
	"context"
	"io"
	"strings"
)

// overlookForeign has git in the sandbox leave alone the tracked files that a
// mount covers. It would otherwise commit the mount's files, or write over them.
func overlookForeign(ctx context.Context, sandbox Sandbox) {
	if len(sandbox.Foreign) == 0 || sandbox.GitDir == nil {
		return
	}
	list := insideGit + "--literal-pathspecs ls-files -z --"
	for _, path := range sandbox.Foreign {
		list += " '" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	_ = sandbox.Shell(ctx, list+" | "+insideGit+"update-index -z --skip-worktree --stdin", io.Discard) // the sandbox may have no git
}
