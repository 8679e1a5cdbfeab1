package guest

import (
	"errors"
	"fmt"
	"syscall"
	"unsafe"
)

const getModes, setModes = syscall.TCGETS, syscall.TCSETS

// unlock returns the path of the terminal's inside, which may then be opened.
func (p *pty) unlock() (string, error) {
	var number, locked uint32
	err := errors.Join(ioctl(p.outside, syscall.TIOCGPTN, unsafe.Pointer(&number)), ioctl(p.outside, syscall.TIOCSPTLCK, unsafe.Pointer(&locked)))
	return fmt.Sprint("/dev/pts/", number), err
}
