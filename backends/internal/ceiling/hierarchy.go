package ceiling

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// hierarchy is a tree of cgroups in which a sandbox's cgroup can be made.
type hierarchy struct {
	// parent is the folder to make it in.
	parent string
	// unified stands for version 2.
	unified     bool
	controllers []string
}

var wantedControllers = []string{"memory", "pids", "cpu"}

// hierarchies are found once, since starting a sandbox moves a thread for a moment.
var hierarchies = sync.OnceValue(func() []hierarchy {
	return findHierarchies(readText("/proc/self/cgroup"), parseMounts(readText("/proc/self/mountinfo")), os.Geteuid() == 0)
})

// findHierarchies takes the text of /proc/self/cgroup. Version 1 is for root
// alone: commands could reach the files of a cgroup that their own user has made.
func findHierarchies(membership string, mounts []mount, root bool) (found []hierarchy) {
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) != 3 {
			continue
		}
		h := hierarchy{unified: fields[1] == ""}
		names := strings.Split(fields[1], ",")
		own, top := locate(fields[2], mounts, func(m mount) bool {
			return h.unified && m.kind == "cgroup2" || m.kind == "cgroup" && slices.Contains(m.options, names[0])
		})
		switch {
		case own == "":
		case h.unified:
			h.parent = unifiedParent(own, top)
			h.controllers = strings.Fields(readText(filepath.Join(h.parent, "cgroup.subtree_control")))
		case root:
			h.parent, h.controllers = own, names
		}
		h.controllers = slices.DeleteFunc(h.controllers, func(name string) bool { return !slices.Contains(wantedControllers, name) })
		if len(h.controllers) > 0 {
			found = append(found, h)
		}
	}
	return found
}

// locate returns the folder of a cgroup, and the top of the mount that shows it.
func locate(cgroup string, mounts []mount, fits func(mount) bool) (dir, top string) {
	if slices.Contains(strings.Split(cgroup, "/"), "..") { // it lies outside this cgroup namespace
		return "", ""
	}
	for _, m := range slices.Backward(mounts) {
		if below, err := filepath.Rel(m.root, cgroup); fits(m) && err == nil && filepath.IsLocal(below) {
			return filepath.Join(m.point, below), m.point
		}
	}
	return "", ""
}

// unifiedParent returns own, or the cgroup above it. In version 2 only the
// root cgroup can have both processes and children with controllers, so a
// sandbox's cgroup usually goes beside own. It never does where that would
// free commands from what holds this process, such as a service's filters.
func unifiedParent(own, top string) string {
	limited := slices.ContainsFunc([]string{"memory.max", "memory.high", "cpu.max", "cpuset.cpus", "io.max"}, func(name string) bool {
		value := readText(filepath.Join(own, name))
		return value != "" && !strings.HasPrefix(value, "max")
	})
	if own == top || limited || strings.HasSuffix(own, ".service") {
		return own
	}
	return filepath.Dir(own)
}
