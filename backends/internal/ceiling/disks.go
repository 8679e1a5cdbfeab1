package ceiling

import (
	"fmt"
	"math"
	"sync"
	"syscall"
)

// What is kept free of a disk that has plenty.
const (
	reserveBytes  = 1 << 30
	reserveInodes = 10_000
)

// nextToNothing is the free space of a disk that is full already. Commands may then still run, to remove files.
const nextToNothing = 1 << 20

// Disks notices when the disks of some folders are nearly full. A disk is, once
// it has less than a reserve, and also less than a quarter of the most that it
// has been seen to have. So a disk that is small, or low already, is still of use.
type Disks struct {
	mu    sync.Mutex
	disks []disk
}

type disk struct {
	dir  string
	peak space
}

// space is what is free on a disk.
type space struct{ bytes, inodes int64 }

// Room is how the disks stand.
type Room struct {
	// Free is the least number of bytes that a disk has, and Spare the least that a disk has above its reserve.
	Free, Spare int64
	// Fullest is the folder whose disk has only Free.
	Fullest string
	// Low, if set, is a folder whose disk has just become nearly full. Left says what that disk still has.
	Low, Left string
}

// NewDisks touches nothing yet. A folder that does not exist is passed over until it does.
func NewDisks(dirs ...string) *Disks {
	d := &Disks{}
	for _, dir := range dirs {
		d.disks = append(d.disks, disk{dir: dir})
	}
	return d
}

// Look measures the disks. It reports a low disk once, and then takes that for
// one which has started out low, so that the work can still be saved.
func (d *Disks) Look() Room {
	d.mu.Lock()
	defer d.mu.Unlock()
	room := Room{Free: math.MaxInt64, Spare: math.MaxInt64}
	for i := range d.disks {
		if free, known := freeSpace(d.disks[i].dir); known {
			d.disks[i].judge(free, &room)
		}
	}
	return room
}

func (d *disk) judge(free space, room *Room) {
	d.peak = space{max(d.peak.bytes, free.bytes), max(d.peak.inodes, free.inodes)}
	reserve := space{min(reserveBytes, d.peak.bytes/4), min(reserveInodes, d.peak.inodes/4)}
	if d.peak.bytes < nextToNothing {
		reserve.bytes = 0
	}
	if free.bytes < room.Free {
		room.Free, room.Fullest = free.bytes, d.dir
	}
	room.Spare = min(room.Spare, free.bytes-reserve.bytes)
	switch {
	case free.bytes < reserve.bytes:
		room.Low, room.Left, d.peak = d.dir, inMiB(free.bytes), free
	case free.inodes < reserve.inodes:
		room.Low, room.Left, d.peak = d.dir, fmt.Sprintf("room for %d files", free.inodes), free
	}
}

func freeSpace(dir string) (_ space, known bool) {
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || fs.Blocks == 0 { // some file systems keep no count
		return space{}, false
	}
	const plenty = 1 << 40 // others claim more than a number holds
	return space{int64(min(fs.Bavail, plenty)) * blockSize(&fs), int64(min(fs.Ffree, plenty))}, true
}

// usedSpace returns what the files on the file system of dir take. It counts what the kernel keeps of each.
func usedSpace(dir string) int64 {
	const perInode = 1 << 10
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil {
		return 0
	}
	return int64(fs.Blocks-fs.Bfree)*blockSize(&fs) + int64(fs.Files-fs.Ffree)*perInode
}
