package proctree

import "golang.org/x/sys/unix"

// sameMemory reports whether two processes have one address space.
func sameMemory(a, b int) bool {
	const kcmpVM = 1
	order, _, errno := unix.Syscall(unix.SYS_KCMP, uintptr(a), uintptr(b), kcmpVM)
	return errno == 0 && order == 0
}
