package e2e

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	_ "modernc.org/sqlite" // the driver

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

const soakSteps = 12

// soak is many sessions in one repository and one home, under faults. The seed
// fixes the faults and their order, but not which step each one meets.
type soak struct {
	*world
	seed uint64
	// calm says that the faults are over.
	calm atomic.Bool
	// lasting has the faults that are not yet over, and silences counts them.
	lasting  sync.WaitGroup
	silences atomic.Int32

	mu sync.Mutex
	// live are the berth processes of the moment.
	live []*running
	// finished has, for each session, the steps whose result Berth has shown.
	finished map[string][]int
	tally    map[string]int
}

// `make soak` runs this for ten minutes, with 32 sessions at a time.
func TestFaultSoak(t *testing.T) {
	testenv.NeedBubblewrap(t)
	s := &soak{world: newWorld(t, "README", "A repository.\n"), seed: uint64(numberIn(t, "TEST_SEED", "1")), finished: map[string][]int{}, tally: map[string]int{}}
	s.write("README", "Uncommitted.\n", "untracked", "Mine.\n")
	s.onOwnDisk(s.root, soakDisk)
	faults := s.connect()
	model := scripted.New(s.script())
	model.Forget = true
	s.serveModel(model)
	checkout := s.checkoutState()

	pipeline := s.home + "/pipeline.yaml"
	s.write(pipeline, soakPipeline)
	s.Cleanup(s.restartHost)
	s.seeDetachedThrough(pipeline) // which gives the host its program

	var workers sync.WaitGroup
	workers.Go(func() {
		for !s.calm.Load() {
			s.seeDetachedThrough(pipeline)
		}
	})
	for n := range numberIn(t, "TEST_SOAK_SESSIONS", "6") {
		random, backend := rand.New(rand.NewPCG(s.seed, uint64(n+1))), []string{"local", "docker", "ssh"}[n%3]
		workers.Go(func() {
			for !s.calm.Load() {
				s.seeThrough(backend, random)
			}
		})
	}
	s.until("processes of each kind, which shows that a leak would be seen", func() bool { return len(s.processes()) == 3 })
	s.strike(faults, time.Duration(numberIn(t, "TEST_SOAK_SECONDS", "15"))*time.Second)
	s.calm.Store(true)
	workers.Wait()

	s.wantNoRefusals(model)
	expect.Equal(t, "any request has failed", s.tally["provider errors"] > 0, true)
	s.checkDetached()
	var sessions []info
	s.berth("ls", "--json").want(0).decode(&sessions)
	s.checkBranches(sessions)
	s.checkIntegrity()
	s.checkNothingIsLeft(sessions)
	expect.Equal(t, "the checkout", s.checkoutState(), checkout)
	t.Logf("seed %d, %d sessions: %v", s.seed, len(sessions), s.tally)
}

func (s *soak) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally[what]++
}

// script has each step leave a file. Some steps commit, and one leaves a process behind.
func (s *soak) script() scripted.Script {
	failures := []scripted.Reply{{Status: 429, RetryAfter: "1"}, {Status: 500}, {Status: 402}, {Text: "Half", Cut: true}, {Error: "overloaded"}, {Raw: "<html>"}}
	var requests atomic.Uint64
	return func(request scripted.Request) scripted.Reply {
		if n := requests.Add(1); n%25 == 0 && !s.calm.Load() {
			s.count("provider errors")
			return failures[rand.New(rand.NewPCG(s.seed, n<<32)).IntN(len(failures))]
		}
		step, more := lastStep(request)+1, ""
		switch {
		case step > soakSteps:
			return scripted.Say("done")
		case step == 3:
			more = "setsid sh -c 'sleep 7200; :' " + s.marker() + " >/dev/null 2>&1 &"
		case step%5 == 0:
			more = "git add --all; git commit -qm Step;"
		}
		return terminal(fmt.Sprintf("echo step-%d >> file-%[1]d && { %s echo step-%[1]d is over; }", step, more))
	}
}

var (
	stepIsOver = regexp.MustCompile(`(?m)^step-\d+ is over$`)
	goHasDied  = regexp.MustCompile(`panic: |fatal error: |DATA RACE`)
)

// seeThrough resumes a session until it completes. Some that were killed are left as they are.
func (s *soak) seeThrough(backend string, random *rand.Rand) {
	const triesInCalm = 2 // the first may meet what the last fault has left
	line := []string{"run", "--events", "--backend", backend, "the task"}
	for failed := 0; ; {
		calm := s.calm.Load()
		r, id := s.runOnce(line)
		if id != "" {
			line = []string{"run", "--events", "--resume", id}
		}
		if calm {
			failed++
		}
		switch {
		case r.code == 0 && strings.Contains(r.stderr, "was not moved"):
			s.Errorf("%s\n%s", r.line, r.stderr)
			return
		case r.code == 0:
			s.count("completed on " + backend)
			return
		case r.code > 2 || goHasDied.MatchString(r.stderr) || failed == triesInCalm:
			s.Errorf("%s\nexit code %d: %s", r.line, r.code, r.stderr)
			return
		case r.code < 0 && random.IntN(5) == 0 && s.silences.Load() == 0: // a kill in silence leaves a sandbox that waits
			s.count("left crashed")
			return
		}
		s.count("resumed")
		time.Sleep(500 * time.Millisecond)
	}
}

