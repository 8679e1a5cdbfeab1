package ceiling

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
)

// process is one of the machine's, as it was at one moment.
type process struct {
	pid, parent int
	// root is the guest's child from which it descends. A root runs one command, and is no part of it.
	root    int
	threads int
	state   byte
	// resident is the number of bytes that it has in memory, the shared ones too.
	resident int64
	// cpu is the time that it has used, and reapedCPU that of the children which it has waited for.
	cpu, reapedCPU time.Duration
	terminal       bool
}

// dir returns the folder in /proc that describes the process, even if its first thread has ended.
func (p process) dir() string {
	dir := "/proc/" + strconv.Itoa(p.pid)
	if p.state == 'Z' {
		if threads, _ := listNames(dir + "/task"); len(threads) > 1 {
			return "/proc/" + threads[len(threads)-1]
		}
	}
	return dir
}

// tree finds the processes below one process.
type tree struct {
	top int
	// list returns the machine's processes, and may leave out those that skip names.
	list func(skip func(pid int) bool) ([]process, error)

	mu sync.Mutex
	// roots are those of the last scan, by process. They keep an orphan with its
	// command where the system cannot. foreign are the other processes of that scan.
	roots   map[int]int
	foreign map[int]bool
	scanned time.Time
}

func newTree() *tree {
	if runtime.GOOS == "linux" {
		return &tree{top: os.Getpid(), list: listFromProc}
	}
	return &tree{top: os.Getpid(), list: listFromPs}
}

// scan returns the processes, with parents before their children.
func (t *tree) scan() ([]process, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.scanned) > idlePause { // their numbers may have gone to other processes
		t.roots, t.foreign = nil, nil
	}
	t.scanned = time.Now()
	foreign := map[int]bool{}
	all, err := t.list(func(pid int) bool {
		if t.foreign[pid] {
			foreign[pid] = true
		}
		return t.foreign[pid]
	})
	if err != nil {
		return nil, err
	}
	found := t.descend(all)
	t.roots = make(map[int]int, len(found))
	for _, p := range found {
		t.roots[p.pid] = p.root
	}
	for _, p := range all {
		// Only a parent's word counts, since a process whose parent has just ended looks foreign too.
		if t.roots[p.pid] == 0 && (p.parent == 0 || foreign[p.parent]) {
			foreign[p.pid] = true
		}
	}
	t.foreign = foreign
	return found, nil
}

func (t *tree) descend(all []process) (found []process) {
	children := map[int][]process{}
	for _, p := range all {
		switch {
		case p.parent == t.top:
			p.root = p.pid
			found = append(found, p)
		case p.parent == 1 && t.roots[p.pid] != 0:
			p.root = t.roots[p.pid]
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i].pid] {
			child.root = found[i].root
			found = append(found, child)
		}
		delete(children, found[i].pid)
	}
	return found
}

// Family returns the children of each process, and those processes that have ended and
// wait to be collected. It reads /proc, and is empty where there is none.
func Family() (children map[int][]int, dead map[int]bool) {
	children, dead = map[int][]int{}, map[int]bool{}
	all, _ := listFromProc(func(int) bool { return false })
	for _, p := range all {
		children[p.parent] = append(children[p.parent], p.pid)
		dead[p.pid] = p.state == 'Z' && p.threads == 1
	}
	return children, dead
}

func listNames(dir string) ([]string, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}

func listFromProc(skip func(pid int) bool) (all []process, err error) {
	names, err := listNames("/proc")
	for _, name := range names {
		if pid := int(toInt(name)); pid > 0 && !skip(pid) {
			if p, alive := readProcess(pid); alive {
				all = append(all, p)
			}
		}
	}
	return all, err
}

func readProcess(pid int) (_ process, alive bool) {
	// The fields of /proc/PID/stat that follow the name, which may hold anything.
	const state, parent, terminal, user, system, reapedUser, reapedSystem, threads, pages = 0, 1, 4, 11, 12, 13, 14, 17, 21
	const tick = 10 * time.Millisecond
	stat := readText("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= pages {
		return process{}, false
	}
	field := func(i int) int64 { return toInt(fields[i]) }
	return process{
		pid: pid, parent: int(field(parent)), threads: int(field(threads)), state: fields[state][0],
		resident: field(pages) * int64(os.Getpagesize()), terminal: field(terminal) != 0,
		cpu: time.Duration(field(user)+field(system)) * tick, reapedCPU: time.Duration(field(reapedUser)+field(reapedSystem)) * tick,
	}, true
}

// listFromPs is for a system without /proc. It counts each process as one thread.
func listFromPs(func(pid int) bool) (all []process, err error) {
	output, err := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=").Output()
	for line := range strings.Lines(string(output)) {
		p := process{threads: 1}
		if _, err := fmt.Sscan(line, &p.pid, &p.parent, &p.resident); err == nil {
			p.resident <<= 10
			all = append(all, p)
		}
	}
	return all, err
}
