package jail

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/backends/internal/wire"
)

// shortTemp is the temporary folder of the sandbox in dir. It lies in /tmp
// since the path of a Unix socket has room for about 100 bytes.
func shortTemp(dir string) string {
	return fmt.Sprintf("%s/berth-%.6x", resolve("/tmp"), sha256.Sum256([]byte(dir)))
}

// chooseTemp returns the TMPDIR for a sandbox that has no /tmp of its own.
func chooseTemp(dir string) string {
	if short := shortTemp(dir); runsPrograms(filepath.Dir(short)) && !taken(short) {
		return short
	}
	return filepath.Join(dir, "tmp")
}

// runsPrograms reports whether programs can be written to dir and run there, as `go test` does.
func runsPrograms(dir string) bool {
	const writeAndEnter = 3
	noExec := uint64(8)
	if runtime.GOOS == "darwin" {
		noExec = 4
	}
	var mount syscall.Statfs_t
	return syscall.Access(dir, writeAndEnter) == nil && syscall.Statfs(dir, &mount) == nil && uint64(mount.Flags)&noExec == 0
}

// taken reports whether another user has put something at path that this one cannot remove.
func taken(path string) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(path, &stat) == nil && os.Geteuid() != 0 && int(stat.Uid) != os.Geteuid()
}

// withTemp has a new, private folder at dir for as long as a sandbox runs.
func withTemp(dir string, start func() (io.ReadWriteCloser, error)) (io.ReadWriteCloser, error) {
	// Mkdir fails if somebody else is quicker, so the folder is never theirs.
	if err := errors.Join(change.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return nil, fmt.Errorf("cannot make the sandbox's temporary folder: %w", err)
	}
	stream, err := start()
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return wire.Releasing(stream, func() { _ = change.RemoveAll(dir) }), nil // Remove tries again, and reports
}

// Remove removes the sandbox in dir, with the temporary folder and the cgroups that a killed Berth has left.
func Remove(dir string) error {
	ceiling.RemoveCgroups(dir)
	if temp := shortTemp(dir); exists(temp) && !taken(temp) {
		if err := change.RemoveAll(temp); err != nil {
			return err
		}
	}
	return change.RemoveAll(dir)
}
