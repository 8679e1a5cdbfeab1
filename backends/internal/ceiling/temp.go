package ceiling

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// tempFiles measures and removes what commands have left in the sandbox's temporary places.
type tempFiles struct {
	limits Limits
	// scratch is the guest's own folder, which may lie in one of them.
	scratch string
	// dirSize is the size of TempDir when it was last walked. diskUsed is the least that its file system has held since.
	dirSize, diskUsed int64
}

// size returns the bytes in all the places. It may be too high, but not while it is above the limit.
func (t *tempFiles) size() int64 {
	size := t.inMounts() + t.inSegments()
	if t.limits.TempDir == "" {
		return size
	}
	// The folder has grown by no more than its file system has, so it seldom needs a walk.
	used := usedSpace(t.limits.TempDir)
	t.diskUsed = min(t.diskUsed, used)
	if atMost := size + t.dirSize + used - t.diskUsed; atMost <= t.limits.Temp {
		return atMost
	}
	t.dirSize, t.diskUsed = t.inDir(), used
	return size + t.dirSize
}

// inMemory returns the bytes in the places that are no disk.
func (t *tempFiles) inMemory() int64 {
	size := t.inMounts() + t.inSegments()
	if t.limits.TempDir != "" && inMemory(t.limits.TempDir) {
		size += t.inDir()
	}
	return size
}

func (t *tempFiles) inMounts() (size int64) {
	for _, dir := range t.limits.Mounts {
		size += usedSpace(dir)
	}
	return size
}

func (t *tempFiles) inDir() (size int64) {
	t.walk(t.limits.TempDir, func(_ string, stat *syscall.Stat_t) { size += stat.Blocks * 512 / max(1, int64(stat.Nlink)) })
	return size
}

func (t *tempFiles) inSegments() (size int64) {
	for _, bytes := range t.segments() {
		size += bytes
	}
	return size
}

// segments returns the sizes of the sandbox's own System V shared memory, by id.
func (t *tempFiles) segments() map[int64]int64 {
	if !t.limits.Namespaces {
		return nil
	}
	const id, resident, swapped = 1, 14, 15
	sizes := map[int64]int64{}
	for line := range strings.Lines(readText("/proc/sysvipc/shm")) {
		if fields := strings.Fields(line); len(fields) > swapped && fields[0] != "key" {
			sizes[toInt(fields[id])] = toInt(fields[resident]) + toInt(fields[swapped])
		}
	}
	return sizes
}

// walk visits the files in dir. It stays out of other mounts there, which may show the user's own files.
func (t *tempFiles) walk(dir string, visit func(path string, stat *syscall.Stat_t)) {
	var top, stat syscall.Stat_t
	if syscall.Lstat(dir, &top) != nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // what cannot be read is passed over
		own := path != t.scratch && syscall.Lstat(path, &stat) == nil && stat.Dev == top.Dev
		switch isDir := entry != nil && entry.IsDir(); {
		case isDir && !own:
			return fs.SkipDir
		case !isDir && own:
			visit(path, &stat)
		}
		return nil
	})
}

func (t *tempFiles) empty(dir string) {
	t.walk(dir, func(path string, _ *syscall.Stat_t) { _ = os.Remove(path) }) // what stays goes on counting
}

func (t *tempFiles) emptyAll() {
	for _, dir := range append(slices.Clone(t.limits.Mounts), t.limits.TempDir) {
		t.empty(dir)
	}
	for id := range t.segments() {
		removeSegment(id)
	}
}

// full returns a note for each mount that has no room left. It empties the mount without which no command could start.
func (t *tempFiles) full() (notes []string) {
	const nearlyNothing = 64 << 10
	for _, dir := range t.limits.Mounts {
		if free, known := freeSpace(dir); !known || free.bytes > nearlyNothing {
			continue
		}
		note := fmt.Sprintf("%s is full (its limit is %s, a part of terminal.container_memory)", dir, inMiB(t.limits.SizeOf(dir)))
		if filepath.Dir(t.scratch) == dir {
			t.empty(dir)
			note += ", so its files were removed"
		}
		notes = append(notes, note)
	}
	return notes
}
