package jail

import (
	"io"
	"os"
	"syscall"
)

// placeholder is an empty folder of the user's that sandboxes mount over. The
// last of them to end removes it, since that takes the mount from all.
type placeholder struct {
	io.ReadWriteCloser
	dir *os.File
}

// WithPlaceholder has an empty folder at path, unless that is empty, for as long as a sandbox runs.
func WithPlaceholder(path string, start func() (io.ReadWriteCloser, error)) (io.ReadWriteCloser, error) {
	if path == "" {
		return start()
	}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	p := placeholder{dir: dir}
	if err = syscall.Flock(int(dir.Fd()), syscall.LOCK_SH); err == nil {
		p.ReadWriteCloser, err = start()
	}
	if err != nil {
		p.release()
		return nil, err
	}
	return p, nil
}

func (p placeholder) Close() error {
	defer p.release()
	return p.ReadWriteCloser.Close()
}

func (p placeholder) release() {
	defer p.dir.Close()
	if syscall.Flock(int(p.dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		_ = os.Remove(p.dir.Name()) // fails, rightly, if the user has made a repository there
	}
}
