package filelock

import (
	"sync"
	"time"
)

// process is the gate of this process. A stop takes all its goroutines at once.
var process = stopGate{changed: sync.NewCond(new(sync.Mutex))}

// DelayStop keeps [WhileFree] waiting until the function that it returns is
// called. It is for work, such as a write to SQLite, that holds a lock of its own.
func DelayStop() (allowStop func()) { return process.delay() }

// WhileFree calls stop at a moment when the process holds no brief lock, and
// lets it take none until stop returns. Work that hangs cannot keep the user
// from the terminal: after 30 seconds stop is called all the same.
func WhileFree(stop func()) { process.whileFree(defaultPatience, stop) }

// stopGate is like a sync.RWMutex whose readers may nest, as a merge writes to the store.
type stopGate struct {
	// changed tells of each change to the counts. Its lock guards them, and is held throughout a stop.
	changed *sync.Cond
	// holds counts the delays in force, and stops the stops that wait for them.
	holds, stops int
}

func (g *stopGate) delay() func() {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	for g.holds == 0 && g.stops > 0 { // the last holder has let go, so a waiting stop comes first
		g.changed.Wait()
	}
	g.holds++
	return sync.OnceFunc(func() { g.change(func() { g.holds-- }) })
}

// change makes an edit under the lock, and wakes all who wait.
func (g *stopGate) change(edit func()) {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	edit()
	g.changed.Broadcast()
}

func (g *stopGate) whileFree(patience time.Duration, stop func()) {
	late := false
	timer := time.AfterFunc(patience, func() { g.change(func() { late = true }) })
	defer timer.Stop()
	g.change(func() {
		g.stops++
		for g.holds > 0 && !late {
			g.changed.Wait()
		}
		g.stops--
		stop()
	})
}
