package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
)

// filling is a command that would write 200 MiB to a file, at a pace that a busy machine can follow.
func filling(file string) string {
	return fmt.Sprintf("for i in $(seq 200); do head -c 1M /dev/urandom; sleep 0.01; done >%s", file)
}

func (w *world) wantRoomOn(dir string) {
	w.Helper()
	var disk syscall.Statfs_t
	expect.NoError(w, syscall.Statfs(dir, &disk))
	if free := disk.Bavail * uint64(disk.Bsize); free < 1<<20 {
		w.Errorf("%s has only %d bytes left", dir, free)
	}
}

func TestASessionStopsBeforeItFillsTheSandboxsDisk(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bubblewrap", "landlock as a user", "none", "ssh"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, disk := onSmallSandboxDisk(t, name)
			large := "large"
			if name == "ssh" { // where a file on the branch would come back a second time, with the history
				large = "~/large"
			}
			w.serve(inTurn(terminal("echo 2 >a"), terminal("echo 3 >b; "+filling(large)), terminal("touch later")))
			run := w.berth("run", "--json", "--set", "approvals.mode=off", "the task").want(1)
			s := run.info()
			expect.Equal(w, "the reason", *s.StopReason, "sandbox_error")
			expect.Contains(w, run.stderr, "stopped before the disk is full", "hint: ", " -r "+s.Session)
			if name != "ssh" {
				expect.Contains(w, run.stderr, "the disk that holds "+disk)
			}
			expect.Equal(w, "the work", w.onBranch(s, "a")+w.onBranch(s, "b"), "23")
			expect.Lacks(w, s.changes(), "later")
			w.wantRoomOn(disk)

			model := w.serve(inTurn(terminal("rm "+large+"; echo 4 >c"), scripted.Say("done")))
			s = w.berth("run", "--json", "-c", "--set", "approvals.mode=off").want(0).info()
			expect.Contains(w, toolResults(model)[1], "disk is nearly full")
			expect.Equal(w, "changes after resuming", s.changes(), "modified a, added b, added c")
		})
	}
}

// onSmallSandboxDisk returns a world whose sandboxes are on a disk of 64 MiB, and the folder of that disk.
func onSmallSandboxDisk(t *testing.T, name string) (w *world, disk string) {
	if name != "ssh" {
		wall, asUser := strings.CutSuffix(name, " as a user")
		w = worldBehind(t, wall)
		w.onOwnDisk(w.berthHome, "64m")
		if asUser {
			w.asOrdinaryUser()
		}
		return w, w.berthHome
	}
	// A server has the mounts that were there when it started.
	w = newWorld(t, "a", "1\n")
	disk = w.root + "/remote"
	expect.NoError(t, os.Mkdir(disk, 0o700))
	w.onOwnDisk(disk, "64m")
	host := w.onOwnSSH(lab.SSHOptions{})
	expect.NoError(t, os.Chown(disk, host.UID, host.UID))
	w.set("ssh_workspace_root", disk)
	return w, disk
}

func TestABackgroundJobAndExecStopBeforeTheDiskIsFull(t *testing.T) {
	t.Parallel()
	w, disk := onSmallSandboxDisk(t, "bubblewrap")
	w.serve(inTurn(inBackground(filling("~/large")), waitForJob(1), scripted.Say("done")))
	expect.Contains(t, w.berth("run", "the task").want(1).stderr, "stopped before the disk is full", "berth run -r ")
	w.wantRoomOn(disk)
	// The disk is low from the start now, which is no reason to refuse a command.
	w.berth("exec", "-c", "head -c 100K /dev/urandom >small").want(0)
	w.berth("exec", "-c", "rm ~/large").want(0)
	expect.Contains(t, w.berth("exec", filling("~/large")).want(125).stderr, "stopped before the disk is full", "berth exec -r ")
	w.wantRoomOn(disk)
}

func TestARepositoryThatDoesNotFitLeavesTheDiskSomeRoom(t *testing.T) {
	t.Parallel()
	w, _ := onSmallSandboxDisk(t, "ssh")
	w.sh("head -c 70M /dev/zero >large")
	w.commit("Large")
	expect.Contains(t, w.berth("exec", "true").want(125).stderr, "its disk is down to", "hint: free some space")
}

func TestWorkNeverFillsTheRepositorysDisk(t *testing.T) {
	t.Parallel()
	onBackends(t, []string{"local", "ssh", "busybox"}, []string{"a", "1\n"}, func(w *world) {
		disk := w.dir + "/.git"
		w.onOwnDisk(disk, "16m")
		w.serve(inTurn(terminal("echo 2 >a; head -c 20971520 /dev/urandom >large; echo 3 >z"), terminal("touch later")))
		run := w.berth("run", "--json", "the task").want(1)
		expect.Contains(w, run.stderr, `"large"`, "the disk that holds "+disk, "hint: ")
		expect.Equal(w, "changes", run.info().changes(), "modified a, added z")
		w.wantRoomOn(disk)

		expect.Equal(w, "with no more room", w.berth("exec", "-c", "wc -c <large").want(125).stdout, "20971520\n")
		expect.NoError(w, syscall.Mount("", disk, "", syscall.MS_REMOUNT, "size=128m"))
		expect.Equal(w, "with room", w.exec("true", "-c").changes(), "modified a, added large, added z")
	})
}
