package e2e

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/dev/expect"
)

// soakPipeline has each step add a line to one file, so the file shows a step that is lost or has run twice.
const soakPipeline = `steps:
  - {id: one, run: "sleep 1; echo one >> steps"}
  - {id: two, needs: one, run: "sleep 1; echo two >> steps; git add steps; git commit -qm Two"}
  - {id: three, needs: two, run: "sleep 1; echo three >> steps"}
`

// seeDetachedThrough sends a pipeline to the host, and waits for it, however often this machine's side is killed.
func (s *soak) seeDetachedThrough(file string) {
	const triesInCalm = 2
	id := strings.TrimSpace(s.runAmongFaults("pipeline", "--backend", "ssh", "--detach", file).stdout)
	for failed := 0; id != "" && !s.Failed(); time.Sleep(500 * time.Millisecond) {
		if s.calm.Load() {
			failed++
		}
		r := s.runAmongFaults("wait", id)
		if r.code == 0 {
			s.count("completed detached")
			return
		}
		if r.code > 2 || goHasDied.MatchString(r.stderr) || failed == triesInCalm {
			s.Errorf("%s\nexit code %d: %s", r.line, r.code, r.stderr)
		}
	}
	time.Sleep(500 * time.Millisecond) // checkDetached finds the session, if there is one
}

// killLaptopsSide hits the command that sends a pipeline or waits for it.
func (s *soak) killLaptopsSide(random *rand.Rand) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.live, func(run *running) bool { return slices.Contains([]string{"pipeline", "wait"}, run.cmd.Args[1]) })
	return i >= 0 && killTree(s.live[i].cmd.Process.Pid, random)
}

// checkDetached expects all of its work from each pipeline that has reached the host.
func (s *soak) checkDetached() {
	for _, session := range s.listed() {
		if session.Host == "" {
			continue
		}
		r := s.berth("wait", "--json", session.Session)
		if strings.Contains(r.stdout+r.stderr, "has no trace of this turn") {
			s.count("never sent")
			continue
		}
		expect.Equal(s, "the steps of "+session.Session, s.onBranch(r.want(0).info(), "steps"), "one\ntwo\nthree")
	}
	expect.Equal(s, "any detached pipeline has completed under faults", s.tally["completed detached"] > 1, true)
}
