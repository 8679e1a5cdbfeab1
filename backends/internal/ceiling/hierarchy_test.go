package ceiling

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestWhereACgroupOfVersion2Goes(t *testing.T) {
	t.Parallel()
	top := filepath.Join(t.TempDir(), "with space")
	for name, content := range map[string]string{
		"cgroup.subtree_control":           "cpuset cpu io memory pids",
		"app.slice/cgroup.subtree_control": "memory pids",
		"app.slice/free.scope/memory.max":  "max",
		"app.slice/free.scope/cpu.max":     "max 100000",
		"app.slice/small.scope/memory.max": "1073741824",
		"app.slice/slow.scope/cpu.max":     "50000 100000",
	} {
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755))
		expect.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(content+"\n"), 0o644))
	}
	mounts := parseMounts("30 24 0:26 / " + strings.ReplaceAll(top, " ", `\040`) + " rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n")
	for own, want := range map[string]string{
		"/":                        "[{ true [cpu memory pids]}]",
		"/app.slice/free.scope":    "[{/app.slice true [memory pids]}]",
		"/app.slice/small.scope":   "[]",
		"/app.slice/slow.scope":    "[]",
		"/app.slice/berth.service": "[]",
		"/../outside":              "[]",
	} {
		found := fmt.Sprint(findHierarchies("0::"+own, mounts, false))
		expect.Equal(t, "from "+own, strings.ReplaceAll(found, top, ""), want)
	}
}

func TestCgroupsOfVersion1AreForRootAndLieBelowItsOwn(t *testing.T) {
	t.Parallel()
	mounts := parseMounts(`31 25 0:27 /docker/1 /cg/memory rw - cgroup cgroup rw,memory
32 25 0:28 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
33 25 0:29 /elsewhere /cg/pids rw - cgroup cgroup rw,pids
`)
	const membership = "4:memory:/docker/1/job\n3:cpu,cpuacct:/\n2:pids:/\n1:name=systemd:/"
	expect.Equal(t, "as root", fmt.Sprint(findHierarchies(membership, mounts, true)), "[{/cg/memory/job false [memory]} {/cg/cpu,cpuacct false [cpu]}]")
	expect.Equal(t, "as a user", len(findHierarchies(membership, mounts, false)), 0)
}
