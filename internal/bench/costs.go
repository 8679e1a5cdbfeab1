package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// costs are what a process and its children use at one moment, as Linux tells it.
type costs struct {
	at time.Time
	// cpu includes that of children that have ended.
	cpu time.Duration
	// childrenKiB shares out the pages that they have in common.
	ownKiB, childrenKiB       int64
	processes, threads, files int64
}

func costsOf(pid int) costs {
	files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)) // what is missing counts as nothing
	c := costs{at: time.Now(), cpu: cpuOf(pid), ownKiB: figure(pid, "status", "VmRSS:"), threads: figure(pid, "status", "Threads:"), files: int64(len(files))}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(word)
			c.processes++
			c.childrenKiB += figure(child, "smaps_rollup", "\nPss:")
			c.cpu += cpuOf(child)
		}
	}
	return c
}

// figure is zero where there is no /proc.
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
