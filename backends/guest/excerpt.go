package guest

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/backends/internal/wire"
)

// excerptSize bounds each end of an excerpt. It is well above what a model is
// shown, since colour codes and progress bars are still to be taken out.
const excerptSize = 128 << 10

// excerpt keeps the beginning and the end of any amount of output.
type excerpt struct {
	mu         sync.Mutex
	head, tail []byte
	omitted    int64
	heard      *heard
	kept       keptOutput
}

// heard is when any command last printed something.
type heard struct{ atomic.Pointer[time.Time] }

func (h *heard) silence() time.Duration {
	if last := h.Load(); last != nil {
		return time.Since(*last)
	}
	return math.MaxInt64
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.heard.Store(new(time.Now()))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.kept.add(e.head, p)
	n := min(len(p), excerptSize-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[n:]...)
	if len(e.tail) > 4*excerptSize {
		e.trim()
	}
	return len(p), nil
}

func (e *excerpt) trim() {
	if extra := len(e.tail) - excerptSize; extra > 0 {
		e.omitted += int64(extra)
		e.tail = append(e.tail[:0], e.tail[extra:]...)
	}
}

// moveTo puts the excerpt into a result, and begins a new one.
func (e *excerpt) moveTo(r *wire.Result) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.trim()
	r.Head, r.Tail, r.Omitted = e.head, e.tail, e.omitted
	r.Kept, r.KeptInPart = e.kept.take()
	e.head, e.tail, e.omitted = nil, nil, 0
}

// awaited is the output of the command that the host is waiting for, if there is one.
type awaited struct{ atomic.Pointer[excerpt] }

func (a *awaited) begin(e *excerpt) (done func()) {
	a.Store(e)
	return func() { a.CompareAndSwap(e, nil) }
}

func (a *awaited) latest() wire.Latest {
	e := a.Load()
	if e == nil {
		return wire.Latest{}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	// Bytes are omitted between the head and the tail only once the tail is longer than what is asked for.
	tail := e.tail[max(0, len(e.tail)-wire.MaxLatest):]
	head := e.head[max(0, len(e.head)+len(tail)-wire.MaxLatest):]
	return wire.Latest{Data: slices.Concat(head, tail), Cut: len(head) < len(e.head)}
}
