package jail

import (
	"os"
	"syscall"
	"unsafe"
)

// The calls and flags of Linux's newer mount interface, which package syscall lacks.
const (
	sysOpenTree     = 428
	sysMoveMount    = 429
	sysMountSetattr = 442

	atCurrentDir = ^uintptr(99) // -100
	atEmptyPath  = 0x1000
	atRecursive  = 0x8000

	openTreeClone    = 0x1
	moveFromEmpty    = 0x4
	moveToSymlinks   = 0x10
	mountAttrMapsIDs = 0x100000
)

var emptyPath byte

// cloneTree returns a copy of the mounts at path that is attached nowhere.
func cloneTree(path string) (*os.File, error) {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return nil, err
	}
	fd, _, errno := syscall.Syscall(sysOpenTree, atCurrentDir, uintptr(unsafe.Pointer(name)), openTreeClone|syscall.O_CLOEXEC|atRecursive)
	if errno != 0 {
		return nil, errno
	}
	return os.NewFile(fd, path), nil
}

// mapOwners has a tree show its files' owners as a user namespace maps them.
// It becomes private, or the mounts that go on top of it would show on the host.
func mapOwners(tree, namespace *os.File) error {
	return setAttributes(tree, mountAttributes{mountAttrMapsIDs, 0, syscall.MS_PRIVATE, uint64(namespace.Fd())})
}

type mountAttributes struct{ set, clear, propagation, namespace uint64 }

// setAttributes changes a mount and all below it.
func setAttributes(tree *os.File, attr mountAttributes) error {
	_, _, errno := syscall.Syscall6(sysMountSetattr, tree.Fd(), uintptr(unsafe.Pointer(&emptyPath)), atEmptyPath|atRecursive,
		uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	return asError(errno)
}

func attachTree(tree *os.File, path string) error {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return err
	}
	_, _, errno := syscall.Syscall6(sysMoveMount, tree.Fd(), uintptr(unsafe.Pointer(&emptyPath)),
		atCurrentDir, uintptr(unsafe.Pointer(name)), moveFromEmpty|moveToSymlinks, 0)
	return asError(errno)
}

func asError(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
