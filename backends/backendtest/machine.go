package backendtest

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/testenv"
)

// machine is this machine's living processes at one moment, by id. It answers
// for a sandbox that cannot be asked: a new guest would end what the old one had left.
type machine map[int]process

type process struct {
	id, parent int
	// began tells the process from a later one with the same id.
	began, args string
}

func lookAtMachine(t testing.TB) machine {
	t.Helper()
	entries, err := os.ReadDir("/proc")
	if err != nil {
		testenv.Skip(t, "cannot list this machine's processes: %v", err)
	}
	m := machine{}
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := lookAtProcess(id); alive {
				m[id] = p
			}
		}
	}
	return m
}

func lookAtProcess(id int) (p process, alive bool) {
	const state, parent, began = 0, 1, 19
	dir := "/proc/" + strconv.Itoa(id)
	stat, _ := os.ReadFile(dir + "/stat") // it may have ended
	args, _ := os.ReadFile(dir + "/cmdline")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= began || fields[state] == "Z" {
		return p, false
	}
	p = process{id: id, began: fields[began], args: strings.ReplaceAll(string(args), "\x00", " ")}
	p.parent, _ = strconv.Atoi(fields[parent])
	return p, true
}

func (p process) alive() bool {
	now, alive := lookAtProcess(p.id)
	return alive && now.began == p.began
}

func (p process) isReaper() bool { return strings.Contains(p.args, " -reaper -portable=") }

func (m machine) where(holds func(process) bool) (found []process) {
	for _, p := range m {
		if holds(p) {
			found = append(found, p)
		}
	}
	return found
}

// lineage returns a process and then its ancestors.
func (m machine) lineage(p process) (line []process) {
	for known := true; known; p, known = m[p.parent] {
		line = append(line, p)
	}
	return line
}

// family returns all that descends from the first ancestors of some processes to have begun since before.
func (m machine) family(some []process, before machine) []process {
	founders := map[int]bool{}
	for _, member := range some {
		for _, p := range m.lineage(member) {
			founders[p.id] = before[p.id].began != p.began
		}
	}
	return m.where(func(p process) bool {
		return slices.ContainsFunc(m.lineage(p), func(p process) bool { return founders[p.id] })
	})
}

// onMachine waits for all of the tree's processes, and returns them with the machine that has them.
func (t *tree) onMachine() (m machine, members []process) {
	t.box.Helper()
	if t.box.subject.Elsewhere {
		return nil, nil
	}
	t.box.until("the tree to show on this machine", func() bool {
		m = lookAtMachine(t.box)
		members = m.where(func(p process) bool { return p.args == "sleep "+t.mark+" " })
		return len(members) == t.count
	})
	return m, members
}

// survivors describes those of the processes that are still alive.
func survivors(processes []process) string {
	var list []string
	for _, p := range processes {
		if p.alive() {
			list = append(list, p.args[:min(len(p.args), 100)])
		}
	}
	return strings.Join(list, "; ")
}

func (b *Box) waitForEnd(processes []process) {
	b.Helper()
	b.until("the processes to end", func() bool { return survivors(processes) == "" || b.Context().Err() != nil })
	if left := survivors(processes); left != "" {
		b.Fatalf("these have not ended: %s", left)
	}
}
