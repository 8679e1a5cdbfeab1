package ceiling

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// The watchdog looks again before a command at these speeds could pass a ceiling.
const (
	bytesPerSecond     = 4 << 30
	processesPerSecond = 20_000

	shortestDiskPause = 2 * time.Millisecond
	secondLookPause   = 3 * time.Millisecond
	shortestPause     = 20 * time.Millisecond
	longestPause      = time.Second
	// idlePause is for a sandbox in which no command is known to run.
	idlePause = 10 * time.Second
)

// Commands are what a watchdog watches. Each runs below a root, which is a child of this process.
type Commands interface {
	// Running returns the roots that have a command.
	Running() []int
	// Blame notes why a root's command is about to be killed.
	Blame(root int, note string)
	// End ends a root with its command, and returns when they are gone.
	End(root int)
}

// Watchdog ends the commands that pass a ceiling which no cgroup holds, and all
// commands when a disk is nearly full. It sleeps while no command runs.
type Watchdog struct {
	limits   Limits
	commands Commands
	tree     *tree
	disks    *Disks
	temp     *tempFiles
	// hardLimit says that the kernel refuses processes a little above the ceiling.
	hardLimit bool
	// diskLeft is what a disk had when it became nearly full, until that is reported.
	diskLeft atomic.Pointer[string]
	// emptying holds back a command's result, and so the next command, while the temporary files are removed.
	emptying sync.Mutex

	begin                    sync.Once
	wakeDisks, wakeProcesses chan struct{}
	closed                   chan struct{}

	// The rest belongs to the goroutine that watches processes.
	throttle *throttle
	// threads is their number at the last look, and calm the time for which that has not changed.
	threads int64
	calm    time.Duration
}

// NewWatchdog returns a watchdog for the limits, and for the disks of some folders. It never removes the folder scratch.
func NewWatchdog(limits Limits, commands Commands, scratch string, dirs ...string) *Watchdog {
	w := &Watchdog{
		limits: limits, commands: commands, tree: newTree(), disks: NewDisks(dirs...), temp: &tempFiles{limits: limits, scratch: scratch},
		wakeDisks: make(chan struct{}, 1), wakeProcesses: make(chan struct{}, 1), closed: make(chan struct{}),
	}
	if limits.TempDir != "" {
		w.temp.diskUsed = usedSpace(limits.TempDir)
	}
	if limits.CPUs > 0 && !limits.Cgroup.CPUs {
		w.throttle = &throttle{cpus: limits.CPUs, looked: time.Now()}
	}
	w.hardLimit = limits.Cgroup.Processes || limits.Processes > 0 && limits.Namespaces && limitOwnUser(limits.hardProcesses())
	return w
}

// Prepare comes before each command, so that a disk which is low by then does
// not count against it. The first look at the disks is that of the first command.
func (w *Watchdog) Prepare() {
	w.noteDisks()
	w.begin.Do(func() {
		go w.patrol(w.wakeDisks, 0, w.lookAtDisks)
		if w.limits.Temp > 0 {
			if w.hardLimit {
				time.AfterFunc(shortestPause, keepSpareThreads)
			}
			go w.patrol(w.wakeProcesses, shortestPause, w.lookAtProcesses)
		}
	})
}

