package guest

import (
	"fmt"
	"syscall"
	"unsafe"
)

const (
	prSetChildSubreaper = 36

	sysLandlockCreateRuleset = 444
	sysLandlockRestrictSelf  = 446
	landlockScopeSockets     = 1
)

// dropRights runs before any command does. A user of 0 stays who it is. Commands must be started through the result.
func dropRights(user int) (starter, error) {
	if user != 0 {
		if err := giveUpRoot(user); err != nil {
			return nil, fmt.Errorf("cannot give up root: %w", err)
		}
	}
	if err := hideFromCommands(); err != nil {
		return nil, err
	}
	return newStarter(closeAbstractSockets)
}

// hideFromCommands keeps them, though they run as the same user, from reaching the stream through /proc.
func hideFromCommands() error {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); errno != 0 {
		return fmt.Errorf("cannot hide the guest's files from its commands: %w", errno)
	}
	return nil
}

func giveUpRoot(user int) error {
	for capability := uintptr(0); ; capability++ {
		_, _, errno := syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_CAPBSET_DROP, capability, 0)
		if errno == syscall.EINVAL {
			break // past the last one
		}
		if errno != 0 {
			return errno
		}
	}
	if err := (account{uid: user, gid: user}).become(); err != nil {
		return err
	}
	const version3 = 0x20080522
	header, none := [2]uint32{version3, 0}, [6]uint32{}
	if _, _, errno := syscall.AllThreadsSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return errno
	}
	return nil
}

// closeAbstractSockets shuts out the host's sockets that have no file, such as
// X11's, which an open network would let through. Linux has this since 6.12.
// It changes the calling thread alone.
func closeAbstractSockets() error {
	ruleset := struct{ files, network, scoped uint64 }{scoped: landlockScopeSockets}
	fd, _, errno := syscall.Syscall(sysLandlockCreateRuleset, uintptr(unsafe.Pointer(&ruleset)), unsafe.Sizeof(ruleset), 0)
	if errno != 0 {
		return nil
	}
	defer syscall.Close(int(fd))
	if _, _, errno := syscall.RawSyscall(sysLandlockRestrictSelf, fd, 0, 0); errno != 0 {
		return fmt.Errorf("cannot close the host's abstract sockets: %w", errno)
	}
	return nil
}

// adoptOrphans makes this process the parent of its descendants' orphans, so
// that neither setsid nor a double fork takes them out of reach.
func adoptOrphans() bool {
	_, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0)
	return errno == 0
}
