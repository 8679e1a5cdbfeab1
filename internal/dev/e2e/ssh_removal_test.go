package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// withoutSettings returns the world as a user has it who has forgotten how a session was started.
func (w *world) withoutSettings() *world {
	other := w.in(".")
	other.env = slices.Clone(w.env)
	other.set("backend", "", "ssh_host", "", "ssh_workspace_root", "", "docker_image", "")
	return other
}

func TestDiscardAndPruneCleanTheHost(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	w.exec("true")
	kept, merged, discarded := w.exec("echo kept >b"), w.exec("echo 2 >a"), w.exec("mkdir -p locked/in; echo 3 >locked/in/a; chmod 500 locked/in locked")
	w = w.withoutSettings()
	w.berth("discard", discarded.Session).want(0)
	w.berth("merge", merged.Session).want(0)
	w.berth("prune").want(0)
	expect.Equal(w, "folders left", len(w.onHost("sessions/*")), 1)
	expect.Equal(w, "those of unmerged work", len(w.onHost("sessions/"+kept.Session+"-*")), 1)
}

func TestRemovalIsTriedAgainWhenTheHostIsBack(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	relay := w.throughRelay(0)
	discarded, pruned := w.exec("echo 2 >a"), w.exec("true")
	relay.Refuse(true)
	r := w.berth("discard", discarded.Session).want(1)
	expect.Contains(w, r.stderr, "is still there", "tries again")
	expect.Contains(w, r.stdout, "git branch")
	expect.Contains(w, w.berth("prune").want(1).stderr, pruned.Session+" is still there", discarded.Session+" is still there")
	expect.Equal(w, "branches", w.git("branch", "--list", "berth/*"), "")
	expect.Equal(w, "folders", len(w.onHost("sessions/*")), 2)

	relay.Refuse(false)
	w.berth("discard", discarded.Session).want(0)
	expect.Equal(w, "folders after discard", len(w.onHost("sessions/*")), 1)
	w.berth("prune").want(0)
	expect.Equal(w, "folders after prune", len(w.onHost("sessions/*")), 0)
	relay.Refuse(true)
	expect.Equal(w, "complaints once nothing is left", w.berth("prune").want(0).stderr, "")
}

func TestASessionOutlivesItsFolderOnTheHost(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	s := w.exec("echo 2 >a; git commit -qam Second")
	for _, gone := range []string{"repositories", "sessions", "."} {
		expect.NoError(w, os.RemoveAll(filepath.Join(w.remoteRoot, gone)))
		expect.Equal(w, "without "+gone, w.again(s, "cat a; git status --porcelain; git log --format=%s").Output, "2\nSecond\nFirst\n")
	}
}
