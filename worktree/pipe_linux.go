package worktree

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// widen lets a pipe's writer work further ahead of its reader.
func widen(pipe io.Reader) {
	file, ok := pipe.(syscall.Conn)
	if !ok {
		return
	}
	if raw, err := file.SyscallConn(); err == nil {
		// A user who is out of pipe memory makes do with the usual size.
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
