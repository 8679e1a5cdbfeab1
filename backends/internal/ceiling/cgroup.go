package ceiling

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	cgroupPrefix = "berth-"
	// leaf holds a sandbox's processes in version 2, where the cgroup may belong
	// to the user that commands run as. Their namespace ends below the limits.
	leaf = "sandbox"
	// cpuPeriod is the kernel's default, in microseconds.
	cpuPeriod = 100_000
	// abandoned is the age from which a cgroup without processes has no owner that is about to use it.
	abandoned = time.Minute
)

// Cgroup is a sandbox's cgroup in each hierarchy that lets this process make one. It may have none.
type Cgroup struct {
	// Held says which ceilings it holds.
	Held Held
	// MemoryEvents counts the kills for lack of memory, and ProcessEvents the
	// refused processes. Each is open for reading if that ceiling is held.
	MemoryEvents, ProcessEvents *os.File

	// legacy are the folders in version 1, and unified is the leaf in version 2.
	legacy  []string
	unified *os.File
	// made are the folders to remove, outer ones first.
	made []string
	// releaseJanitor is nil if there is no janitor.
	releaseJanitor func(gone bool)
}

// NewCgroup makes what it can of a cgroup for the sandbox in a folder.
func NewCgroup(sandbox string, limits Limits) *Cgroup {
	c := &Cgroup{}
	name := fmt.Sprintf("%s%d", namePrefix(sandbox), time.Now().UnixNano())
	for _, h := range hierarchies() {
		sweep(h.parent, "")
		c.add(h, filepath.Join(h.parent, name), limits)
	}
	if len(c.made) > 0 {
		c.releaseJanitor = startJanitor(c.made)
	}
	return c
}

func namePrefix(sandbox string) string {
	return fmt.Sprintf("%s%.6x-", cgroupPrefix, sha256.Sum256([]byte(sandbox)))
}

func (c *Cgroup) add(h hierarchy, dir string, limits Limits) {
	memory := limits.Memory > 0 && slices.Contains(h.controllers, "memory")
	processes := limits.Processes > 0 && slices.Contains(h.controllers, "pids")
	cpus := limits.CPUs > 0 && slices.Contains(h.controllers, "cpu")
	if !memory && !processes && !cpus || os.Mkdir(dir, 0o755) != nil {
		return
	}
	c.made = append(c.made, dir)
	if !h.unified {
		c.legacy = append(c.legacy, dir)
	} else if c.addLeaf(filepath.Join(dir, leaf)) != nil {
		return
	}
	if memory {
		c.MemoryEvents = limitMemory(dir, h.unified, limits.Memory)
		c.Held.Memory = c.MemoryEvents != nil
	}
	if processes && write(dir, "pids.max", strconv.Itoa(limits.hardProcesses())) == nil {
		c.ProcessEvents, _ = os.Open(filepath.Join(dir, "pids.events"))
		c.Held.Processes = c.ProcessEvents != nil
	}
	if cpus {
		c.Held.CPUs = limitCPUs(dir, h.unified, limits.CPUs) == nil
	}
}

func (c *Cgroup) addLeaf(dir string) (err error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	c.made = append(c.made, dir)
	c.unified, err = os.Open(dir)
	return err
}

// limitMemory returns the file that counts kills, or nil if the limit does not hold.
func limitMemory(dir string, unified bool, bytes int64) *os.File {
	amount := strconv.FormatInt(bytes, 10)
	limitFile, swapFile, swap, eventsFile := "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", amount, "memory.oom_control"
	if unified {
		limitFile, swapFile, swap, eventsFile = "memory.max", "memory.swap.max", "0", "memory.events"
	}
	if write(dir, limitFile, amount) != nil {
		return nil
	}
	// Where the kernel does not count swap, the watchdog must.
	if write(dir, swapFile, swap) != nil && kilobytes(readText("/proc/meminfo"), "SwapTotal") > 0 {
		return nil
	}
	if !unified && write(dir, eventsFile, "0") != nil { // it may have inherited that processes hang instead of being killed
		return nil
	}
	events, _ := os.Open(filepath.Join(dir, eventsFile))
	return events
}

func limitCPUs(dir string, unified bool, cpus float64) error {
	quota := strconv.Itoa(int(cpus * cpuPeriod))
	if unified {
		return write(dir, "cpu.max", fmt.Sprint(quota, " ", cpuPeriod))
	}
	return write(dir, "cpu.cfs_quota_us", quota)
}

// write fails for a file that is not there, since none can be made in a cgroup.
func write(dir, name, value string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(value), 0)
}

// Start starts a command inside the cgroup. The calling goroutine must be locked to its thread.
//
// Moving a process takes the kernel many milliseconds. So in version 2 the process
// is born in place, and in version 1 the thread that starts it goes there and back.
func (c *Cgroup) Start(cmd *exec.Cmd) error {
	const thisThread = "0"
	if c.unified != nil {
		cloneInto(cmd.SysProcAttr, c.unified)
	}
	for _, dir := range c.legacy {
		if err := write(dir, "tasks", thisThread); err != nil {
			return err
		}
		defer write(filepath.Dir(dir), "tasks", thisThread) //nolint:errcheck // else the thread leaves when it ends
	}
	return cmd.Start()
}

// Empty reports whether no cgroup could be made.
func (c *Cgroup) Empty() bool { return len(c.made) == 0 }

// Remove removes the cgroup, whose processes have ended or are about to.
func (c *Cgroup) Remove() {
	for _, file := range []*os.File{c.MemoryEvents, c.ProcessEvents, c.unified} {
		_ = file.Close() // nil or open, and never written
	}
	gone := true
	for _, dir := range slices.Backward(c.made) {
		if errors.Is(syscall.Rmdir(dir), syscall.EBUSY) {
			gone = false
		}
	}
	if c.releaseJanitor != nil {
		c.releaseJanitor(gone)
	}
}

// RemoveCgroups removes what a process that was killed has left for the sandbox in a folder.
func RemoveCgroups(sandbox string) {
	for _, h := range hierarchies() {
		sweep(h.parent, namePrefix(sandbox))
	}
}

// sweep removes Berth's cgroups in parent that are abandoned, or whose names begin with
// prefix if that is set. The kernel keeps each cgroup that still has a process.
func sweep(parent, prefix string) {
	entries, _ := os.ReadDir(parent) // then nothing can be made there either
	for _, entry := range entries {
		name := entry.Name()
		var hash []byte
		var made int64
		if _, err := fmt.Sscanf(name, cgroupPrefix+"%12x-%d", &hash, &made); err != nil {
			continue
		}
		if time.Since(time.Unix(0, made)) > abandoned || prefix != "" && strings.HasPrefix(name, prefix) {
			_ = syscall.Rmdir(filepath.Join(parent, name, leaf))
			_ = syscall.Rmdir(filepath.Join(parent, name))
		}
	}
}
