// Package idle gives a program's unused memory back to the system while the program waits.
//
// A session spends most of its life waiting for a model or a command. Go collects garbage when the
// heap has grown, and keeps the pages for more. So a process that waits would hold on to the
// memory of its busiest moment, and there may be hundreds of such processes.
package idle

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	interval = time.Second
	// A program that allocates less than quietBytes in an interval is waiting.
	quietBytes = 128 << 10
	// leastBytes must have been allocated since the last release, for another to be worth its time.
	leastBytes = 512 << 10
	// restFactor is how many times its own duration a release is followed by none. It bounds the cost of a large heap.
	restFactor = 200
)

// ReleaseMemory returns memory to the system whenever the program has worked and now waits.
// It never returns. It acts on the whole process, so it is for a program's main function, and not for a library.
func ReleaseMemory() {
	var w watcher
	for {
		time.Sleep(interval)
		if w.isDue(allocated()) {
			begun := time.Now()
			release()
			time.Sleep(restFactor * time.Since(begun))
		}
	}
}

// A watcher follows the count of bytes that the program has ever allocated.
type watcher struct{ atLastLook, atLastRelease uint64 }

// isDue takes the present count, and reports whether to release memory now.
func (w *watcher) isDue(count uint64) bool {
	waiting := count-w.atLastLook < quietBytes
	w.atLastLook = count
	if !waiting || count-w.atLastRelease < leastBytes {
		return false
	}
	w.atLastRelease = count
	return true
}

func allocated() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func release() {
	runtime.GC() // what a sync.Pool holds, such as a compressor of over 1 MiB, outlives one collection
	debug.FreeOSMemory()
}
