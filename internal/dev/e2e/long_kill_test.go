package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

func numberIn(t *testing.T, variable, unset string) int {
	t.Helper()
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), unset))
	expect.NoError(t, err)
	return n
}

// TEST_KILLS sets the least number of kills, and TEST_SEED picks other moments.
func TestKillsAtRandomMomentsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	least, random := numberIn(t, "TEST_KILLS", "20"), rand.New(rand.NewPCG(uint64(numberIn(t, "TEST_SEED", "1")), 0))
	kills, byMoment := 0, map[string]int{}
	for n := 0; kills < least && !t.Failed(); n++ {
		v := newVictim(t, apiModes[n%len(apiModes)], random)
		if n%2 == 1 {
			v.set("confine", "off")
		}
		for finished := false; !finished; {
			moment := v.live(kills < least)
			if moment != "" {
				kills++
				byMoment[moment]++
			}
			finished = v.inspect(moment != "")
		}
		v.checkTheEnd()
		expect.Lacks(t, v.git("ls-files"), "setup.txt") // what the setup writes is no work, wherever it is killed
	}
	t.Logf("%d kills: %v", kills, byMoment)
}

// victim is one session that is killed and resumed until it ends.
type victim struct {
	*world
	*ledger
	random *rand.Rand
	// stored says that ls knows the session, and shown is what its last process printed.
	stored bool
	shown  string
	// startUp is how long a process last took to its first request.
	startUp             time.Duration
	requests, summaries atomic.Int32
}

func newVictim(t *testing.T, mode string, random *rand.Rand) *victim {
	v := &victim{world: newWorld(t, ledgerFiles...), random: random, startUp: 100 * time.Millisecond}
	v.ledger = newLedger(v.world, 24, func() { v.requests.Add(1) })
	v.serveSummariser(0, func(request scripted.Request) scripted.Reply {
		v.summaries.Add(1)
		return scripted.Reply{Text: fmt.Sprint("Got as far as step-", highestStep(userText(request))), Drip: time.Millisecond}
	})
	v.configure("model.api_mode="+mode, "compression.threshold_tokens=5000", "compression.protect_last_n=4")
	v.write(".berth.yaml", "setup: echo set up > setup.txt\n")
	return v
}

// live runs one process. It returns the moment at which that was killed, unless it ended first.
func (v *victim) live(mortal bool) (moment string) {
	cmd := v.command(program, "run", "--events", ledgerTask)
	if v.stored {
		cmd = v.command(program, "run", "--events", "--resume", "last")
	}
	cmd.SysProcAttr.Setpgid = true
	v.requests.Store(0)
	v.summaries.Store(0)
	run, ended := v.start(cmd), make(chan result, 1)
	go func() { ended <- run.wait() }()
	if mortal {
		moment = v.strike(run, func() bool { return len(ended) > 0 })
	}
	r := <-ended
	v.shown = r.stdout[:strings.LastIndexByte(r.stdout, '\n')+1]
	if r.code >= 0 {
		r.want(0)
		return ""
	}
	if moment == "" {
		v.Fatalf("the process hung: %s", r.stderr)
	}
	return moment
}

// strike kills a process some time after a sign, so that no machine's speed keeps it from any phase.
func (v *victim) strike(run *running, ended func() bool) string {
	begun, measured := time.Now(), false
	moment, reached, span := v.pickMoment(run)
	for ; !ended() && !reached(); time.Sleep(time.Millisecond) {
		if !measured && v.requests.Load() > 0 {
			v.startUp, measured = time.Since(begun), true
		}
		if strings.Contains(run.stdout.String(), `"text":"done"`) {
			moment, span = "the end", v.startUp
			break
		}
	}
	target := run.cmd.Process.Pid
	if v.random.IntN(2) == 0 {
		target = -target // with its git commands, as when a whole service is killed
	}
	if time.Sleep(time.Duration(v.random.Float64() * float64(span))); !ended() {
		_ = syscall.Kill(target, syscall.SIGKILL) // it may have ended just now
	}
	return moment
}

func (v *victim) pickMoment(run *running) (name string, reached func() bool, span time.Duration) {
	switch events, kind := 2+v.random.IntN(20), v.random.IntN(4); kind {
	case 0:
		return "start-up", func() bool { return true }, 2 * v.startUp
	case 1:
		return "compression", func() bool { return v.summaries.Load() > 0 }, 10 * time.Millisecond
	default:
		return "a step", func() bool { return strings.Count(run.stdout.String(), "\n") >= events }, 20 * time.Millisecond
	}
}

