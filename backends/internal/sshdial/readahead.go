package sshdial

import (
	"bytes"
	"io"
	"sync"
)

// readAheadLimit is the window of the builtin transport's channels.
const readAheadLimit = 2 << 20

// readAhead takes ssh's output before it is asked for. ssh does not exit while
// output waits, and a shell must be able to end unread, as with the builtin transport.
type readAhead struct {
	// changed guards the rest.
	changed *sync.Cond
	buffer  bytes.Buffer
	ended   bool
}

// startReadAhead calls read until that fails, or stop is called.
func startReadAhead(read func([]byte) (int, error)) *readAhead {
	r := &readAhead{changed: sync.NewCond(new(sync.Mutex))}
	go func() {
		defer r.stop()
		chunk := make([]byte, 64<<10)
		for {
			n, err := read(chunk)
			if !r.add(chunk[:n]) || err != nil {
				return
			}
		}
	}()
	return r
}

// add waits for room, and reports whether more is wanted.
func (r *readAhead) add(chunk []byte) bool {
	r.changed.L.Lock()
	defer r.changed.L.Unlock()
	r.buffer.Write(chunk)
	r.changed.Broadcast()
	for r.buffer.Len() > readAheadLimit && !r.ended {
		r.changed.Wait()
	}
	return !r.ended
}

func (r *readAhead) Read(p []byte) (int, error) {
	r.changed.L.Lock()
	defer r.changed.L.Unlock()
	for r.buffer.Len() == 0 {
		if r.ended {
			return 0, io.EOF
		}
		r.changed.Wait()
	}
	r.changed.Broadcast()
	return r.buffer.Read(p)
}

// stop ends the output after what has been taken.
func (r *readAhead) stop() {
	r.changed.L.Lock()
	defer r.changed.L.Unlock()
	r.ended = true
	r.changed.Broadcast()
}
