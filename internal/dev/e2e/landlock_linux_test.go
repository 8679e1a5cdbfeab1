package e2e

import (
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// loseLandlock has the kernel seem to lack it, for all that the calling goroutine starts.
func loseLandlock(t *testing.T) {
	runtime.LockOSThread() // for good: the filter is this thread's, and ends with it
	code := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	filter := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	expect.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	_, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&filter)))
	expect.Equal(t, "the error", errno, 0)
}

func TestWithNeitherWall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a.txt", "one\n")
	w.withoutBubblewrap()
	model := w.serve(scripted.Steps(scripted.Say("done")))
	loseLandlock(t)
	expect.Contains(w, w.berth("run", "the task").want(2).stderr, "is not installed, and Landlock cannot be used", "hint: install bubblewrap")
	expect.Equal(w, "requests", len(model.Requests()), 0)
	expect.Equal(w, "confined", w.berth("--set", "terminal.confine=off", "run", "--json", "the task").want(0).info().Confined, false)
}