// runAmongFaults runs a command that faults may hit.
func (s *soak) runAmongFaults(line ...string) result {
	run, begun := s.start(s.command(program, line...)), time.Now()
	s.mu.Lock()
	s.live = append(s.live, run)
	s.mu.Unlock()
	r := run.wait()
	if run.deadline.Stop(); time.Since(begun) >= patience {
		s.Errorf("%s hung\n%s\n%s", r.line, r.stdout, r.stderr)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live = slices.DeleteFunc(s.live, func(other *running) bool { return other == run })
	return r
}

// runOnce notes the steps that one process finishes, and returns its session unless it has shown none.
func (s *soak) runOnce(line []string) (_ result, id string) {
	r := s.runAmongFaults(line...)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.parseEvents(r.stdout[:strings.LastIndexByte(r.stdout, '\n')+1], "session_started", "tool_result") {
		id = e.Session
		// Where the sandbox was lost before the checkpoint, the stored result says so.
		if over := stepIsOver.FindString(e.Output); over != "" && !e.Failed && !strings.Contains(e.Output, "before the files of this call were saved") {
			s.finished[id] = append(s.finished[id], stepIn(over))
		}
	}
	return r, id
}

func (s *soak) checkBranches(sessions []info) {
	for _, session := range sessions {
		steps := s.finished[session.Session]
		delete(s.finished, session.Session)
		if session.StopReason == nil || *session.StopReason != "completed" {
			s.berth("diff", "--stat", session.Session).want(0) // which, as any use of it, brings the branch up to date
		}
		if len(steps) == 0 {
			continue
		}
		files := strings.Fields(s.sh("git grep --no-color ^step- berth/" + session.Session + " || true")) // a missing branch lacks them all
		expect.Equal(s, "lines that a step run twice has left in "+session.Session, len(files)-len(slices.Compact(slices.Clone(files))), 0)
		for _, step := range steps {
			if !slices.Contains(files, fmt.Sprintf("berth/%s:file-%d:step-%[2]d", session.Session, step)) {
				s.Errorf("the branch lacks step %d:\n%s", step, s.berth("log", session.Session).stdout)
			}
		}
		s.tally["finished steps on "+session.Backend] += len(steps)
	}
	expect.Equal(s, "sessions with finished steps that ls lacks", fmt.Sprint(s.finished), "map[]")
	for _, backend := range []string{"local", "docker", "ssh"} {
		expect.Equal(s, "any session has completed on "+backend, s.tally["completed on "+backend] > 0, true)
		expect.Equal(s, "any step has finished on "+backend, s.tally["finished steps on "+backend] > 0, true)
	}
}

func (s *soak) checkIntegrity() {
	s.git("fsck", "--strict", "--no-dangling")
	db, err := sql.Open("sqlite", s.berthHome+"/berth.db")
	expect.NoError(s, err)
	defer db.Close()
	var verdict string
	expect.NoError(s, db.QueryRow("PRAGMA integrity_check").Scan(&verdict))
	expect.Equal(s, "SQLite's integrity check", verdict, "ok")
}

func (s *soak) checkNothingIsLeft(sessions []info) {
	s.untilNoContainers()
	s.untilNoProcesses(s.marker())
	s.untilNoProcesses(s.root)
	s.untilNoProcesses(s.remoteRoot)
	s.until("the end of git and the guests", func() bool { return len(s.processes()) == 0 })
	s.discardAll(sessions)
	// prune leaves alone what is so new that it may be in use.
	s.sh(`find "$HOME/.berth/sessions" "$TMPDIR" .git/objects -mindepth 1 -maxdepth 2 -exec touch -d '2 days ago' {} +`)
	s.berth("prune").want(0)
	expect.Equal(s, "what is left here", s.sh(`git for-each-ref refs/berth; ls -A .git/worktrees 2>/dev/null || true; find .git -name 'tmp_*' -o -name '*berth*' -type f
		find "$HOME/.berth/sessions" "$HOME/.berth/worktrees" "$TMPDIR" -mindepth 1`), "")
	expect.Equal(s, "folders on the host", fmt.Sprint(s.onHost("sessions/*"), s.onHost("homes/*/sessions/*")), "[] []")
	expect.Equal(s, "containers", len(s.containers()), 0)
}

// processes counts by kind those whose command lines do not tell that they are this world's.
func (s *soak) processes() map[string]int {
	var disk unix.Stat_t
	expect.NoError(s, unix.Stat(s.root, &disk))
	signs := []struct{ kind, file, text string }{
		{"git", "environ", "HOME=" + s.home + "\x00"},
		{"in a local sandbox", "mountinfo", fmt.Sprintf(" %d:%d %s/", unix.Major(disk.Dev), unix.Minor(disk.Dev), strings.TrimPrefix(s.berthHome, s.root))},
		{"in a sandbox on the host", "mountinfo", s.remoteRoot + "/"},
	}
	counts := map[string]int{}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		for _, sign := range signs {
			if content, _ := os.ReadFile(dir + "/" + sign.file); strings.Contains(string(content), sign.text) { // it may have ended
				counts[sign.kind]++
			}
		}
	}
	return counts
}

// connect returns the faults, once Docker and SSH are each behind a network that can fail.
func (s *soak) connect() []fault {
	s.onDocker("")
	engine := s.throughRelay(0)
	s.onSSH()
	host := s.throughRelay(0)
	s.set("lifetime_seconds", "5")
	s.env = append(s.env, "TMPDIR="+s.root+"/tmp")
	expect.NoError(s, os.Mkdir(s.root+"/tmp", 0o700))
	return s.faults(engine, host)
}
