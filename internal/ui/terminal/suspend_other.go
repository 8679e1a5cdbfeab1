//go:build !linux

package terminal

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func ignoresSuspension() bool { return signal.Ignored(syscall.SIGTSTP) }

// stopProcess stops Berth, and with wholeJob the rest of its process group,
// until it is continued. It uses SIGSTOP, since package signal cannot give
// SIGTSTP its default action back.
func stopProcess(wholeJob bool) {
	if session, err := unix.Getsid(0); err != nil || session == syscall.Getpgrp() {
		return // no shell controls this job, so none would continue it
	}
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	target := syscall.Getpid()
	if wholeJob {
		target = 0
	}
	_ = syscall.Kill(target, syscall.SIGSTOP)
	select { // the stop may come after the call has returned
	case <-continued:
	case <-time.After(time.Second):
	}
}
