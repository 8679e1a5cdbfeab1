package terminal

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/berth/berth/internal/filelock"
)

// DeferSuspension has Ctrl-Z wait until Berth holds none of the locks that all
// sessions share. Berth then stops, as it would have at once.
func DeferSuspension() {
	if ignoresSuspension() {
		return
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
	// The shell sees a script around Berth stop at once, so `fg` may come before Berth has stopped.
	var wanted atomic.Bool
	go func() {
		for received := range signals {
			if received == syscall.SIGCONT {
				wanted.Store(false)
				continue
			}
			wanted.Store(true)
			go filelock.WhileFree(func() {
				if wanted.Swap(false) {
					stopProcess(false)
					wanted.Store(false) // a second Ctrl-Z from before the stop
				}
			})
		}
	}()
}
