package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// queued is the JSON of one session in a merge of several.
type queued struct {
	info
	Outcome, Reason string
}

func (r result) queue() (results []queued) {
	r.w.Helper()
	r.decode(&results)
	return results
}

func outcomes(results []queued) string {
	var words []string
	for _, result := range results {
		words = append(words, result.Outcome)
	}
	return strings.Join(words, " ")
}

// oneLeader is a check that passes with either of the files leader-a and leader-b, and fails with both.
const oneLeader = "test $(ls | grep -c ^leader) -le 1 && test ! -e broken"

// keepBoth resolves the conflicts in the file list, by keeping the lines of both sides.
const keepBoth = `sed -i -e '/^|||||||/,/^=======/d' -e '/^<<<<<<</d' -e '/^>>>>>>>/d' list`

// passing returns a session that has run a line, and has passed the check oneLeader.
func (w *world) passing(line string) info {
	w.Helper()
	return w.exec(line, "--verify", oneLeader)
}

// wantNoMarkers fails if any commit of any branch has a conflict marker.
func (w *world) wantNoMarkers() {
	w.Helper()
	expect.Equal(w, "commits with markers", w.git("log", "--branches", "-m", "--format=%h %s", "-G^(<<<<<<<|>>>>>>>) [0-9a-f]{40}"), "")
}

func TestAQueueLeavesOutWhatFailsOrConflicts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	a, b := w.passing("touch leader-a; echo a >> list"), w.passing("touch leader-b")
	c, d := w.passing("echo c >> list"), w.passing("touch d")
	w.berth("merge", a.Session, "nobody").want(2)
	expect.Equal(w, "after a wrong id", w.exists("leader-a"), false)

	results := w.berth("merge", "--json", a.Session, b.Session, c.Session, d.Session, a.Session).want(4).queue()
	expect.Equal(w, "outcomes", outcomes(results), "merged failed conflict merged")
	expect.Contains(w, results[1].Reason, "the check has failed on the merged files")
	expect.Contains(w, results[2].Reason, "list")
	expect.Equal(w, "the status of the conflict", results[2].Status, "conflict")
	expect.Equal(w, "the files", w.sh("ls | xargs; git status --porcelain"), "d leader-a list")
	expect.Equal(w, "the checks", results[3].checked()+", "+w.show(b.Session).checked(), "true 1, true 1")
	expect.Contains(w, w.berth("log", b.Session).want(0).stdout, "not merged, since the check has failed")

	expect.Contains(w, w.berth("merge", c.Session, d.Session).want(5).stdout, "left out "+c.Session, "berth update "+c.Session, "merged 1 of 2 sessions")
	expect.Contains(w, w.berth("merge", "--no-verify", "-m", "Take it anyway", b.Session).want(0).stdout, "the result is unchecked")
	expect.Equal(w, "the message", w.git("log", "-1", "--format=%B"), "Take it anyway\n")
	w.wantOnly(a.Session, b.Session, c.Session, d.Session)
}

func TestASessionThatHasFailedAMergeIsNotReady(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.serve(queueModel)
	w.passing("touch leader-a")
	b := w.passing("touch leader-b")
	w.passing("touch later")
	results := w.berth("merge", "--ready", "--json").want(4).queue()
	expect.Equal(w, "in the queue's result", results[1].Status, "failed")
	expect.Equal(w, "after a later landing", w.statuses(), "merged failed merged")
	expect.Contains(w, w.berth("ls").want(0).stdout, "(needs update)")
	expect.Contains(w, w.berth("show", b.Session).want(0).stdout, "merged with your branch, it has failed", "berth update "+b.Session)
	expect.Contains(w, w.berth("show", "--json", b.Session).want(0).stdout, `"merge_failure"`)
	expect.Contains(w, w.berth("merge", "--ready").want(0).stderr, b.Session+" is not included, since it has failed")

	w.git("switch", "-qc", "other", b.Base)
	expect.Equal(w, "on a branch without the cause", w.show(b.Session).Status, "ready")
	w.git("switch", "-q", "main")
	w.sh("touch " + *b.Worktree + "/edit")
	expect.Equal(w, "after an edit", w.show(b.Session).Status, "unchecked")
	w.sh("rm " + *b.Worktree + "/edit")
	w.berth("merge", b.Session).want(4)
	tip := w.git("rev-parse", "HEAD")
	run := w.berth("merge", "--ready", "--update").want(0)
	expect.Contains(w, run.stdout, "merged "+b.Session)
	expect.Contains(w, run.stderr, "from "+tip[:8]+", resumed")
}

