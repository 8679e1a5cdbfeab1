package jail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

const (
	sysLandlockCreateRuleset = 444
	sysLandlockAddRule       = 445
	sysLandlockRestrictSelf  = 446

	askForVersion   = 1
	rulePathBeneath = 1
	scopeSockets    = 1
	scopeSignals    = 2

	openPath        = 0x200000
	prSetNoNewPrivs = 38
	// rulesetDescriptor is where a guest finds its rules.
	rulesetDescriptor = 3
)

// Landlock's rights on files, in the kernel's order.
const (
	mayExecute uint64 = 1 << iota
	mayWrite
	mayRead
	mayList
	mayRemoveDir
	mayRemoveFile
	mayMakeCharDevice
	mayMakeDir
	mayMakeFile
	mayMakeSocket
	mayMakeFIFO
	mayMakeBlockDevice
	mayMakeLink
	mayRefer
	mayTruncate
	mayIoctl
	mayConnect

	// fileRights are those that a rule may have for what is no folder.
	fileRights = mayExecute | mayWrite | mayRead | mayTruncate | mayIoctl
)

// No grant has mayConnect: a socket that the sandbox itself has made needs none.
var rightsOf = map[access]uint64{
	listing: mayList,
	reading: mayList | mayRead | mayExecute,
	writing: mayList | fileRights | mayRefer | mayRemoveDir | mayRemoveFile | mayMakeDir | mayMakeFile | mayMakeSocket | mayMakeFIFO | mayMakeLink,
}

// handled returns the rights that a version can withhold.
func handled(abi int) uint64 {
	rights := mayRefer - 1
	for since, right := range map[int]uint64{abiRefer: mayRefer, abiTruncate: mayTruncate, abiIoctl: mayIoctl, abiSockets: mayConnect} {
		if abi >= since {
			rights |= right
		}
	}
	return rights
}

// probeLandlock returns the newest version that works here, up to limit if that is set.
func probeLandlock(limit int) (int, error) {
	version, _, errno := syscall.Syscall(sysLandlockCreateRuleset, 0, 0, askForVersion)
	if errno != 0 {
		return 0, errors.New("be used on this kernel")
	}
	if err := cmp.Or(probeFilter(), probeLeavingRoot()); err != nil {
		return 0, err
	}
	// A vendor's kernel may claim a version of which it has only a part.
	for abi := min(int(version), cmp.Or(limit, int(version))); abi > 0; abi-- {
		if ruleset, err := newRuleset(abi, nil); err == nil {
			return abi, ruleset.Close()
		}
	}
	return 0, errors.New("make rules on this kernel")
}

func newRuleset(abi int, grants []grant) (*os.File, error) {
	attr := struct{ files, network, scopes uint64 }{files: handled(abi)}
	if abi >= abiScopes {
		attr.scopes = scopeSockets | scopeSignals
	}
	fd, _, errno := syscall.Syscall(sysLandlockCreateRuleset, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	ruleset := os.NewFile(fd, "landlock")
	for _, g := range grants {
		if err := addRule(ruleset, g.path, rightsOf[g.access]&attr.files); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", g.path, err), ruleset.Close())
		}
	}
	return ruleset, nil
}

func addRule(ruleset *os.File, path string, rights uint64) error {
	fd, err := syscall.Open(path, openPath|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) {
		return nil // commands could not use it either
	} else if err != nil {
		return err
	}
	defer syscall.Close(fd)
	var stat syscall.Stat_t
	if err := syscall.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&syscall.S_IFMT != syscall.S_IFDIR {
		rights &= fileRights
	}
	rule := struct {
		rights uint64
		fd     int32
	}{rights, int32(fd)}
	_, _, errno := syscall.Syscall6(sysLandlockAddRule, ruleset.Fd(), rulePathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	return asError(errno)
}

// EnterLandlock is for a guest that was started with -landlock. It restricts
// the calling thread, and then replaces the process with this program and args,
// so that all threads come from that one. It returns only if it fails.
func EnterLandlock(abi int, args ...string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	syscall.CloseOnExec(rulesetDescriptor)
	if err := giveUpRights(); err != nil {
		return fmt.Errorf("cannot give up its rights: %w", err)
	}
	if _, _, errno := syscall.RawSyscall(sysLandlockRestrictSelf, rulesetDescriptor, 0, 0); errno != 0 {
		return fmt.Errorf("cannot enter Landlock: %w", errno)
	}
	if err := installFilter(abi); err != nil {
		return fmt.Errorf("cannot filter system calls: %w", err)
	}
	return syscall.Exec(program, append([]string{program}, args...), nil)
}

func prctl(option, a, b uintptr) error {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, a, b, 0, 0, 0)
	return asError(errno)
}
