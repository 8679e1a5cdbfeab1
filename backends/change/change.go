// Package change finds, describes and applies changes to a folder of files.
// The guest uses it for a sandbox's workspace and the host for a session's
// worktree, so it imports the standard library alone.
package change

import (
	"context"
	"errors"
	"io"
)

// MaxFileSize is the size of the largest file that counts as part of a folder.
const MaxFileSize = 1 << 30

// Mode is the kind of a file.
type Mode byte

// The kinds of file. Folders, devices, sockets and pipes are not files.
const (
	Gone Mode = iota
	Regular
	Executable
	Symlink
	// Unreadable stands for a file or folder whose state is not known.
	Unreadable
)

// File is the state of one path.
type File struct {
	// Path is relative to the folder, with forward slashes. It may not be UTF-8.
	Path string
	Mode Mode
	// ID names the content, as [Hash.Sum] does.
	ID string
	// Problem says why the path is Unreadable.
	Problem string
}

// Exists reports whether the file has content.
func (f File) Exists() bool { return f.Mode != Gone && f.Mode != Unreadable }

// ErrDamaged is wrapped by the error of a [Source] whose content is missing from its store, or damaged there.
var ErrDamaged = errors.New("the stored content is damaged")

// Visit receives a file with its content, which is valid until it returns.
// A symlink's content is its target.
type Visit func(f File, content io.Reader) error

// Source calls visit for each of its files, and stops at the first error.
type Source func(visit Visit) error

// Files is a folder, on this machine or in a sandbox.
type Files interface {
	// List looks at the whole folder. It leaves out what the ignore rules
	// name, except for the tracked paths, which count from now on.
	List(ctx context.Context, tracked []string) ([]File, error)
	// Changes visits what has changed since it was last listed, visited or applied.
	Changes(ctx context.Context, visit Visit) error
	// Fetch visits the given paths as they are now.
	Fetch(ctx context.Context, paths []string, visit Visit) error
	// Apply writes and removes files. Removals should come first.
	Apply(ctx context.Context, files Source) error
}