// Wake follows the start of each command.
func (w *Watchdog) Wake() {
	for _, wake := range []chan struct{}{w.wakeDisks, w.wakeProcesses} {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}

// Close ends the watch.
func (w *Watchdog) Close() { close(w.closed) }

// patrol calls look for as long as a command runs, with the pauses that look returns. After the start of a command it waits for delay.
func (w *Watchdog) patrol(wake <-chan struct{}, delay time.Duration, look func(running bool) time.Duration) {
	for {
		// In its own namespace a look costs little, and finds what was started behind the guest's back.
		var idle <-chan time.Time
		if w.limits.Namespaces {
			idle = time.After(idlePause)
		}
		select {
		case <-wake:
		case <-idle:
			look(true)
		case <-w.closed:
			return
		}
		for pause, running := delay, true; running; pause = look(running) {
			select {
			case <-time.After(pause):
			case <-wake:
				time.Sleep(delay)
			case <-w.closed:
				return
			}
			running = len(w.commands.Running()) > 0
		}
	}
}

// timeFor returns how long it takes to use up some room at a speed.
func timeFor(room, perSecond int64) time.Duration {
	return time.Duration(min(float64(room)/float64(perSecond), longestPause.Seconds()) * float64(time.Second))
}

func (w *Watchdog) lookAtDisks(running bool) time.Duration {
	if !running {
		return 0
	}
	room := w.noteDisks()
	if room.Low != "" {
		processes, _ := w.tree.scan() // without them, the commands end a little later
		w.end(processes, "the command was killed because the sandbox's disk is nearly full", w.commands.Running()...)
	}
	return max(timeFor(room.Spare, bytesPerSecond), shortestDiskPause)
}

func (w *Watchdog) noteDisks() Room {
	room := w.disks.Look()
	if room.Low != "" {
		w.diskLeft.Store(&room.Left)
	}
	return room
}

// DiskLeft returns what a disk still had, if it has become nearly full since the last call.
func (w *Watchdog) DiskLeft() string {
	w.noteDisks()
	if left := w.diskLeft.Swap(nil); left != nil {
		return *left
	}
	return ""
}

// FullFolders returns a note for each temporary folder that has reached its own limit.
func (w *Watchdog) FullFolders() []string {
	w.emptying.Lock()
	defer w.emptying.Unlock()
	return w.temp.full()
}

// FolderSizes returns a note on the limits of the temporary folders, or nothing if a write cannot fail on them.
func (w *Watchdog) FolderSizes() string {
	if !w.limits.Sized || len(w.limits.Mounts) == 0 {
		return ""
	}
	return "a temporary folder may have run out of space (their limits are " + w.limits.sizes() + ", parts of terminal.container_memory)"
}

// breach is a ceiling that has been passed.
type breach struct {
	note string
	// root is that of the command to end, or zero for all commands.
	root int
	// emptyTemp says that ending commands is not enough.
	emptyTemp bool
}

func (w *Watchdog) lookAtProcesses(running bool) time.Duration {
	if !running {
		w.calm = 0
		if w.throttle != nil {
			w.throttle.release()
		}
		return 0
	}
	begun := time.Now()
	processes, found, pause := w.measure()
	// Processes that begin or end during a look can make shared memory count twice.
	for again := 2; found != nil && again > 0; again-- {
		time.Sleep(secondLookPause)
		processes, found, pause = w.measure()
	}
	// The watchdog takes at most a tenth of a core, however large the sandbox.
	pause = max(pause, shortestPause, min(10*time.Since(begun), longestPause))
	if found == nil && w.throttle != nil {
		pause = min(pause, w.throttle.apply(processes, time.Now()))
		if w.throttle.defied() {
			found = &breach{note: "the command was killed because it would not keep to its share of the CPU (terminal.container_cpu)"}
			w.throttle.debt = 0
		}
	}
	if found == nil {
		return pause
	}
	roots := []int{found.root}
	if found.root == 0 {
		roots = w.commands.Running()
	}
	if found.emptyTemp {
		w.emptying.Lock()
		defer w.emptying.Unlock()
		defer w.temp.emptyAll()
	}
	w.end(processes, found.note, roots...)
	return shortestPause
}

// measure returns the first ceiling that has been passed, or else how long none can be.
func (w *Watchdog) measure() (processes []process, found *breach, pause time.Duration) {
	processes, err := w.tree.scan()
	if err != nil {
		return nil, &breach{note: "the command was killed because the sandbox's ceilings cannot be watched: " + err.Error()}, 0
	}
	var threads usage
	for _, p := range processes {
		threads.add(p.root, int64(p.threads))
	}
	pause = longestPause
	if limit := int64(w.limits.Processes); limit > 0 {
		if threads.total > limit {
			return processes, &breach{note: "the command was killed because " + ProcessNote(w.limits.Processes), root: threads.largest()}, 0
		}
		pause = max(timeFor(limit-threads.total, processesPerSecond), w.noteCalm(threads.total))
	}
	if size := w.temp.size(); size > w.limits.Temp {
		note := fmt.Sprintf("the command was killed because the temporary files went over their limit of %s "+
			"(a part of terminal.container_memory), and they were removed", inMiB(w.limits.Temp))
		return processes, &breach{note: note, emptyTemp: true}, 0
	} else if !w.limits.Sized {
		pause = min(pause, timeFor(w.limits.Temp-size, bytesPerSecond))
	}
	if limit := w.limits.Memory; limit > 0 && !w.limits.Cgroup.Memory {
		memory := measureMemory(processes, limit, w.temp)
		if memory.total > limit {
			return processes, &breach{note: MemoryNote(limit), root: memory.largest()}, 0
		}
		pause = min(pause, timeFor(limit-memory.total, bytesPerSecond))
	}
	return processes, nil, pause
}

// noteCalm returns a pause that grows for as long as the number of threads stays the same.
func (w *Watchdog) noteCalm(threads int64) time.Duration {
	if threads != w.threads {
		w.threads, w.calm = threads, 0
	} else {
		w.calm = min(2*w.calm+shortestPause, longestPause)
	}
	return w.calm
}

// end kills the commands of some roots. The processes that are known go at once, with no time to tidy up.
func (w *Watchdog) end(processes []process, note string, roots ...int) {
	for _, root := range roots {
		w.commands.Blame(root, note)
	}
	for _, p := range processes {
		if slices.Contains(roots, p.root) && p.pid != p.root {
			_ = syscall.Kill(p.pid, syscall.SIGKILL) // it may have ended by itself
		}
	}
	var ending sync.WaitGroup
	for _, root := range roots {
		ending.Go(func() { w.commands.End(root) })
	}
	ending.Wait()
}

// keepSpareThreads has Go's runtime start threads, which it then keeps. It
// would crash if it needed one while commands hold all that the kernel allows.
func keepSpareThreads() {
	var started sync.WaitGroup
	spare := min(runtime.GOMAXPROCS(0), 16) + 4
	started.Add(spare)
	for range spare {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		}()
	}
	started.Wait()
}
