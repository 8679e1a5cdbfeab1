package jail

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"unsafe"
)

const (
	capChown         = 0
	capOverrideModes = 1 // CAP_DAC_OVERRIDE
	capReadAll       = 2 // CAP_DAC_READ_SEARCH
	capSetGID        = 6
	capSetUID        = 7
	capSetCaps       = 8

	prAmbient    = 47
	ambientRaise = 2
	// plainUser is the securebits that treat root like any user, and leave capabilities
	// alone when the user changes or access(2) is asked, each with its lock.
	plainUser = 0b1111
)

// capabilities are the first 32 of a thread, and then the rest.
type capabilities [2]struct{ effective, permitted, inheritable uint32 }

func (c *capabilities) call(number uintptr) error {
	const version3 = 0x20080522
	header := [2]uint32{version3, 0}
	_, _, errno := syscall.RawSyscall(number, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(c)), 0)
	return asError(errno)
}

func holds(wanted uint32) bool {
	var held capabilities
	return held.call(syscall.SYS_CAPGET) == nil && held[0].effective&wanted == wanted
}

// probeLeavingRoot says if commands would have to stay root. Even without
// capabilities they could then change the mode of every system file.
func probeLeavingRoot() error {
	const needed = 1<<capChown | 1<<capOverrideModes | 1<<capSetGID | 1<<capSetUID | 1<<capSetCaps
	if os.Geteuid() != 0 || holds(needed) && mapsNobody("/proc/self/uid_map") && mapsNobody("/proc/self/gid_map") {
		return nil
	}
	return errors.New("hold root where root cannot become another user")
}

func mapsNobody(file string) bool {
	text, err := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		var first, outside, count uint64
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil && first <= nobody && nobody < first+count {
			return true
		}
	}
	return errors.Is(err, os.ErrNotExist) // a kernel without user namespaces
}

// giveUpRights changes the calling thread alone.
func giveUpRights() error {
	if err := prctl(prSetNoNewPrivs, 1, 0); err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return new(capabilities).call(syscall.SYS_CAPSET)
	}
	// The sandbox and the toolchains may lie in root's home, which nobody cannot
	// enter. So one capability stays, and Landlock decides where it counts.
	kept := uintptr(capReadAll)
	if !holds(1 << capReadAll) { // as in Docker
		kept = capOverrideModes
	}
	if err := becomeNobody(); err != nil {
		return err
	}
	only := capabilities{{1 << kept, 1 << kept, 1 << kept}}
	if err := only.call(syscall.SYS_CAPSET); err != nil {
		return err
	}
	return prctl(prAmbient, ambientRaise, kept)
}

func becomeNobody() error {
	if err := prctl(syscall.PR_SET_SECUREBITS, plainUser, 0); err != nil {
		return err
	}
	for _, call := range [][2]uintptr{{syscall.SYS_SETGROUPS, 0}, {syscall.SYS_SETRESGID, nobody}, {syscall.SYS_SETRESUID, nobody}} {
		if _, _, errno := syscall.RawSyscall(call[0], call[1], call[1], call[1]); errno != 0 {
			return errno
		}
	}
	return nil
}
