// Package ceiling bounds what a sandbox takes of the machine that it runs on:
// memory, processes, CPU, temporary files and disk space. A [Cgroup] holds
// what it can from outside, and a [Watchdog] in the guest holds the rest.
// The guest uses this package, so it imports the standard library alone.
package ceiling

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// Unlimited lifts the ceiling on memory or on processes.
const Unlimited = -1

const (
	leastMemory    = 32 // MiB
	leastProcesses = 32
	leastCPUs      = 0.01
	// Larger values are as good as no limit, and would overflow.
	mostMemory    = 1 << 30 // MiB
	mostProcesses = 1 << 21
)

// Settings are the ceilings that the user has asked for. The zero value asks for the defaults.
type Settings struct {
	// Memory is in MiB. Its default is three quarters of the RAM.
	Memory int
	// Processes counts threads too. Its default is 4,096, or 128 for each core if that is more.
	Processes int
	// CPUs is a number of cores. By default there is no limit.
	CPUs float64
}

// Limits are the ceilings of one sandbox. Zero stands for no limit.
type Limits struct {
	// Memory is in bytes, and includes swap and the temporary files that are in memory.
	Memory    int64
	Processes int
	CPUs      float64
	// Temp is how many bytes the temporary folders may hold together.
	Temp int64

	// Mounts are the sandbox's own temporary file systems, which are in memory.
	Mounts []string `json:",omitempty"`
	// Sized says that the kernel holds each of the Mounts to its part of Temp.
	Sized bool
	// TempDir stands in for Mounts. It is a folder on one of the machine's file systems.
	TempDir string `json:",omitempty"`
	// Namespaces says that the sandbox has its own for processes and for shared memory.
	Namespaces bool
	// Cgroup says which ceilings a cgroup holds.
	Cgroup Held
}

// The descriptors on which a guest has a [Cgroup]'s MemoryEvents and ProcessEvents.
const (
	MemoryEventsDescriptor  = 4
	ProcessEventsDescriptor = 5
)

// Held says which of the ceilings something holds.
type Held struct{ Memory, Processes, CPUs bool }

// Resolve returns the limits for this machine, or why it cannot enforce the settings.
func (s Settings) Resolve() (Limits, error) {
	if err := s.check(); err != nil {
		return Limits{}, err
	}
	ram, err := physicalMemory()
	if err != nil {
		return Limits{}, hint.Errorf("cannot learn how much memory the machine has: %w", err).Hint("use --backend docker")
	}
	var limits Limits
	usual := ram >> 20 * 3 / 4 << 20
	if s.Memory != Unlimited {
		limits.Memory = cmp.Or(int64(min(s.Memory, mostMemory))<<20, usual)
	}
	if s.Processes != Unlimited {
		limits.Processes = cmp.Or(min(s.Processes, mostProcesses), max(4096, 128*runtime.NumCPU()))
	}
	if s.CPUs < float64(runtime.NumCPU()) {
		limits.CPUs = s.CPUs
	}
	// The rest leaves room for the command that removes the files.
	limits.Temp = min(cmp.Or(limits.Memory, usual), ram) / 16 * 15
	return limits, nil
}

func (s Settings) check() error {
	switch {
	case s.Memory > 0 && s.Memory < leastMemory:
		return hint.Errorf("no sandbox starts in the %d MiB of terminal.container_memory", s.Memory).
			Hint("set it to %d or more, or to 0 for no limit", leastMemory)
	case s.Processes > 0 && s.Processes < leastProcesses:
		return hint.Errorf("no sandbox starts with the %d of terminal.max_processes", s.Processes).
			Hint("set it to %d or more, or to 0 for no limit", leastProcesses)
	case s.CPUs > 0 && s.CPUs < leastCPUs:
		return hint.Errorf("terminal.container_cpu is too small to be enforced").
			Hint("set it to %v or more, or to 0 for no limit", leastCPUs)
	case s.CPUs > 0 && s.CPUs < float64(runtime.NumCPU()) && runtime.GOOS != "linux":
		return hint.Errorf("outside a container, terminal.container_cpu can be enforced only on Linux").
			Hint("set it to 0, or use --backend docker")
	}
	return nil
}

// tempShares divide Temp among the Mounts, in thirtieths.
var tempShares = map[string]int64{"/tmp": 16, "/dev/shm": 8, "/var/tmp": 4, "/run": 1}

// SizeOf returns the bytes that one of the Mounts may hold.
func (l *Limits) SizeOf(mount string) int64 { return l.Temp / 30 * max(1, tempShares[mount]) }

// sizes lists the Mounts, each with what it may hold.
func (l *Limits) sizes() string {
	var sizes []string
	for _, dir := range l.Mounts {
		sizes = append(sizes, dir+" "+inMiB(l.SizeOf(dir)))
	}
	return strings.Join(sizes, ", ")
}

// hardProcesses is where the kernel refuses more processes. It lies above the
// ceiling, so that the guest has threads to end the command with.
func (l *Limits) hardProcesses() int { return l.Processes + max(l.Processes/4, 128) }

// String encodes the limits for a guest's command line.
func (l *Limits) String() string {
	text, _ := json.Marshal(l) // it has only plain values
	return string(text)
}

// Set decodes what String has returned.
func (l *Limits) Set(text string) error { return json.Unmarshal([]byte(text), l) }

// MemoryNote tells a command's author that a process was killed for lack of memory. A limit of zero is not known.
func MemoryNote(limit int64) string {
	const note = "a process was killed because the sandbox ran out of memory"
	if limit == 0 {
		return note
	}
	return fmt.Sprintf("%s (its limit is %s, temporary files included: terminal.container_memory)", note, inMiB(limit))
}

// ProcessNote tells a command's author that there were too many processes.
func ProcessNote(limit int) string {
	return fmt.Sprintf("the sandbox went over its limit of %d processes and threads (terminal.max_processes)", limit)
}

func inMiB(bytes int64) string { return fmt.Sprintf("%d MiB", (bytes+1<<19)>>20) }
