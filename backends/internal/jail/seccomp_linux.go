package jail

import (
	"errors"
	"runtime"
	"slices"
	"syscall"
	"unsafe"
)

// calls are the numbers of the system calls that the filter knows, on one kind of CPU.
type calls struct {
	arch                                 uint32
	socket, socketpair, truncate, openat uint32
	// open is missing where openat is all there is.
	open []uint32
}

// The guest may use only the standard library, which does not name all of these numbers.
var cpus = map[string]calls{
	"amd64": {arch: auditArchAMD64, socket: 41, socketpair: 53, truncate: 76, openat: 257, open: []uint32{sysOpenAMD64}},
	"arm64": {arch: auditArchARM64, socket: 198, socketpair: 199, truncate: 45, openat: 56},
}

// unwatched are the calls that reach what is the user's without a path:
// keyrings, System V IPC, message queues and file handles.
var unwatched = map[string]struct{ amd64, arm64 uint32 }{
	"add_key": {248, 217}, "request_key": {249, 218}, "keyctl": {250, 219},
	"shmget": {29, 194}, "shmat": {30, 196}, "shmctl": {31, 195},
	"semget": {64, 190}, "semop": {65, 193}, "semctl": {66, 191}, "semtimedop": {220, 192},
	"msgget": {68, 186}, "msgsnd": {69, 189}, "msgrcv": {70, 188}, "msgctl": {71, 187},
	"mq_open": {240, 180}, "mq_unlink": {241, 181}, "open_by_handle_at": {304, 265},
}

// unwatched returns the numbers that those calls have on this kind of CPU.
func (c calls) unwatched() (numbers []uint32) {
	for _, call := range unwatched {
		if c.arch == auditArchARM64 {
			numbers = append(numbers, call.arm64)
		} else {
			numbers = append(numbers, call.amd64)
		}
	}
	return numbers
}

const (
	auditArchAMD64 = 0xc000003e
	auditArchARM64 = 0xc00000b7
	sysOpenAMD64   = 2

	// These have one number everywhere, and arguments that no filter can see.
	sysIOUringSetup = 425
	sysOpenat2      = 437
	// From here on, numbers are those of the x32 interface.
	firstForeignCall = 0x40000000

	// Offsets into what the filter is shown of a call. Both CPUs are little-endian.
	atNumber, atArch, atArguments = 0, 4, 16

	allow       = 0x7fff0000
	failWith    = 0x00050000
	killProcess = 0x80000000
	modeFilter  = 2
)

type program = []syscall.SockFilter

func probeFilter() error {
	if _, known := cpus[runtime.GOARCH]; !known {
		return errors.New("be made tight on this kind of CPU")
	}
	// Only a kernel that has filters gets as far as looking for this one.
	if !errors.Is(prctl(syscall.PR_SET_SECCOMP, modeFilter, 0), syscall.EFAULT) {
		return errors.New("be made tight without seccomp")
	}
	return nil
}

func installFilter(abi int) error {
	code := cpus[runtime.GOARCH].filter(abi)
	filter := syscall.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	_, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, modeFilter, uintptr(unsafe.Pointer(&filter)))
	return asError(errno)
}

// filter closes the ways around a version of Landlock.
func (c calls) filter(abi int) program {
	code := program{
		load(atArch), jump(syscall.BPF_JEQ, c.arch, 1, 0), answer(killProcess),
		load(atNumber), jump(syscall.BPF_JGE, firstForeignCall, 0, 1), answer(failWith | uint32(syscall.ENOSYS)),
	}
	code = append(code, lack(append(c.unwatched(), sysIOUringSetup)...)...)
	if abi < abiSockets {
		// A socket could be connected to Docker's or ssh-agent's. Of a pair, only one for datagrams can.
		const typeMask = 0xf
		code = slices.Concat(code, refuse(c.socket, 0, ^uint32(0), syscall.AF_UNIX),
			refuse(c.socketpair, 1, typeMask, syscall.SOCK_DGRAM), refuse(c.socketpair, 1, typeMask, syscall.SOCK_RAW))
	}
	if abi < abiIoctl {
		// A file that is opened neither to read nor to write needs no right, and takes ioctl and O_TRUNC.
		code = slices.Concat(code, lack(sysOpenat2), c.refuseOpen(syscall.O_ACCMODE, syscall.O_ACCMODE))
	}
	if abi < abiTruncate {
		code = slices.Concat(code, refuse(c.truncate, 0, 0, 0), c.refuseOpen(syscall.O_ACCMODE|syscall.O_TRUNC, syscall.O_RDONLY|syscall.O_TRUNC))
	}
	return append(code, answer(allow))
}

func (c calls) refuseOpen(mask, flags uint32) program {
	code := refuse(c.openat, 2, mask, flags)
	for _, open := range c.open {
		code = append(code, refuse(open, 1, mask, flags)...)
	}
	return code
}

// lack has the kernel seem not to know the calls, so that programs do without.
func lack(numbers ...uint32) program {
	code := program{load(atNumber)}
	for _, number := range numbers {
		code = append(code, jump(syscall.BPF_JEQ, number, 0, 1), answer(failWith|uint32(syscall.ENOSYS)))
	}
	return code
}

// refuse denies a call if the masked bits of an argument have a value.
func refuse(number, argument, mask, value uint32) program {
	return program{
		load(atNumber), jump(syscall.BPF_JEQ, number, 0, 4),
		load(atArguments + 8*argument), {Code: syscall.BPF_ALU | syscall.BPF_AND | syscall.BPF_K, K: mask},
		jump(syscall.BPF_JEQ, value, 0, 1), answer(failWith | uint32(syscall.EACCES)),
	}
}

func load(offset uint32) syscall.SockFilter {
	return syscall.SockFilter{Code: syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS, K: offset}
}

// jump skips as many instructions as the outcome of the test says.
func jump(test uint16, value uint32, ifTrue, ifFalse uint8) syscall.SockFilter {
	return syscall.SockFilter{Code: syscall.BPF_JMP | test | syscall.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
}

func answer(action uint32) syscall.SockFilter {
	return syscall.SockFilter{Code: syscall.BPF_RET | syscall.BPF_K, K: action}
}
