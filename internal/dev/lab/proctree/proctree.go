// Package proctree tells what a process and all its descendants use, as Linux
// reports it. What cannot be read counts as nothing.
package proctree

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Usage is that of one moment.
type Usage struct {
	At time.Time
	// CPU includes that of descendants that have ended.
	CPU time.Duration
	// OwnKiB, Threads and Files are of the process alone.
	OwnKiB, Threads, Files int64
	Descendants            int64
}

// Of returns the usage of a process.
func Of(pid int) Usage {
	files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	u := Usage{At: time.Now(), OwnKiB: figure(pid, "status", "VmRSS:"), Threads: figure(pid, "status", "Threads:"), Files: int64(len(files))}
	tree := Pids(pid)
	for _, pid := range tree {
		u.CPU += cpuOf(pid)
	}
	u.Descendants = int64(len(tree) - 1)
	return u
}

// MemoryOf returns the KiB of a process and its descendants. Pages that several have in common are shared out.
func MemoryOf(pid int) int64 {
	kiB := figure(pid, "smaps_rollup", "\nPss:")
	for _, child := range Children(pid) {
		// Between vfork and exec, a child would show all of its parent's memory again.
		if !sameMemory(pid, child) {
			kiB += MemoryOf(child)
		}
	}
	return kiB
}

// HasMemory is false for a process that has ended, even if its parent has not yet collected it.
func HasMemory(pid int) bool { return figure(pid, "status", "VmRSS:") > 0 }

// Pids returns a process and its descendants.
func Pids(pid int) []int {
	tree := []int{pid}
	for _, child := range Children(pid) {
		tree = append(tree, Pids(child)...)
	}
	return tree
}

// Children returns the children of a process.
func Children(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(word)
			pids = append(pids, child)
		}
	}
	return pids
}

func figure(pid int, file, label string) (n int64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), label)
	_, _ = fmt.Sscan(rest, &n)
	return n
}

func cpuOf(pid int) (cpu time.Duration) {
	const first, count, tick = 11, 4, 10 * time.Millisecond // utime, stime, cutime and cstime, after the name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	for _, field := range fields[min(first, len(fields)):min(first+count, len(fields))] {
		ticks, _ := strconv.Atoi(field)
		cpu += time.Duration(ticks) * tick
	}
	return cpu
}
