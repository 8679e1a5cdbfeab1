package tools

import (
	"context"
	"time"
)

// Sandbox is where the tools act. Paths are relative to its workspace.
type Sandbox interface {
	// Run runs a command, or with background only starts it.
	Run(ctx context.Context, line, dir string, timeout time.Duration, background bool) (Process, error)
	// Job does one of the process tool's actions.
	Job(ctx context.Context, action string, job int, data string, timeout time.Duration) ([]Process, error)
	// Read returns lines from the one numbered line, up to a number of them
	// unless that is zero, and up to a number of bytes.
	Read(ctx context.Context, path string, line, lines, bytes int) (Excerpt, error)
	Write(ctx context.Context, path string, content []byte) error
	// Search returns matching lines, or with names paths, and whether there are more.
	Search(ctx context.Context, pattern string, names bool, path, glob string, limit int) ([]string, bool, error)
}

// Process is what is known of a command.
type Process struct {
	// Job and Line are a background command's number and beginning.
	Job  int
	Line string

	Running, TimedOut, Stopped bool
	Code                       int
	// Dir is the shell's directory, if the command changed it.
	Dir  string
	Note string

	// The output, less Omitted bytes in the middle.
	Head, Tail []byte
	Omitted    int64
}

// Excerpt is a part of a file of Size bytes, after Skipped lines.
type Excerpt struct {
	Data    []byte
	Size    int64
	Skipped int
	More    bool
}
