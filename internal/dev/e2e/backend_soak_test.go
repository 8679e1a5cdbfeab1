package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestFiftySessionsLeaveNothingOnAnEngine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	// The engine makes a volume of its own for each container of this image.
	expect.NoError(w, w.onOwnDocker(lab.DockerOptions{}).Derive("soak", "VOLUME /data"))
	w.set("docker_image", "soak", "lifetime_seconds", "1")
	sessions := w.killEveryFifth()
	w.untilNoContainers()
	w.until("the containers' volumes to go", func() bool { return len(w.volumes()) == 0 })
	w.untilNoProcesses(w.marker())
	for _, s := range sessions {
		w.untilNoProcesses("/containers/berth-" + s.Session) // a janitor's request
	}
	w.discardAll(sessions)
	expect.Equal(w, "containers after discard", len(w.containers()), 0)
}

func TestFiftySessionsLeaveNothingOnAHost(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	sessions := w.killEveryFifth()
	w.untilNoProcesses(w.marker())
	w.untilNoProcesses(w.remoteRoot)
	w.discardAll(sessions)
	expect.Equal(w, "folders after discard", fmt.Sprint(w.onHost("sessions/*")), "[]")
	expect.Equal(w, "guests", len(w.onHost("guests/*")), 1)
	stray := slices.DeleteFunc(w.onHost("repositories/*/objects/pack/*"), func(path string) bool { return strings.Contains(path, "/pack/pack-") })
	expect.Equal(w, "parts of packs", fmt.Sprint(stray), "[]")
}

// killEveryFifth runs 50 sessions, five at a time, and kills one of each five. The moments
// are spread over the time that the five before took. It returns those that were stored.
func (w *world) killEveryFifth() (sessions []info) {
	w.Helper()
	w.serve(scripted.Steps(terminal("echo 2 >a; setsid "+w.hang()+" >/dev/null 2>&1 &"), terminal("echo 3 >b"), scripted.Say("done")))
	const rounds = 10
	random, life := rand.New(rand.NewPCG(1, 2)), time.Second
	for _, slot := range random.Perm(rounds) {
		began := time.Now()
		var runs []*running
		for range 5 {
			runs = append(runs, w.spawn("run", "--json", "the task"))
		}
		time.Sleep(time.Duration((float64(slot) + random.Float64()) / rounds * float64(life)))
		runs[0].kill()
		for _, run := range runs[1:] {
			expect.Equal(w, "changes", run.wait().want(0).info().changes(), "modified a, added b")
		}
		life = time.Since(began)
	}
	w.berth("ls", "--json").want(0).decode(&sessions)
	if !slices.ContainsFunc(sessions, func(s info) bool { return s.State == "crashed" }) {
		w.Error("no session was killed while it ran")
	}
	return sessions
}

func (w *world) discardAll(sessions []info) {
	w.Helper()
	for some := range slices.Chunk(sessions, 5) {
		var runs []*running
		for _, s := range some {
			runs = append(runs, w.spawn("discard", s.Session))
		}
		for _, run := range runs {
			run.wait().want(0)
		}
	}
	expect.Equal(w, "branches and worktrees", w.sh("git branch --list 'berth/*'; git worktree list | tail -n +2"), "")
}
