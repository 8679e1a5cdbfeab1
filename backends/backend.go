// Package backends is the host's end of a sandbox. A [Backend] makes the
// sandbox and opens a stream to the guest in it. All the rest goes over that
// stream, through [Sandbox], and is the same for every backend.
package backends

import (
	"context"
	"io"
)

// Backend is the place where one session's commands run.
type Backend interface {
	// Plan says what the sandbox will be like, without making it. It fails
	// if the backend cannot enforce what was asked of it.
	Plan(ctx context.Context) (Layout, error)
	// Connect makes the sandbox, unless it is still there, and starts a guest
	// in it. Closing the stream ends the guest, and says why if it had failed.
	Connect(ctx context.Context) (io.ReadWriteCloser, error)
	// Destroy removes the sandbox with its files.
	Destroy(ctx context.Context) error
}

// Layout describes a sandbox as it really is. Its paths are those seen from inside.
type Layout struct {
	// Confined says that commands reach no files or processes of the host's,
	// apart from the workspace.
	Confined bool
	// Unconfined says why not, with the cure, unless the user chose that.
	Unconfined error
	// Network is open or none.
	Network string
	// Notices tell the user where the sandbox is weaker than they may expect.
	Notices []string

	Workspace string
	// Borrowed says that the workspace is the user's own folder, and not a copy.
	Borrowed bool
	// GitDir is the private git directory, or empty if there is none.
	GitDir string
	// Objects are the repository's object folders, which that directory may borrow from.
	Objects []string
	// State is a folder for the guest that lasts as long as the workspace.
	// Scratch is one that need not.
	State, Scratch string
	// Env is the whole environment of commands.
	Env []string
}
