package standing

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A file that was written within the last tick of its file system's clock may be written again, and keep its times.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

var errNoStamp = errors.New("the folder has no stamp")

// stampLimit bounds the entries of a stamp, for the worktrees of a checkout. The limit grows with the
// checkout's index. A worktree beyond it is mostly ignored files, which a survey skips.
func stampLimit(gitDir string) int {
	// A file takes at least 62 bytes in an index. The limit has room for a folder beside each file.
	const spare, bytesForAnEntry = 5000, 31
	index, err := os.Stat(filepath.Join(gitDir, "index"))
	if err != nil {
		return spare
	}
	return spare + int(index.Size()/bytesForAnEntry)
}

// stampOf returns a text that changes whenever a file below dir does. It reads no file and follows no link.
// The text is empty if the folder has more than limit entries, is unreadable, or has only just changed.
func stampOf(dir string, limit int) string {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return "absent"
	}
	s := stamper{sum: sha256.New(), begun: time.Now(), room: limit}
	if s.addFolder(unix.AT_FDCWD, dir) != nil {
		return ""
	}
	return fmt.Sprintf("%x", s.sum.Sum(nil))
}

// A stamper makes one stamp. `berth ls` has it look at every file of every session, so it
// names each file by its open folder, which spares the kernel the rest of the path.
type stamper struct {
	sum   hash.Hash
	begun time.Time
	// room is how many more entries the stamp may have.
	room   int
	buffer []byte
}

func (s *stamper) addFolder(parent int, name string) error {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	folder := os.NewFile(uintptr(fd), name)
	defer folder.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	names, err := folder.Readdirnames(-1)
	if err != nil {
		return err
	}
	s.room -= len(names)
	if s.room < 0 {
		return errNoStamp
	}
	slices.Sort(names)
	// The folder's time tells of a file that has come and gone, and that a survey may have seen.
	s.add(name, uint64(len(names)), uint64(stat.Ctim.Nano()))
	for _, name := range names {
		if err := s.addEntry(fd, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *stamper) addEntry(parent int, name string) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return s.addFolder(parent, name)
	}
	tick := fineTick
	if stat.Ctim.Nsec == 0 {
		tick = coarseTick
	}
	if s.begun.Sub(time.Unix(stat.Ctim.Unix())) < tick {
		return errNoStamp
	}
	s.add(name, stat.Ino, uint64(stat.Mode), uint64(stat.Size), uint64(stat.Mtim.Nano()), uint64(stat.Ctim.Nano()))
	return nil
}

// add hashes a name and its numbers, in a form that no other entry has.
func (s *stamper) add(name string, numbers ...uint64) {
	s.buffer = append(s.buffer[:0], name...)
	s.buffer = append(s.buffer, 0, byte(len(numbers)))
	for _, number := range numbers {
		s.buffer = binary.LittleEndian.AppendUint64(s.buffer, number)
	}
	s.sum.Write(s.buffer)
}
