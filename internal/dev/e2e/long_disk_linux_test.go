package e2e

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// onOwnDisk moves a folder to a file system of its own.
func (w *world) onOwnDisk(dir, size string) {
	w.Helper()
	expect.NoError(w, os.Rename(dir, dir+".old"))
	expect.NoError(w, os.Mkdir(dir, 0o700))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=700,size="+size); err != nil {
		testenv.Skip(w, "cannot mount a tmpfs, which takes root: %v", err)
	}
	w.Cleanup(func() { expect.NoError(w, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	w.in("/").sh(fmt.Sprintf("cp -a %s.old/. %[1]s; rm -rf %[1]s.old", dir))
}

// onSmallDisk does that. fill leaves so many bytes free there, and free gives the rest back.
func (w *world) onSmallDisk(dir string) (fill func(spare int64), free func()) {
	w.Helper()
	w.onOwnDisk(dir, "32m")
	ballast := dir + "/ballast"
	return func(spare int64) {
		if err := os.WriteFile(ballast, make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			w.Errorf("the disk is not full: %v", err)
		} else if info, err := os.Stat(ballast); err != nil || os.Truncate(ballast, info.Size()-spare) != nil {
			w.Errorf("cannot leave room on the disk: %v", err)
		}
	}, func() { expect.NoError(w, os.Remove(ballast)) }
}

var diskIsFull = regexp.MustCompile(`no space left on device|disk is full`)

func TestAFullDiskLosesNoFinishedStep(t *testing.T) {
	t.Parallel()
	// The room that is left decides which write is the first to fail.
	for _, spare := range []int64{0, 4, 12, 20, 36, 60, 100} {
		for _, place := range []string{"home/.berth", "repo/.git"} {
			t.Run(fmt.Sprint(place, " with ", spare, " KiB"), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, ledgerFiles...)
				fill, free := w.onSmallDisk(w.root + "/" + place)
				var l *ledger
				filled := sync.OnceFunc(func() { fill(spare << 10) })
				l = newLedger(w, 16, func() {
					if l.reached.Load() == 3 {
						filled()
					}
				})
				run := w.berth("run", "--events", ledgerTask).want(1)
				expect.Contains(t, run.stderr, "free space", "berth run -r ")
				expect.Equal(t, "times that the cause is named in\n"+run.stderr, len(diskIsFull.FindAllString(run.stderr, -1)), 1)
				if place == "repo/.git" { // which the steps do not write to, so a little room would do
					fill(0)
				}
				w.berth("run", "-c").want(1)

				free()
				log := w.berth("log", "--json", "last").want(0).stdout
				expect.Contains(t, log, run.stdout)
				l.checkResultsHaveTheirFiles(log)
				w.berth("run", "-c").want(0)
				l.checkTheEnd()
			})
		}
	}
}

func TestAFullDiskDoesNotLoseTheTask(t *testing.T) {
	t.Parallel()
	task := strings.Repeat("A long task. ", 9000) + "Its end."
	// With some of these there is room for the session, and none for its first message.
	for _, spare := range []int64{300, 400, 500, 600} {
		w := newWorld(t, "a", "1\n")
		fill, free := w.onSmallDisk(w.berthHome)
		w.serve(inTurn(terminal("head -c 9000000 /dev/zero > large")))
		fill(spare << 10)
		w.berth("run", task).want(1)
		free()
		if w.berth("ls", "--json").want(0).stdout != "[]\n" {
			model := w.serve(inTurn(scripted.Say("done")))
			w.berth("run", "-c").want(0)
			expect.Equal(t, fmt.Sprint("copies of the task with ", spare, " KiB"), strings.Count(userText(lastRequest(model)), task), 1)
		}
	}
}
