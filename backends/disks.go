package backends

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"syscall"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/ceiling"
)

const noRoom = "this machine's disk has no room for it"

var errNoRoom = errors.New(noRoom)

// lowDiskError counts as [syscall.ENOSPC], which it is there to prevent.
type lowDiskError string

func (e lowDiskError) Error() string { return string(e) }
func (e lowDiskError) Unwrap() error { return syscall.ENOSPC }

// CheckDisks returns an error, once, when the sandbox's disk or that of one of the
// Stores has become nearly full, or a changed file has found no room in the Stores.
func (s *Sandbox) CheckDisks() error {
	s.disks.look()
	s.disks.mu.Lock()
	defer s.disks.mu.Unlock()
	low := s.disks.low
	if s.disks.low = ""; low == "" {
		return nil
	}
	return lowDiskError("stopped before the disk is full: " + low)
}

// Refused returns an error if the workspace has files that have found no room in the Stores.
// They count as unreadable until they change, or the sandbox is opened again.
func (s *Sandbox) Refused() error {
	s.disks.mu.Lock()
	defer s.disks.mu.Unlock()
	paths := slices.Sorted(maps.Keys(s.disks.refused))
	if len(paths) == 0 {
		return nil
	}
	what := fmt.Sprintf("%.200q", paths[0])
	if len(paths) > 1 {
		what += fmt.Sprintf(" and %d more", len(paths)-1)
	}
	// This is no lowDiskError, or it would pass for a repeat of the reason for the stop, and replace that.
	return fmt.Errorf("the sandbox keeps %s, for which the disk that holds %s has too little free space", what, s.disks.refusedBy)
}

// disks keeps a sandbox's changes from filling the disks of this machine, and hears from the guest about its own.
type disks struct {
	stores *ceiling.Disks
	// begin takes the first look, against which later ones are judged.
	begin func()

	mu sync.Mutex
	// low says which disk is nearly full, until that is reported.
	low string
	// refused has the ids of the files that have found no room, by path.
	refused map[string]string
	// refusedBy is the store that had the least room when a file was last refused.
	refusedBy string
}

func newDisks(stores []string) *disks {
	d := &disks{stores: ceiling.NewDisks(stores...), refused: map[string]string{}}
	d.begin = sync.OnceFunc(func() { d.look() })
	return d
}

func (d *disks) noteLow(what string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.low = cmp.Or(d.low, what)
}

func (d *disks) hear(result Result) {
	if result.DiskLeft != "" {
		d.noteLow(fmt.Sprintf("the sandbox's disk has only %.40s left", result.DiskLeft))
	}
}

func (d *disks) look() ceiling.Room {
	room := d.stores.Look()
	if room.Low != "" {
		// This replaces the guest's word, which names no folder and is often about the same disk.
		d.mu.Lock()
		defer d.mu.Unlock()
		d.low = fmt.Sprintf("the disk that holds %s has only %s left", room.Low, room.Left)
	}
	return room
}

// ration passes files on to visit while the stores have room for them. It passes the others as unreadable.
func (d *disks) ration(visit change.Visit) change.Visit {
	// A file is kept twice, as an object and in the worktree. Half of a disk's reserve is there to save work with.
	const copies, least, perFile, small = 2, 1 << 20, 4 << 10, 64 << 10
	room := d.look()
	budget := max(max(room.Spare, room.Free/2)/copies, least)
	left := budget
	return func(f change.File, content io.Reader) error {
		d.forgetRefusal(f)
		if !f.Exists() {
			return visit(f, content)
		}
		// Large files leave a part to small ones, which are more likely to be the work.
		metered := &meteredReader{content: content, most: max(left-budget/8, min(left, small))}
		err := visit(f, metered)
		if !errors.Is(err, errNoRoom) {
			left -= metered.read + perFile
			return err
		}
		d.refuse(f, room.Fullest)
		d.noteLow(fmt.Sprintf("the disk that holds %s has no room for %.200q", room.Fullest, f.Path))
		return visit(unsaved(f), content)
	}
}

func unsaved(f change.File) change.File {
	return change.File{Path: f.Path, Mode: change.Unreadable, Problem: noRoom}
}

func (d *disks) refuse(f change.File, store string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refused[f.Path] = f.ID
	d.refusedBy = store
}

func (d *disks) forgetRefusal(f change.File) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.refused, f.Path)
}

// markRefused makes the refused files in a list of the whole workspace unreadable,
// so that they are neither asked for again nor removed. It forgets those that have changed.
func (d *disks) markRefused(files []change.File) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.refused) == 0 {
		return
	}
	still := map[string]string{}
	for i, f := range files {
		if id, refused := d.refused[f.Path]; refused && id == f.ID {
			still[f.Path], files[i] = id, unsaved(f)
		}
	}
	d.refused = still
}

// meteredReader fails with errNoRoom once more than most bytes have been read.
type meteredReader struct {
	content    io.Reader
	read, most int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.content.Read(p)
	if m.read += int64(n); m.read > max(m.most, 0) {
		return 0, errNoRoom
	}
	return n, err
}
