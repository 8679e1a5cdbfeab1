package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// listed returns the sessions of `berth ls`, newest first.
func (w *world) listed(flags ...string) (sessions []info) {
	w.Helper()
	w.berth(append([]string{"ls", "--json"}, flags...)...).want(0).decode(&sessions)
	return sessions
}

// statuses returns those of `berth ls`, oldest first.
func (w *world) statuses(flags ...string) (all string) {
	w.Helper()
	for _, s := range w.listed(flags...) {
		all = s.Status + " " + all
	}
	return strings.TrimSpace(all)
}

func TestTheStatusSaysWhatToDo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(doing("touch limit", "touch more"))
	w.exec("echo 1 > ready", "--verify", "true")
	w.exec("touch unchecked")
	w.berth("exec", "--verify", "false", "touch failed").want(4)
	w.berth("run", "--max-turns=1", "the task").want(3)
	conflicting := w.exec("echo 2 > a", "--verify", "true")
	w.exec("true")
	w.berth("discard", w.exec("touch discarded").Session).want(0)
	w.berth("merge", w.exec("echo 3 > a").Session).want(0)
	for range 2 { // the second look is from the cache
		expect.Equal(t, "the statuses", w.statuses(), "ready unchecked failed stopped conflict empty discarded merged")
	}
	s := w.show(conflicting.Session)
	expect.Equal(t, "the conflict", fmt.Sprint(s.State, " ", s.Conflicts, s.Behind, s.Verify.Passed), "finished [a] 1 true")
	expect.Contains(t, w.berth("show", s.Session).want(0).stdout, "status    conflict", "1 commit of your branch", "conflict  a")
	w.berth("merge", s.Session).want(5)

	expect.Equal(t, "two statuses", w.statuses("--status", "ready,conflict"), "ready conflict")
	expect.Equal(t, "the limit counts the matches", w.statuses("--status", "ready", "-n", "1"), "ready")
	expect.Contains(t, strings.Join(strings.Fields(w.berth("ls", "--status=ready").want(0).stdout), " "), "ready finished 1 +1 -0 - - 1 ")
	expect.Contains(t, w.berth("ls", "--status", "running").want(0).stderr, "no session has the status running")
	expect.Contains(t, w.berth("ls", "--status", "finished").want(2).stderr, "unchecked")
	w.berth("ls", "--status=").want(2)

	w.git("switch", "--quiet", "--create", "other", "main~")
	expect.Equal(t, "on another branch", w.show(s.Session).Status, "ready")
	w.git("merge", "--quiet", *s.Branch)
	expect.Equal(t, "after a merge with git", w.show(s.Session).Status, "merged")
}

func TestWorkThatChangedAfterItsCheckIsNeverReady(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	s := w.exec("echo 2 > a", "--verify", "true")
	for _, c := range []struct{ line, want string }{
		{"true", "ready"},
		{"cp -p a ../kept; echo 3 > a; touch -r ../kept a", "unchecked"},
		{"echo 2 > a", "ready"},
		{"mkdir -p b/c; touch b/c/d", "unchecked"},
		{"rm -r b", "ready"},
	} {
		w.in(*s.Worktree).sh(c.line)
		expect.Equal(t, c.line, w.statuses(), c.want)
		expect.Equal(t, c.line+", again", w.statuses(), c.want)
	}
	w.sh("git switch -q " + *s.Branch + "; echo 4 > a; git commit -qam Four; git switch -q main")
	expect.Equal(t, "after a commit on the branch", w.statuses(), "unchecked")
}

func TestJudgingAConflictRunsAndWritesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", ".gitattributes", "a merge=mine\n")
	w.exec("echo 2 > a")
	w.commit("Mine", "a", "3\n")
	w.git("config", "merge.mine.driver", "touch "+w.root+"/ran")
	const files = "find . -type f | sort | xargs cksum"
	before := w.sh(files)
	expect.Equal(t, "the status", w.statuses(), "conflict")
	expect.Equal(t, "the driver has run", w.exists("../ran"), false)
	expect.Equal(t, "the repository", w.sh(files), before)
	w.sh("for file in " + w.berthHome + "/status/*; do echo '{' > $file; done")
	expect.Equal(t, "with a damaged cache", w.statuses(), "conflict")
}

func TestWhatAMergeWouldTakeIsNoConflict(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", "b", "1\n")
	w.write("a", "2\n")
	dirty := w.exec("echo 3 > a", "--dirty")
	expect.Equal(t, "work on uncommitted changes", w.show(dirty.Session).Status, "unchecked")
	w.git("checkout", "a")
	applied := w.exec("echo 2 > b")
	w.berth("apply", applied.Session).want(0)
	w.commit("Applied")
	expect.Equal(t, "more work after an apply", w.again(applied, "echo 3 > b").Status, "unchecked")
}

func TestAWatchShowsARunningSessionsWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	run, proceed := w.pausedRun([]string{"seq 3 > Makefile"}, []string{"seq 4 > b"})
	w.commit("Mine", "mine", "1\n")
	shown, keyboard, finish := w.onTerminal("ls", "--watch")
	piped := w.spawn("ls", "--watch", "--json")
	shows := func(text string) func() bool {
		return func() bool { return strings.Contains(strings.Join(strings.Fields(shown.String()), " "), text) }
	}
	w.until("the lines, the flag and the base", shows("running +3 -0 - 1 1 "))
	proceed()
	run.wait().want(0)
	w.until("the end", shows("unchecked +7 -0"))
	w.until("the end as JSON", func() bool { return strings.Contains(piped.stdout.String(), `"status":"unchecked"`) })
	w.press(keyboard, ctrlC)
	finish(130)
	expect.NoError(t, piped.cmd.Process.Signal(os.Interrupt))
	piped.wait().want(130)
}

func TestTheListSeesWhatTheUserHasDoneByHand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	conflicting := w.exec("echo 2 > a")
	merged := w.exec("echo 3 > a")
	w.berth("merge", merged.Session).want(0)
	undone := w.exec("touch b")
	w.berth("undo", undone.Session).want(0)
	expect.Equal(t, "at first", w.statuses(), "conflict merged empty")

	w.sh("git switch -q " + *conflicting.Branch + "; git merge -q -X ours -m Resolve main; git switch -q main")
	w.in(*merged.Worktree).sh("touch mine")
	w.in(*undone.Worktree).sh("touch mine")
	for range 2 {
		expect.Equal(t, "after the edits", w.statuses(), "unchecked unchecked unchecked")
	}
}
