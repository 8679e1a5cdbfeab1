package idle

import (
	"runtime"
	"sync"
	"testing"
)

func TestMemoryIsReleasedOnceAfterWork(t *testing.T) {
	var w watcher
	var count uint64
	for i, look := range []struct {
		allocated uint64
		due       bool
	}{
		{8 << 20, false}, // at work
		{1 << 20, false},
		{1 << 10, true}, // waiting
		{1 << 10, false},
		{300 << 10, false}, // too little work to be worth a release
		{0, false},
		{300 << 10, false},
		{0, true},
	} {
		count += look.allocated
		if due := w.isDue(count); due != look.due {
			t.Errorf("look %d: due is %t, want %t", i, due, look.due)
		}
	}
}

func TestAReleaseReturnsWhatPoolsHold(t *testing.T) {
	const size = 32 << 20
	before := allocated()
	var pool sync.Pool
	pool.Put(new([size]byte))
	if grown := allocated() - before; grown < size {
		t.Errorf("the count of allocated bytes has grown by %d, want at least %d", grown, size)
	}
	release()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if held := stats.HeapSys - stats.HeapReleased; held >= size {
		t.Errorf("the heap still holds %d bytes", held)
	}
	runtime.KeepAlive(&pool)
}