func TestAFailedMergeIsTriedAgainOnceTheCauseHasGone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	merged, updated := w.passing("touch a"), w.passing("touch b")
	w.commit("Break", "broken", "")
	w.berth("merge", merged.Session, updated.Session).want(4)
	w.git("revert", "--no-edit", "HEAD")
	w.berth("merge", merged.Session).want(0)
	w.berth("update", updated.Session).want(0)
	expect.Equal(w, "statuses", w.statuses(), "merged ready")
}

func TestReadyMeansPassedAndUnflagged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	expect.Equal(w, "with no session", w.berth("merge", "--ready", "--json").want(0).stdout, "[]\n")
	w.passing("touch ready")
	w.exec("touch unchecked")
	flagged := w.passing("mkdir -p .github/workflows; touch .github/workflows/ci.yml")
	run := w.berth("merge", "--ready", "-m", "Add it").want(0)
	expect.Contains(w, run.stderr, flagged.Session+" is not included, since it has review flags")
	expect.Equal(w, "the files and the message", w.sh("git ls-files | xargs; git log -1 --format=%s"), "list ready\nAdd it")
	w.berth("merge", "--ready", "last").want(2)
	w.berth("merge", "-m", " ", "last").want(2)
}

func TestAMergeRunsTheCheckThatTheSessionBeganWith(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".berth.yaml", "verify: test ! -e broken\n")
	rewriting, breaking := w.exec(`echo 'verify: "true"' > .berth.yaml`), w.exec(`touch broken; echo 'verify: "true"' > .berth.yaml`)
	expect.Equal(w, "outcomes", outcomes(w.berth("merge", "--json", rewriting.Session, breaking.Session).want(4).queue()), "merged failed")
}

func TestOnlyTheCheckedTreeLands(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile string
		code      int
		files     string
	}{
		"a harmless commit": {"touch other; git add .; git commit -qm Other", 0, "leader-a list moved other"},
		"a breaking commit": {"touch leader-b; git add .; git commit -qm Other", 4, "leader-b list moved"},
		"another branch":    {"git switch -qc other", 1, "list moved"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "list", "0\n")
			w.configure("terminal.confine=off") // so that the check can wait for a file
			w.exec("touch leader-a", "--verify", fmt.Sprintf("if test -e moved; then touch %s/begun; until test -e %[1]s/go; do sleep 0.02; done; fi; %s", w.root, oneLeader))
			w.commit("Move", "moved", "")
			merge := w.spawn("merge", "last")
			w.until("the check", func() bool { return w.exists(w.root + "/begun") })
			w.sh(c.meanwhile + "; touch ../go")
			merge.wait().want(c.code)
			expect.Equal(w, "the files", w.sh("git ls-files | xargs; git status --porcelain"), c.files)
		})
	}
}

func TestAChatsMergeIsCheckedWithoutTheSyncedChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.serve(queueModel)
	c := w.talk("--verify", oneLeader)
	c.say("add touch leader-a", "check passed")
	w.write("broken", "")
	c.say("/sync", "synced")
	c.say("/merge", "the merged files have passed the check")
	expect.Equal(w, "the checkout", w.sh("git ls-files | xargs; git status --porcelain"), "leader-a list\n?? broken")
	c.leave()
}

func TestReadyTakesAConflictOnlyWithUpdate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.serve(queueModel)
	s := w.passing("echo mine >> list")
	w.exec("echo unchecked >> list")
	w.commit("Theirs", "list", "0\ntheirs\n")
	expect.Contains(w, w.berth("merge", "--ready").want(0).stderr, s.Session+" is not included, since it conflicts")
	run := w.berth("merge", "--ready", "--update").want(0)
	expect.Contains(w, run.stdout, "merged 1 of 1 session")
	expect.Equal(w, "the file", w.read("list"), "0\ntheirs\nmine\n")
}

// queueModel resolves conflicts in the file list, and cannot resolve those in the file stuck. It mends a session that has a leader too many, and no other.
func queueModel(request scripted.Request) scripted.Reply {
	last := request.Messages[len(request.Messages)-1]
	switch {
	case last.Role != "user":
	case strings.HasPrefix(last.Text, "add "):
		return terminal(strings.TrimPrefix(last.Text, "add "))
	case strings.Contains(last.Text, "Merge conflict in list"):
		return terminal(keepBoth)
	case strings.Contains(last.Text, "fails its check there"):
		return terminal("test ! -e leader-b || mv leader-b follower-b")
	}
	return scripted.Say("done")
}

