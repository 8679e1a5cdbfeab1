package filelock

import (
	"sync"
	"time"
)

// process is the gate of this process. A stop takes all its goroutines at once.
var process stopGate

// DelayStop keeps [WhileFree] waiting until the function that it returns is
// called. It is for work, such as a write to SQLite, that holds a lock of its own.
func DelayStop() (allowStop func()) { return process.delay() }

// WhileFree calls stop at a moment when the process holds no brief lock, and
// lets it take none until stop returns. Work that hangs cannot keep the user
// from the terminal: after 30 seconds stop is called all the same.
func WhileFree(stop func()) { process.whileFree(defaultPatience, stop) }

// stopGate is like a sync.RWMutex whose readers may nest, as a merge writes to the store.
type stopGate struct {
	// stopping lets one stop at a time wait.
	stopping sync.Mutex

	// mu guards the rest, and is held throughout a stop.
	mu    sync.Mutex
	holds int
	// free is set while a stop waits. The last holder closes it, and hands mu over to the stop.
	free chan struct{}
}

func (g *stopGate) delay() func() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.holds++
	return sync.OnceFunc(g.allow)
}

func (g *stopGate) allow() {
	g.mu.Lock()
	g.holds--
	if g.holds > 0 || g.free == nil {
		g.mu.Unlock()
		return
	}
	g.handOver()
}

// handOver wakes the waiting stop, which from then on owns the locked mu.
func (g *stopGate) handOver() {
	free := g.free
	g.free = nil
	close(free)
}

func (g *stopGate) whileFree(patience time.Duration, stop func()) {
	g.stopping.Lock()
	defer g.stopping.Unlock()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.holds > 0 {
		free := make(chan struct{})
		g.free = free
		g.mu.Unlock()
		timer := time.AfterFunc(patience, func() { g.giveUp(free) })
		<-free
		timer.Stop()
	}
	stop()
}

// giveUp ends the wait on free, unless the last holder has done so.
func (g *stopGate) giveUp(free chan struct{}) {
	g.mu.Lock()
	if g.free != free {
		g.mu.Unlock()
		return
	}
	g.handOver()
}
