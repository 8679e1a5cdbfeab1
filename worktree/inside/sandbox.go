// Package inside describes a sandbox as the worktree sees it, and runs shell lines there.
package inside

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/capture"
)

// Git begins a git command in the sandbox. It keeps git from finding another repository, or from following what the agent has set up.
const Git = "GIT_DIR=.git GIT_NO_REPLACE_OBJECTS=1 git -c core.fsmonitor=false "

// Progress hears how many of a total of files, or of bytes, have been written to a sandbox.
type Progress func(done, total int, bytes bool)

// Sandbox is the part of a sandbox that files and commits pass through.
// Nothing that comes from it is trusted.
type Sandbox struct {
	Workspace change.Files
	// GitDir is the private git directory, or nil.
	GitDir change.Files
	// Foreign are paths in the workspace that are no part of it.
	Foreign []string
	// Prepared says that a new workspace has the ignored files of an environment.
	Prepared bool

	// Packs is the object folder that GitDir borrows from, at PacksPath in the sandbox.
	// It may be nil if GitDir is. Shelf is nil if the sandbox shares no packs with others.
	Packs     change.Files
	PacksPath string
	Shelf     Shelf
	// PackDir is the folder behind Packs, for a sandbox on this machine, which gets the whole history.
	PackDir string
	// Any other is sent Depth commits, or all for zero, and Unpack writes a tree
	// from those into the workspace. Far says that bytes cost more than time.
	Unpack func(ctx context.Context, tree string) error
	Depth  int
	Far    bool

	// Shell runs a line at the top of the workspace, and fails if that does.
	Shell func(ctx context.Context, line string, stdout io.Writer) error
}

// Shelf has the packs that a repository's sandboxes share. A sandbox reads only those that have been taken for it.
type Shelf interface {
	// Notes waits for the sandbox's turn, and then visits the files outside pack/.
	Notes(ctx context.Context, visit change.Visit) error
	// Take adds files to the sandbox's packs. It reports false if one of them is gone.
	Take(ctx context.Context, names []string) (complete bool, err error)
	// Give adds files of the sandbox's packs to the shelf, and ends the turn.
	Give(ctx context.Context, names []string) error
}

// PartialOutput returns the output of a line in the sandbox, as far as it got.
func PartialOutput(ctx context.Context, sandbox Sandbox, line string) string {
	output, _ := Output(ctx, sandbox, line) // the agent may have deleted .git
	return output
}

// Output returns the output of a line in the sandbox, which may be 16 MiB at most.
func Output(ctx context.Context, sandbox Sandbox, line string) (string, error) {
	var output strings.Builder
	err := sandbox.Shell(ctx, line, &capture.Bounded{To: &output, Room: 16 << 20})
	return output.String(), err
}

// IsForeign reports whether a path lies in one of the sandbox's Foreign paths.
func IsForeign(sandbox Sandbox, name string) bool {
	return slices.ContainsFunc(sandbox.Foreign, func(top string) bool { return change.Within(name, top) })
}
