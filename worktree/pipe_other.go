//go:build !linux

package worktree

import "io"

// widen does nothing, since only Linux lets a pipe's size be set.
func widen(io.Reader) {}
