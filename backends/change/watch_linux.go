package change

import (
	"bytes"
	"encoding/binary"
	"errors"
	"syscall"
)

const watchedEvents = syscall.IN_MODIFY | syscall.IN_CLOSE_WRITE | syscall.IN_ATTRIB |
	syscall.IN_CREATE | syscall.IN_DELETE | syscall.IN_MOVE | syscall.IN_MOVE_SELF |
	syscall.IN_ONLYDIR | syscall.IN_EXCL_UNLINK

// watcher learns from inotify which paths to look at. The kernel queues an
// event before the call that caused it returns, so reading the queue after a
// command has ended misses nothing that the command did. A nil watcher knows nothing.
type watcher struct {
	fd     int
	dirs   map[int32]string
	buffer []byte
	blind  bool // some folder could not be watched
}

func newWatcher() *watcher {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &watcher{fd: fd, dirs: map[int32]string{}, buffer: make([]byte, 64<<10)}
}

func (w *watcher) add(abs, path string) {
	if w == nil || w.blind {
		return
	}
	id, err := syscall.InotifyAddWatch(w.fd, abs, watchedEvents)
	if err == nil {
		w.dirs[int32(id)] = path
	}
	w.blind = errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.ENOMEM)
}

// drain returns the paths with events, and whether those are all that changed.
func (w *watcher) drain() (paths []string, complete bool) {
	if w == nil {
		return nil, false
	}
	// The limit on reads keeps a busy writer from holding the caller for ever.
	for range 64 {
		n, err := syscall.Read(w.fd, w.buffer)
		if err != nil {
			return paths, errors.Is(err, syscall.EAGAIN) && !w.blind
		}
		paths = w.parse(paths, w.buffer[:n])
	}
	return nil, false
}

// parse adds the paths of events. The empty path stands for the whole folder.
func (w *watcher) parse(paths []string, events []byte) []string {
	for len(events) >= syscall.SizeofInotifyEvent {
		id := int32(binary.NativeEndian.Uint32(events))
		mask := binary.NativeEndian.Uint32(events[4:])
		end := syscall.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
		name := bytes.TrimRight(events[syscall.SizeofInotifyEvent:end], "\x00")
		events = events[end:]

		dir, known := w.dirs[id]
		switch {
		case mask&syscall.IN_Q_OVERFLOW != 0:
			paths = append(paths, "")
		case known && len(name) > 0:
			paths = append(paths, Join(dir, string(name)))
		case known:
			paths = append(paths, dir)
		}
		if mask&syscall.IN_IGNORED != 0 {
			delete(w.dirs, id)
		}
	}
	return paths
}

func (w *watcher) close() {
	if w != nil {
		_ = syscall.Close(w.fd) // nothing was written
	}
}
