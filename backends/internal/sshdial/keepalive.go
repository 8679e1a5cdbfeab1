package sshdial

import (
	"fmt"
	"sync/atomic"
	"time"
)

// keepAlive calls probe at each interval, unless a call is still waiting. It
// returns an error after count silent intervals in a row, and nil when ended is
// closed. A probe and any byte from the host set heard, since the probe's
// answer may be queued behind a long upload.
func keepAlive(ended <-chan struct{}, interval time.Duration, count int, heard *atomic.Bool, probe func()) error {
	ticks := time.Tick(interval)
	var probing atomic.Bool
	for silent := 0; silent < count; {
		select {
		case <-ended:
			return nil
		case <-ticks:
		}
		if silent++; heard.Swap(false) {
			silent = 0
		}
		if probing.CompareAndSwap(false, true) {
			go func() {
				defer probing.Store(false)
				probe()
			}()
		}
	}
	return fmt.Errorf("keep-alives went unanswered for %v", time.Duration(count)*interval)
}
