package standing

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// maxStamped bounds the entries of a stamp. A larger folder may be mostly ignored files, which a survey skips.
const maxStamped = 5000

// A file that was written within the last tick of its file system's clock may be written again, and keep its times.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

var errNoStamp = errors.New("the folder has no stamp")

// stampOf returns a text that changes whenever a file below dir does. It reads no file and follows no link.
// It reports false if the folder is large or unreadable, or has only just changed.
func stampOf(dir string) (stamp string, ok bool) {
	sum, begun, entries := sha256.New(), time.Now(), 0
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case path == dir && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil, entries > maxStamped:
			return errNoStamp
		case entry.IsDir():
			return nil
		}
		var stat unix.Stat_t
		if err := unix.Lstat(path, &stat); err != nil {
			return err
		}
		tick := fineTick
		if stat.Ctim.Nsec == 0 {
			tick = coarseTick
		}
		if begun.Sub(time.Unix(stat.Ctim.Unix())) < tick {
			return errNoStamp
		}
		_, err = fmt.Fprintf(sum, "%q %d %d %d %d %d\n", path, stat.Ino, stat.Mode, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err == nil
}
