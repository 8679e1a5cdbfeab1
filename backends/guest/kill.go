package guest

import (
	"syscall"
	"time"

	"github.com/berth/berth/backends/internal/ceiling"
)

const (
	// termGrace lets a program remove its lock files.
	termGrace = 250 * time.Millisecond
	// killLimit gives up on a process that is stuck in the kernel.
	killLimit = 5 * time.Second
)

// kill signals targets again and again until there are none, since they may
// fork while they are being killed.
func kill(targets func() []int) {
	begin := time.Now()
	signalAll(targets(), syscall.SIGTERM)
	for pids := targets(); len(pids) > 0 && time.Since(begin) < killLimit; pids = targets() {
		if time.Since(begin) > termGrace {
			signalAll(pids, syscall.SIGKILL)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func signalAll(pids []int, sig syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig) // it may have ended by itself
	}
}

// liveGroup returns the target that stands for a process group, while it has members.
func liveGroup(leader int) []int {
	if syscall.Kill(-leader, 0) != nil {
		return nil
	}
	return []int{-leader}
}

// descendants returns the living processes below root, but not those at or
// below a spared one. It collects the dead children of a root that spares some.
func descendants(root int, spared map[int]*reaper) []int {
	children, dead := ceiling.Family()
	var found []int
	for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for _, pid := range children[parent] {
			switch {
			case spared[pid] != nil:
				continue
			case !dead[pid]:
				found = append(found, pid)
			case spared != nil && parent == root:
				_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // only the zombie matters
			}
			queue = append(queue, pid)
		}
		delete(children, parent)
	}
	return found
}
