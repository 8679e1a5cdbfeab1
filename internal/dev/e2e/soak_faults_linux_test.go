package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/lab/proctree"
)

const (
	soakDisk = "4g"
	// soakNap is longer than the silence after which a sandbox takes Berth for asleep, and Berth connects again.
	soakNap = 15 * time.Second
)

// fault is one kind of mishap. do reports whether it has found something to hit. One that lasts ends through [soak.silentUntil].
type fault struct {
	name string
	// weight is how often it comes in a round.
	weight int
	do     func(random *rand.Rand) bool
}

func (s *soak) faults(engine, host *lab.Relay) []fault {
	return []fault{
		{"berth killed", 4, s.killing(func(pid int, _ *rand.Rand) bool { return syscall.Kill(pid, syscall.SIGKILL) == nil })},
		{"berth killed with all its processes", 4, s.killing(killTree)},
		{"a process of berth's killed", 6, s.killing(killDescendant)},
		{"a container killed", 2, s.killContainer},
		{"connections to docker dropped", 1, dropping(engine)},
		{"connections to ssh dropped", 1, dropping(host)},
		{"berth frozen", 2, s.freezeBerth},
		{"the network to docker silent", 1, s.silencing(engine)},
		{"the network to ssh silent", 1, s.silencing(host)},
		{"the laptop's side of a detached pipeline killed", 2, s.killLaptopsSide},
		{"the disk full", 1, s.fillDisk},
	}
}

// strike goes through the faults in rounds, until the time is over and each has hit.
func (s *soak) strike(faults []fault, lasting time.Duration) {
	var round []fault
	for _, f := range faults {
		round = append(round, slices.Repeat([]fault{f}, f.weight)...)
	}
	order, hit := rand.New(rand.NewPCG(s.seed, 0)), map[string]bool{}
	for end := time.Now().Add(lasting); (time.Now().Before(end) || len(hit) < len(faults)) && !s.Failed(); {
		for _, i := range order.Perm(len(round)) {
			time.Sleep(time.Duration(order.Int64N(int64(2 * time.Second))))
			if f := round[i]; f.do(rand.New(rand.NewPCG(order.Uint64(), 0))) {
				hit[f.name] = true
				s.count(f.name)
			}
		}
		if time.Since(end) > patience {
			s.Errorf("only these faults have hit: %v", hit)
		}
	}
	s.lasting.Wait()
}

// silentUntil calls end after a nap, while other faults go on.
func (s *soak) silentUntil(end func()) {
	s.silences.Add(1)
	s.lasting.Go(func() {
		time.Sleep(soakNap)
		end()
		time.Sleep(5 * time.Second) // until the heartbeats are fresh again
		s.silences.Add(-1)
	})
}

// freezeBerth suspends one of the berth processes.
func (s *soak) freezeBerth(random *rand.Rand) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.live) == 0 {
		return false
	}
	process := s.live[random.IntN(len(s.live))].cmd.Process
	s.silentUntil(func() { _ = process.Signal(syscall.SIGCONT) }) // it may have been killed in its sleep
	return process.Signal(syscall.SIGSTOP) == nil
}

// silencing has the present connections lose all that is sent, and then resets all connections.
func (s *soak) silencing(relay *lab.Relay) func(*rand.Rand) bool {
	return func(*rand.Rand) bool {
		s.silentUntil(relay.Cut)
		relay.Freeze()
		return relay.Live() > 0
	}
}

// killing picks one of the berth processes.
func (s *soak) killing(kill func(pid int, random *rand.Rand) bool) func(*rand.Rand) bool {
	return func(random *rand.Rand) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.live) > 0 && kill(s.live[random.IntN(len(s.live))].cmd.Process.Pid, random)
	}
}

// killDescendant hits git, bubblewrap, a guest or a command.
func killDescendant(pid int, random *rand.Rand) bool {
	below := descendants(pid)
	return len(below) > 0 && below[random.IntN(len(below))].Kill() == nil
}

// killTree leaves no process the time to clean up, as the loss of power would.
func killTree(pid int, _ *rand.Rand) bool {
	below := descendants(pid)
	if syscall.Kill(pid, syscall.SIGKILL) != nil {
		return false
	}
	for _, process := range below {
		_ = syscall.Kill(-process.Pid, syscall.SIGKILL) // a group that it leads, with those born since the look
		_ = process.Kill()                              // it may have ended
	}
	return true
}

// descendants returns handles, which stand for their processes whatever becomes of the numbers.
func descendants(pid int) (below []*os.Process) {
	for _, number := range proctree.Pids(pid)[1:] {
		if process, err := os.FindProcess(number); err == nil {
			below = append(below, process)
		}
	}
	still := proctree.Pids(pid)
	return slices.DeleteFunc(below, func(process *os.Process) bool { return !slices.Contains(still, process.Pid) })
}

// killContainer hits one of the newest, which are those in use.
func (s *soak) killContainer(random *rand.Rand) bool {
	containers := s.containers()
	return len(containers) > 0 && s.engine.Client.ContainerKill(s.Context(), containers[random.IntN(min(len(containers), 8))].ID, "KILL") == nil
}

// dropping cuts all connections, and may turn new ones away for a moment.
func dropping(relay *lab.Relay) func(*rand.Rand) bool {
	return func(random *rand.Rand) bool {
		relay.Refuse(random.IntN(2) == 0)
		live := relay.Live()
		relay.Cut()
		time.Sleep(time.Second)
		relay.Refuse(false)
		return live > 0
	}
}

// fillDisk shrinks the disk of the repository and the home to what is on it, for a moment.
func (s *soak) fillDisk(random *rand.Rand) bool {
	resize := func(size any) error {
		return syscall.Mount("", s.root, "", syscall.MS_REMOUNT, fmt.Sprint("size=", size))
	}
	var disk syscall.Statfs_t
	if syscall.Statfs(s.root, &disk) != nil || resize((disk.Blocks-disk.Bfree+random.Uint64N(16))*uint64(disk.Bsize)) != nil {
		return false // more has been written since
	}
	time.Sleep(time.Duration(random.Int64N(int64(3 * time.Second))))
	expect.NoError(s, resize(soakDisk))
	return true
}
