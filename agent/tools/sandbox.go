package tools

import (
	"context"
	"time"
)

// Sandbox is where the tools act. Paths are relative to its workspace.
type Sandbox interface {
	// Run runs a shell line. With background, it returns as soon as the command has started.
	Run(ctx context.Context, line, dir string, timeout time.Duration, background bool) (Process, error)
	// Job carries out an action of the process tool: list, poll, wait, write or kill.
	Job(ctx context.Context, action string, job int, data string, timeout time.Duration) ([]Process, error)
	// Read returns a file from the given line on, counted from 1. It stops after so many lines, unless that number
	// is zero, and after so many bytes.
	Read(ctx context.Context, path string, line, lines, bytes int) (Excerpt, error)
	Write(ctx context.Context, path string, content []byte) error
	// Search returns lines as path:number:text, or paths. It also reports whether there are more than the limit.
	Search(ctx context.Context, search Search) ([]string, bool, error)
}

// A Search looks for a regular expression in files or, with Names, for a glob in their names.
type Search struct {
	Pattern string
	Names   bool
	// Path and Glob choose the files.
	Path string
	Glob string
	// Limit counts the lines or the paths that are returned.
	Limit      int
	IgnoreCase bool
	// Context is the number of lines to return on each side of a match. PathsOnly returns the files' paths in place of any lines.
	Context   int
	PathsOnly bool
}

// A Process is the state and the output of a command.
type Process struct {
	// Job is a background command's number, and Line is the beginning of its shell line.
	Job  int
	Line string

	Running, TimedOut, Stopped bool
	Code                       int
	// Dir is the shell's directory, if the command changed it.
	Dir  string
	Note string

	// Head and Tail are the output. Omitted counts the bytes that were dropped between them.
	Head, Tail []byte
	Omitted    int64
	// Kept is a file in the sandbox, if there is one, that has the output. KeptInPart says that it has only the beginning.
	Kept       string
	KeptInPart bool
}

// An Excerpt is a part of a file. Size is the whole file's size in bytes, Skipped counts the lines before
// Data, and More says that the file goes on after Data.
type Excerpt struct {
	Data    []byte
	Size    int64
	Skipped int
	More    bool
}
