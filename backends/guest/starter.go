package guest

import "runtime"

// starter is the one thread that starts reapers, so that all commands inherit what Landlock holds that thread to.
// Threads that each restricted themselves would get separate domains, whose processes can neither
// reach one another's sockets nor be measured by the guest. A nil starter uses the calling thread.
type starter chan func()

// newStarter calls restrict on the new thread.
func newStarter(restrict func() error) (starter, error) {
	s := make(starter)
	go func() {
		runtime.LockOSThread()
		for work := range s {
			work()
		}
	}()
	var err error
	s.run(func() { err = restrict() })
	return s, err
}

func (s starter) run(work func()) {
	if s == nil {
		work()
		return
	}
	done := make(chan struct{})
	s <- func() {
		defer close(done)
		work()
	}
	<-done
}
