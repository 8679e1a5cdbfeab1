package guest

import (
	"errors"
	"strings"
	"syscall"
	"unsafe"
)

const getModes, setModes = syscall.TIOCGETA, syscall.TIOCSETA

// unlock returns the path of the terminal's inside, which may then be opened.
func (p *pty) unlock() (string, error) {
	var path [128]byte
	err := errors.Join(
		ioctl(p.outside, syscall.TIOCPTYGRANT, nil),
		ioctl(p.outside, syscall.TIOCPTYUNLK, nil),
		ioctl(p.outside, syscall.TIOCPTYGNAME, unsafe.Pointer(&path)),
	)
	name, _, _ := strings.Cut(string(path[:]), "\x00")
	return name, err
}