func TestThirtySessionsReachAGreenBranch(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const check = oneLeader + " && ! ( test -e fire && test -e water ) && ! grep -q '^[<=>|]' list stuck"
	w := newWorld(t, "list", "0\n", "stuck", "0\n", ".berth.yaml", fmt.Sprintf("verify: %q\n", check))
	w.configure("verify.max_attempts=1")
	w.serve(queueModel)
	lines := []string{"touch leader-a", "touch leader-b", "touch fire", "touch water", "echo 1 > stuck", "echo 2 > stuck", "touch broken", "touch broken more"}
	for i := len(lines); i < 30; i++ {
		if i%5 == 0 {
			lines = append(lines, fmt.Sprintf("echo %d >> list", i))
		} else {
			lines = append(lines, fmt.Sprintf("touch file-%d", i))
		}
	}
	var ids []string
	for _, line := range lines {
		ids = append(ids, w.inBackground("run", "add "+line).Session)
	}
	for _, id := range ids {
		w.berth("wait", id)
	}

	results := w.berth("merge", "--ready", "--update", "--json").want(4).queue()
	expect.Equal(w, "outcomes", outcomes(results), "merged merged merged failed merged conflict"+strings.Repeat(" merged", 22))
	expect.Contains(w, results[3].Reason, "the check has failed", "the model has not mended it")
	expect.Contains(w, results[5].Reason, "left conflict markers in stuck")
	expect.Equal(w, "the resolved file", w.sh("xargs < list; ls follower-b"), "0 10 15 20 25\nfollower-b")
	expect.Equal(w, "the checkout", w.git("status", "--porcelain"), "")
	w.wantNoMarkers()
	tips := strings.Fields(w.git("rev-list", "--walk-reflogs", "main"))
	expect.Equal(w, "landings", len(tips)-1, 26)
	for _, tip := range tips {
		w.sh(fmt.Sprintf("mkdir ../%[1]s; git archive %[1]s | tar x -C ../%[1]s; cd ../%[1]s; %[2]s || exit 1", tip, check))
	}
	expect.Equal(w, "the work that conflicts", w.onBranch(info{Session: ids[5]}, "stuck"), "2")
}

func TestAKilledQueueLosesNothing(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	// Each moment is a call of git, or else the words of a request to the model.
	for name, c := range map[string]struct {
		git, request string
		signal       os.Signal
	}{
		"before a landing":           {git: "update-ref -m merge"},
		"after a landing":            {git: "update-ref ORIG_HEAD"},
		"at a conflict":              {git: "merge.conflictStyle"},
		"before a branch has moved":  {git: "update-ref -m berth: session"},
		"with markers in a sandbox":  {request: "Merge conflict in list", signal: os.Kill},
		"interrupted at the markers": {request: "Merge conflict in list", signal: os.Interrupt},
		"while the model mends":      {request: "fails its check there", signal: os.Kill},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "list", "0\n")
			pause := w.gateway()
			var once sync.Once
			w.serve(func(request scripted.Request) scripted.Reply {
				if c.request != "" && strings.Contains(userText(request), c.request) {
					once.Do(func() { pause.at(request.Step(), queueModel)(request) })
				}
				return queueModel(request)
			})
			w.passing("touch leader-a; echo a >> list")
			w.passing("echo c >> list")
			w.passing("touch leader-b")
			if c.git != "" {
				w.pauseGit(c.git, ":").kill("merge", "--ready", "--update")
			} else {
				merge := w.spawn("merge", "--ready", "--update")
				<-pause.reached
				expect.NoError(w, merge.cmd.Process.Signal(c.signal))
				merge.wait()
				pause.open()
			}
			w.wantNoMarkers()

			w.berth("merge", "--ready", "--update").want(0)
			expect.Equal(w, "the files", w.sh("ls | xargs; xargs < list; git status --porcelain"), "follower-b leader-a list\n0 a c")
			w.wantNoMarkers()
			w.berth("prune").want(0)
			w.wantOnly()
			w.git("fsck", "--no-dangling")
		})
	}
}

func TestAKilledCheckLeavesTheSessionReady(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s := w.exec("touch mine", "--verify", "test ! -e slow || "+w.hang())
	w.commit("Slow", "slow", "")
	before := w.checkoutState()
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		merge := w.spawn("merge", "--ready")
		w.until("the check", func() bool { return len(processesWith(w.marker())) > 0 })
		expect.NoError(w, merge.cmd.Process.Signal(signal))
		merge.wait()
		w.untilNoProcesses(w.marker())
		expect.Equal(w, "the checkout", w.checkoutState(), before)
	}
	w.sh("git mv slow quick; git commit -qm Quick")
	expect.Equal(w, "outcomes", outcomes(w.berth("merge", "--ready", "--json").want(0).queue()), "merged")
	w.wantOnly(s.Session)
}
