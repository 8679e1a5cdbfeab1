package ceiling

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestBothListsFindAChildAndNoStranger(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "/bin/ps")
	child := exec.CommandContext(t.Context(), "sleep", "600")
	expect.NoError(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	trees := []*tree{{top: os.Getpid(), list: listFromPs}}
	if runtime.GOOS == "linux" {
		trees = append(trees, newTree())
	}
	for _, tree := range trees {
		for range 2 { // the second scan passes over the strangers that the first has met
			found, err := tree.scan()
			expect.NoError(t, err)
			has := func(pid int) bool { return slices.ContainsFunc(found, func(p process) bool { return p.pid == pid }) }
			expect.Equal(t, "has the child", has(child.Process.Pid), true)
			expect.Equal(t, "has the parent", has(os.Getppid()), false)
		}
	}
}

func TestAnOrphanStaysWithItsCommand(t *testing.T) {
	t.Parallel()
	all := []process{{pid: 1}, {pid: 10, parent: 1}, {pid: 11, parent: 10}, {pid: 12, parent: 11}, {pid: 13, parent: 12}, {pid: 20, parent: 1}}
	tree := &tree{top: 10, list: func(func(int) bool) ([]process, error) { return all, nil }}
	_, err := tree.scan()
	expect.NoError(t, err)
	all = []process{{pid: 1}, {pid: 10, parent: 1}, {pid: 11, parent: 10}, {pid: 13, parent: 1}, {pid: 20, parent: 1}}
	found, err := tree.scan()
	expect.NoError(t, err)
	expect.Equal(t, "the processes", len(found), 2)
	expect.Equal(t, "the orphan's root", found[1].root, 11)
}
