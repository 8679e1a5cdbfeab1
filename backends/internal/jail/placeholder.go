package jail

import (
	"context"
	"io"
	"os"

	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/filelock"
)

// WithPlaceholder has an empty folder at path, unless that is empty, for as long as a sandbox runs. Sandboxes
// mount over this folder of the user's. The last of them to end removes it, since that takes the mount from all.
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
	release := func() {
		defer filelock.DelayStop()()
		defer dir.Close()
		if last, _ := filelock.Try(dir, filelock.Exclusive); last {
			_ = os.Remove(path) // fails, rightly, if the user has made a repository there
		}
	}
	var stream io.ReadWriteCloser
	wait := filelock.Wait{What: "the folder " + path}
	if err = wait.Lock(context.Background(), dir, filelock.Shared); err == nil {
		stream, err = start()
	}
	if err != nil {
		release()
		return nil, err
	}
	return wire.Releasing(stream, release), nil
}
