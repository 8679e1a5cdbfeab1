package ceiling

import (
	"runtime"
	"slices"
	"syscall"
	"time"
)

const (
	// throttlePeriod is how long commands run between two looks. They may get that far ahead of their share.
	throttlePeriod = 50 * time.Millisecond
	// restingPeriod replaces it while they use no CPU.
	restingPeriod = 250 * time.Millisecond
)

// throttle holds commands to their share of the CPU without a cgroup. It stops them until the time that they have overdrawn is made up.
type throttle struct {
	cpus   float64
	meter  cpuMeter
	looked time.Time
	// debt is the CPU time that they have used beyond their share.
	debt time.Duration
	// stopped has parents before their children.
	stopped []int
}

// apply stops or continues the processes, and returns when to look again.
func (t *throttle) apply(processes []process, now time.Time) (pause time.Duration) {
	used := t.meter.advance(processes)
	earned := time.Duration(float64(min(now.Sub(t.looked), time.Hour)) * t.cpus)
	t.looked, t.debt = now, max(t.debt+used-earned, -throttlePeriod)
	switch {
	case t.debt > 0:
		t.stop(processes)
		return min(time.Duration(float64(t.debt)/t.cpus), restingPeriod)
	case used == 0 && len(t.stopped) == 0:
		return restingPeriod
	}
	t.release()
	return throttlePeriod
}

// defied reports whether the debt is more than commands that stay stopped can have run up.
func (t *throttle) defied() bool {
	return t.debt > 5*time.Second+time.Duration(runtime.NumCPU())*time.Second
}

func (t *throttle) stop(processes []process) {
	for _, p := range processes {
		if p.pid == p.root || p.state == 'T' {
			continue
		}
		if syscall.Kill(p.pid, syscall.SIGSTOP) == nil && !slices.Contains(t.stopped, p.pid) {
			t.stopped = append(t.stopped, p.pid)
		}
		if p.terminal {
			awaitStop(p.pid)
		}
	}
}

// awaitStop keeps a person's shell from seeing its job stop, which it would take for Ctrl-Z.
func awaitStop(pid int) {
	for range 100 {
		if p, alive := readProcess(pid); !alive || p.state == 'T' || p.state == 'Z' {
			return
		}
		time.Sleep(200 * time.Microsecond)
	}
}

func (t *throttle) release() {
	for _, pid := range slices.Backward(t.stopped) {
		_ = syscall.Kill(pid, syscall.SIGCONT) // it may have been killed
	}
	t.stopped = nil
}

// cpuMeter sums up the CPU time of processes that come and go. It keeps two
// sums and believes the larger, since each misses something.
type cpuMeter struct {
	// byTree goes by what parents learn of their children. It misses those that nobody waits for.
	byTree time.Duration
	trees  map[int]time.Duration
	// byProcess misses the processes that begin and end between two looks.
	byProcess time.Duration
	processes map[int]time.Duration
}

// advance returns the time that has been used since the last call.
func (m *cpuMeter) advance(processes []process) time.Duration {
	before := max(m.byTree, m.byProcess)
	trees, own := map[int]time.Duration{}, map[int]time.Duration{}
	for _, p := range processes {
		trees[p.root] += p.cpu + p.reapedCPU
		own[p.pid] = p.cpu
		m.byProcess += max(0, p.cpu-m.processes[p.pid])
	}
	for root, sum := range trees {
		trees[root] = max(sum, m.trees[root]) // a child that is being waited for is in neither place
		m.byTree += trees[root] - m.trees[root]
	}
	m.trees, m.processes = trees, own
	return max(m.byTree, m.byProcess) - before
}
