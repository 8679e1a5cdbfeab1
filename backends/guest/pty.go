package guest

import (
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/berth/berth/backends/internal/wire"
)

// pty is a pseudo-terminal. The guest holds its inside too, or reading would end before the shell has opened that.
type pty struct{ outside, inside *os.File }

func openPTY() (*pty, error) {
	const flags = os.O_RDWR | syscall.O_NOCTTY
	outside, err := os.OpenFile("/dev/ptmx", flags, 0)
	if err != nil {
		return nil, err
	}
	p := &pty{outside: outside}
	name, err := p.unlock()
	if err == nil {
		p.inside, err = os.OpenFile(name, flags, 0)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	// Without this flag, a backspace takes away one byte of a character.
	var modes syscall.Termios
	if ioctl(p.inside, getModes, unsafe.Pointer(&modes)) == nil {
		modes.Iflag |= syscall.IUTF8
		_ = ioctl(p.inside, setModes, unsafe.Pointer(&modes))
	}
	return p, nil
}

func (p *pty) close() { closeAll(p.outside, p.inside) }

func (p *pty) resize(size wire.Size) {
	window := [4]uint16{size.Rows, size.Columns}
	_ = ioctl(p.outside, syscall.TIOCSWINSZ, unsafe.Pointer(&window)) // fails only once it is closed
}

// show copies the terminal's output. Once the shell has ended, finish waits for the rest of it.
func (p *pty) show(w io.Writer) (finish func()) {
	// These bound the wait for a process that no reaper could follow, and that still holds the terminal.
	const patience, mostReads = time.Second, 256
	var ended atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		buffer := make([]byte, 32<<10)
		for left := mostReads; left > 0; {
			if ended.Load() {
				left--
				_ = p.outside.SetReadDeadline(time.Now().Add(patience))
			}
			n, err := p.outside.Read(buffer)
			if err != nil {
				return
			}
			_, _ = w.Write(buffer[:n]) // a host that has left ends the shell
		}
	}()
	return func() {
		ended.Store(true)
		_ = p.outside.SetReadDeadline(time.Now().Add(patience))
		_ = p.inside.Close()
		<-done
	}
}

// ioctl leaves the file non-blocking, as its Fd would not.
func ioctl(file *os.File, request uintptr, argument unsafe.Pointer) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var errno syscall.Errno
	err = raw.Control(func(fd uintptr) { _, _, errno = syscall.Syscall(syscall.SYS_IOCTL, fd, request, uintptr(argument)) })
	if errno != 0 {
		return errno
	}
	return err
}
