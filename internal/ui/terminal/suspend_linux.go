package terminal

import (
	"runtime"
	"syscall"
	"unsafe"
)

// signalAction is the kernel's struct sigaction on amd64 and arm64.
type signalAction struct{ handler, flags, restorer, mask uint64 }

const defaultHandler, ignoringHandler = 0, 1

// swapSuspendAction returns the action for SIGTSTP, and sets the next unless
// that is nil. Package signal cannot give a handled signal its default action back.
func swapSuspendAction(next *signalAction) (previous signalAction) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(syscall.SIGTSTP),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&previous)), unsafe.Sizeof(previous.mask), 0, 0)
	return previous
}

func ignoresSuspension() bool { return swapSuspendAction(nil).handler == ignoringHandler }

// stopProcess stops Berth, and with wholeJob the rest of its process group,
// until it is continued. It uses SIGTSTP, which the shell reports as it does
// any Ctrl-Z, and which the kernel drops where no shell could continue the job.
func stopProcess(wholeJob bool) {
	previous := swapSuspendAction(&signalAction{handler: ignoringHandler})
	defer swapSuspendAction(&previous)
	if previous.handler == ignoringHandler {
		return
	}
	if wholeJob {
		_ = syscall.Kill(0, syscall.SIGTSTP)
	}
	swapSuspendAction(&signalAction{handler: defaultHandler})
	// A signal to the calling thread takes effect before the call returns.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGTSTP)
}
