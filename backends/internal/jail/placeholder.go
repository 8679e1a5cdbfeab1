package jail

import (
	"context"
	"io"
	"os"

	"github.com/berth/berth/internal/filelock"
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
	wait := filelock.Wait{What: "the folder " + path}
	if err = wait.Lock(context.Background(), dir, filelock.Shared); err == nil {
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
	defer filelock.DelayStop()()
	defer p.dir.Close()
	if last, _ := filelock.Try(p.dir, filelock.Exclusive); last {
		_ = os.Remove(p.dir.Name()) // fails, rightly, if the user has made a repository there
	}
}
