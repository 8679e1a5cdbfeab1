package ceiling

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
)

func physicalMemory() (int64, error) {
	text, err := os.ReadFile("/proc/meminfo")
	if total := kilobytes(string(text), "MemTotal"); total > 0 {
		return total, nil
	}
	return 0, errors.Join(err, errors.New("/proc/meminfo does not tell"))
}

func inMemory(dir string) bool {
	const tmpfsMagic = 0x01021994
	var fs syscall.Statfs_t
	return syscall.Statfs(dir, &fs) == nil && fs.Type == tmpfsMagic
}

func blockSize(fs *syscall.Statfs_t) int64 { return int64(fs.Frsize) } //nolint:unconvert // its type depends on the CPU

// limitOwnUser has the kernel refuse processes beyond a number, and reports
// whether it does. The kernel counts by user, so this is only for a sandbox
// with a user namespace of its own, which Linux counts apart since 5.14.
func limitOwnUser(processes int) bool {
	var major, minor int
	_, _ = fmt.Sscanf(readText("/proc/sys/kernel/osrelease"), "%d.%d", &major, &minor) // an unknown kernel counts as old
	mapping := strings.Fields(readText("/proc/self/uid_map"))
	if len(mapping) != 3 || mapping[2] != "1" || major*1000+minor < 5014 {
		return false
	}
	const rlimitProcesses = 6
	var limit syscall.Rlimit
	if syscall.Getrlimit(rlimitProcesses, &limit) != nil {
		return false
	}
	most := min(limit.Cur, uint64(processes))
	return syscall.Setrlimit(rlimitProcesses, &syscall.Rlimit{Cur: most, Max: most}) == nil
}

// removeSegment removes System V shared memory, once nothing is attached to it.
func removeSegment(id int64) {
	const remove = 0
	if shmctl, known := map[string]uintptr{"amd64": 31, "arm64": 195}[runtime.GOARCH]; known {
		_, _, _ = syscall.Syscall(shmctl, uintptr(id), remove, 0) // if it stays, it goes on counting
	}
}

func cloneInto(attr *syscall.SysProcAttr, cgroup *os.File) {
	attr.UseCgroupFD, attr.CgroupFD = true, int(cgroup.Fd())
}
