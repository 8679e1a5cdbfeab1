package ceiling

import (
	"os"
	"runtime"
	"strings"
	"syscall"
)

// usage is how much a sandbox has of something, in all and by root.
type usage struct {
	total  int64
	byRoot map[int]int64
}

// add counts an amount for a root, or with root 0 for no command.
func (u *usage) add(root int, amount int64) {
	if u.byRoot == nil {
		u.byRoot = map[int]int64{}
	}
	u.total += amount
	if root != 0 {
		u.byRoot[root] += amount
	}
}

// largest returns the root that has the most.
func (u *usage) largest() (root int) {
	for other, amount := range u.byRoot {
		if root == 0 || amount > u.byRoot[root] {
			root = other
		}
	}
	return root
}

// measureMemory counts what the machine cannot take back: the pages that
// processes have written, in RAM or in swap, and files that lie in memory.
// Address space that is only reserved does not count. The result is exact
// only near the limit, and else may be too high, which is cheaper to learn.
func measureMemory(processes []process, limit int64, temp *tempFiles) (used usage) {
	if runtime.GOOS != "linux" {
		for _, p := range processes {
			used.add(p.root, p.resident)
		}
		return used
	}
	private, shared := make([]int64, len(processes)), make([]int64, len(processes))
	for i, p := range processes {
		status := readText(p.dir() + "/status") // it may have ended
		private[i], shared[i] = kilobytes(status, "RssAnon", "VmSwap"), kilobytes(status, "RssShmem")
		used.add(p.root, private[i])
	}
	machine := readText("/proc/meminfo")
	if allShared := kilobytes(machine, "Shmem") + temp.inMounts(); used.total+allShared < limit/2 {
		used.add(0, allShared)
		return used
	}

	used.add(0, temp.inMemory())
	hidden := &hiddenFiles{inodes: map[uint64]bool{}}
	hidden.namespace, _ = os.Readlink("/proc/self/ns/mnt")
	for _, p := range processes {
		used.add(p.root, hidden.held(p.dir())+hidden.mounted(p.dir()))
	}
	for i, p := range processes {
		if shared[i] > 0 {
			used.add(p.root, hidden.mapped(p.dir(), shared[i]))
		}
	}
	// A forked process shares its pages with its parent, and so far both have counted them.
	for i := 0; i < len(processes) && used.total > limit; i++ {
		used.add(processes[i].root, ownPart(processes[i].dir())-private[i])
	}
	return used
}

// ownPart returns the written pages of the process in dir, with each one divided among the processes
// that share it. If the process hides that, has ended, or the kernel is older than 5.3, they count whole.
func ownPart(dir string) int64 {
	if sums := readText(dir + "/smaps_rollup"); kilobytes(sums, "Pss_Anon") > 0 {
		return kilobytes(sums, "Pss_Anon", "SwapPss")
	}
	return kilobytes(readText(dir+"/status"), "RssAnon", "VmSwap")
}

// hiddenFiles finds the files in memory that are in none of the sandbox's temporary folders. It counts each once.
type hiddenFiles struct {
	namespace string
	// inodes are those of the files that have been counted, and devices those of the mounts.
	inodes  map[uint64]bool
	devices map[string]bool
}

// held returns the size of the files from memfd_create that the process in dir has open.
func (h *hiddenFiles) held(dir string) (bytes int64) {
	descriptors, _ := listNames(dir + "/fd")
	for _, descriptor := range descriptors {
		path := dir + "/fd/" + descriptor
		var stat syscall.Stat_t
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "/memfd:") && syscall.Stat(path, &stat) == nil && !h.inodes[stat.Ino] {
			h.inodes[stat.Ino] = true
			bytes += stat.Blocks * 512
		}
	}
	return bytes
}

// mounted returns the size of the files on each tmpfs that the process in dir has in a namespace of its own.
func (h *hiddenFiles) mounted(dir string) (bytes int64) {
	if namespace, err := os.Readlink(dir + "/ns/mnt"); err != nil || namespace == h.namespace {
		return 0
	}
	if h.devices == nil {
		h.devices = map[string]bool{}
		for _, m := range parseMounts(readText("/proc/self/mountinfo")) {
			h.devices[m.device] = true
		}
	}
	for _, m := range parseMounts(readText(dir + "/mountinfo")) {
		if path := dir + "/root" + m.point; m.kind == "tmpfs" && !h.devices[m.device] && inMemory(path) {
			h.devices[m.device] = true
			bytes += usedSpace(path)
		}
	}
	return bytes
}

// mapped returns the process's part of the shared pages that have no open file. If it hides that, all its shared pages count.
func (h *hiddenFiles) mapped(dir string, all int64) (bytes int64) {
	mappings, err := os.ReadFile(dir + "/smaps")
	if os.IsPermission(err) {
		return all
	}
	counts := false
	for line := range strings.Lines(string(mappings)) {
		const inode, name = 4, 5
		switch fields := strings.Fields(line); {
		case len(fields) > inode && !strings.HasSuffix(fields[0], ":"):
			counts = len(fields) > name && isNameless(fields[name]) && !h.inodes[uint64(toInt(fields[inode]))]
		case counts && fields[0] == "Pss:":
			bytes += toInt(fields[1]) << 10
		}
	}
	return bytes
}

func isNameless(mapping string) bool {
	return mapping == "/dev/zero" || strings.HasPrefix(mapping, "/memfd:") || strings.HasPrefix(mapping, "[anon_shmem:")
}
