package worktree

import (
	"context"
	"io"
	"slices"
)

// overlook has git in the sandbox leave alone the tracked files at and below paths, such as
// those that a mount covers. It would otherwise commit what lies there, or write over it.
func overlook(ctx context.Context, sandbox Sandbox, paths []string) {
	if sandbox.GitDir == nil {
		return
	}
	for some := range slices.Chunk(paths, 256) { // a line has a limit
		overlookSome(ctx, sandbox, some)
	}
}

func overlookSome(ctx context.Context, sandbox Sandbox, paths []string) {
	list := insideGit + "--literal-pathspecs ls-files -z --"
	for _, path := range paths {
		list += " " + quoteWord(path)
	}
	_ = sandbox.Shell(ctx, list+" | "+insideGit+"update-index -z --skip-worktree --stdin", io.Discard) // the sandbox may have no git
}