// inspect checks what a process has left, and reports whether the session is over.
func (v *victim) inspect(killed bool) (finished bool) {
	var sessions []info
	// A child that was forked at that moment holds the lock until it starts its own program.
	v.until("the session's lock to be free", func() bool {
		v.berth("ls", "--json").want(0).decode(&sessions)
		return len(sessions) == 0 || sessions[0].State != "running"
	})
	if len(sessions) == 0 && !v.stored && v.shown == "" {
		return false
	}
	if len(sessions) != 1 || sessions[0].State != "finished" && (!killed || sessions[0].State != "crashed") {
		v.Fatalf("ls shows %+v", sessions)
	}
	v.stored = true
	log := v.berth("log", "--json", "last").want(0).stdout
	if !strings.Contains(log, v.shown) {
		v.Fatalf("the log lacks events that were shown:\n%s", v.shown)
	}
	v.checkResultsHaveTheirFiles(log)
	return sessions[0].State == "finished"
}

func TestTwoProcessesNeverDriveOneSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serve(inTurn(keep, scripted.Reply{Stall: true}))
	first := w.spawn("run", "the task")
	w.until("the second request", func() bool { return len(model.Requests()) == 2 })
	first.kill()
	for round := range 3 {
		var rivals []*running
		for range 5 {
			rivals = append(rivals, w.spawn("run", "-c", fmt.Sprint("round ", round)))
		}
		driving := func(r *running) bool { return !strings.Contains(r.stderr.String(), "is running") }
		w.until("all but one to be refused", func() bool {
			return len(slices.DeleteFunc(slices.Clone(rivals), driving)) == 4 && len(model.Requests()) >= 3+round
		})
		expect.Equal(t, "requests", len(model.Requests()), 3+round)
		for _, rival := range rivals {
			if !driving(rival) {
				rival.wait().want(2)
			}
		}
		rivals[slices.IndexFunc(rivals, driving)].kill()
	}
	expect.Equal(t, "turns that were begun", len(w.events("session_started")), 4)
}

// The locks are those of a git that was killed as it moved each ref.
func TestLocksOfAKilledGitStopNoSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	id := w.berth("exec", "--json", "echo 2 > a").want(0).info().Session
	leaveLocks := func(names string) {
		w.sh(fmt.Sprintf("cd .git/refs; for ref in %s; do touch -d '1 minute ago' $ref.lock; done", strings.ReplaceAll(names, "ID", id)))
	}
	leaveLocks("heads/berth/ID berth/ID/checkpoint berth/ID/head")
	w.berth("exec", "-r", id, "echo 3 > a").want(0)
	expect.Equal(t, "the branch", w.git("show", "berth/"+id+":a"), "3")

	leaveLocks("heads/berth/ID berth/ID/checkpoint berth/ID/landed")
	w.berth("discard", id).want(0)
	expect.Equal(t, "what is left", w.sh("find .git/refs -type f -path '*berth*'"), "")
}

func TestPruneRemovesOldTemporaryFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.env = append(w.env, "TMPDIR="+w.root)
	w.berth("exec", "echo 2 > a").want(0)
	w.sh(`cd .git/objects; mkdir -p ab tmp_objdir-berth-old/pack "$TMPDIR/berth-index-old"; touch ab/tmp_obj_berth_new
		touch -d '2 days ago' ab/tmp_obj_berth_old ab/tmp_obj_gits tmp_objdir-berth-old "$TMPDIR/berth-index-old"`)
	w.berth("prune").want(0)
	expect.Equal(t, "what is left", w.sh(`find "$TMPDIR" -name 'tmp_obj*' -o -name 'berth-index-*' | sed 's,.*/,,' | sort`), "tmp_obj_berth_new\ntmp_obj_gits")
}

// killedOnce puts a program on PATH that dies the first time that it gets a word, and is otherwise
// the real one. Before it dies, it runs a script.
func (w *world) killedOnce(name, word, script string) (happened func() bool) {
	genuine, err := exec.LookPath(name)
	expect.NoError(w, err)
	dir := w.root + "/dying"
	w.write(dir+"/"+name, fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *'%s'*) mkdir %s/died 2>/dev/null && { %s kill -9 $$; }; esac\nexec %s \"$@\"\n", word, dir, script, genuine))
	expect.NoError(w, os.Chmod(dir+"/"+name, 0o755))
	w.env = append(w.env, "PATH="+dir+":"+os.Getenv("PATH"))
	return func() bool { return os.Remove(dir+"/died") == nil }
}

func TestAKilledProgramIsNoAnswer(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	for name, word := range map[string]string{"git": "HEAD^{commit}", "bwrap": "--ro-bind / /"} {
		w := newWorld(t, "a", "1\n")
		happened := w.killedOnce(name, word, "")
		started := w.berth("exec", "--json", "test -f a").want(0).info()
		expect.Equal(t, name+" was killed", happened(), true)
		expect.Equal(t, "the network", started.Network, "allowlist")
	}
}

func TestABubblewrapThatIsKilledAsItStartsLeavesNoChild(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	for name, word := range map[string]string{"the trial": "--ro-bind / /", "the sandbox": "--chdir"} {
		w := newWorld(t, "a", "1\n")
		happened := w.killedOnce("bwrap", word, w.hang()+" &")
		w.berth("exec", "true")
		expect.Equal(t, name+" was killed", happened(), true)
		w.untilNoProcesses(w.marker())
	}
}
