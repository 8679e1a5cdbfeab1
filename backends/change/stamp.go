package change

import (
	"io/fs"
	"syscall"
	"time"
)

// stamp is what the file system says of a file without reading it.
type stamp struct {
	Size     int64
	Modified int64
	Changed  int64
	Inode    uint64
	// Settled is false for a file written moments before the stamp was taken.
	// A second write in the same tick of the clock would leave the stamp as it is.
	Settled bool
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	if sys, ok := info.Sys().(*syscall.Stat_t); ok {
		s.Changed, s.Inode = changeTime(sys), sys.Ino
	}
	return s.settle()
}

// settle returns the stamp of a file whose content is known as of now.
func (s stamp) settle() stamp {
	tick := 50 * time.Millisecond
	if s.Changed%int64(10*time.Millisecond) == 0 {
		tick = 3 * time.Second // a file system with coarse times
	}
	s.Settled = time.Since(time.Unix(0, s.Changed)) > tick
	return s
}

func (s stamp) matches(info fs.FileInfo) bool {
	now := stampOf(info)
	now.Settled = s.Settled
	return now == s
}

// hardLinked reports whether the file has another name.
func hardLinked(info fs.FileInfo) bool {
	sys, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.Mode().IsRegular() && sys.Nlink > 1
}

func modeOf(info fs.FileInfo) Mode {
	switch mode := info.Mode(); {
	case mode&fs.ModeSymlink != 0:
		return Symlink
	case !mode.IsRegular():
		return Gone
	case mode&0o100 != 0:
		return Executable
	}
	return Regular
}
