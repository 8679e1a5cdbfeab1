package sshdial

import "io"

// shellCommand means the same to every login shell. The rest goes to sh's input.
const shellCommand = "exec /bin/sh"

// Client is a connection that is logged in.
type Client interface {
	// StartShell starts /bin/sh on the host, with its standard error going to
	// stderr. A client has one shell. Close makes a call that is waiting fail.
	StartShell(stderr io.Writer) (*Shell, error)
	// Close ends the connection. It never blocks, and may be called again.
	Close() error
	// Err returns why the connection broke, with [ErrUnreachable] in it. It is
	// nil while the connection works, and if Close was what ended it.
	Err() error
}

// Shell is /bin/sh on the host, or the program that has taken its place.
type Shell struct {
	// Input must not be closed during a write to it.
	Input  io.WriteCloser
	Output io.Reader
	// Wait waits for the shell's end, and may be called once. It returns nil if
	// the exit status was 0, and an error with [ErrUnreachable] in it if the
	// connection ended first. Any other error states how the shell ended.
	Wait func() error
}
