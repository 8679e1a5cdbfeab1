package ceiling

import (
	"fmt"
)

// Describe returns a line for each ceiling, with what holds it.
func (w *Watchdog) Describe() (lines []string) {
	l := w.limits
	if l.Temp > 0 {
		lines = []string{
			describe("memory", l.Memory > 0, inMiB(l.Memory), l.Cgroup.Memory),
			w.describeProcesses(),
			describe("CPU", l.CPUs > 0, fmt.Sprintf("%g cores", l.CPUs), l.Cgroup.CPUs),
			w.describeTemp(),
		}
	}
	if room := w.disks.Look(); room.Free != room.Spare {
		lines = append(lines, fmt.Sprintf("disk: %s free, and a session stops when %s are left", inMiB(room.Free), inMiB(room.Free-room.Spare)))
	}
	return lines
}

func describe(what string, limited bool, amount string, byCgroup bool) string {
	switch {
	case !limited:
		return what + ": no limit"
	case byCgroup:
		return what + ": " + amount + ", held by a cgroup"
	}
	return what + ": " + amount + ", held by the watchdog"
}

func (w *Watchdog) describeProcesses() string {
	l := w.limits
	line := describe("processes and threads", l.Processes > 0, fmt.Sprint(l.Processes), false)
	switch {
	case l.Cgroup.Processes:
		line += fmt.Sprintf(", and at %d by a cgroup", l.hardProcesses())
	case w.hardLimit:
		line += fmt.Sprintf(", and at %d by the kernel", l.hardProcesses())
	}
	return line
}

func (w *Watchdog) describeTemp() string {
	if !w.limits.Sized {
		return describe("temporary files", true, inMiB(w.limits.Temp), false)
	}
	return "temporary files: " + w.limits.sizes() + ", held by the kernel"
}
