package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestHandEditsReachTheSandbox(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"edited", "old\n", "deleted", "old\n"}, func(w *world) {
		s := w.exec("echo work > work")
		worktree := w.in(*s.Worktree)
		worktree.sh("echo hand > edited; rm deleted; echo hand > added; chmod +x work")
		s = w.again(s, "cat edited added; ls; test -x work; echo more >> edited")
		expect.Equal(w, "output", s.Output, "hand\nhand\nadded\nedited\nwork\n")
		expect.Equal(w, "the branch", w.onBranch(s, "edited"), "hand\nmore")

		worktree.commit("By hand", "committed", "text\n")
		expect.Equal(w, "after a commit there", w.again(s, "git log -1 --format=%s; git status --porcelain").Output, "By hand\n")
		worktree.write("edited", "last\n")
		w.berth("merge", "last").want(0)
		expect.Equal(w, "merged", w.read("edited"), "last\n")
	})
}

func TestWorktreeFollowsARunningTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo one > file")
	run, proceed := w.pausedRun([]string{"echo two > file"}, nil, "-r", s.Session)
	w.until("the worktree's update", func() bool { return w.read(*s.Worktree+"/file") == "two\n" })
	expect.Contains(w, w.berth("diff", "last").want(0).stdout, "+two\n")
	for _, command := range []string{"merge", "undo", "discard"} {
		expect.Contains(w, w.berth(command, "last").want(2).stderr, "is running")
	}
	proceed()
	run.wait().want(0)
}

func TestHandEditsDuringATurnAreKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "both", "old\n", "mine", "old\n")
	s := w.exec("echo work > work")
	run, proceed := w.pausedRun([]string{"true"}, []string{"echo theirs > both"}, "-r", s.Session)
	w.in(*s.Worktree).write("both", "hand\n", "mine", "hand\n")
	proceed()
	expect.Contains(w, run.wait().want(0).stderr, "changed by the session too")
	expect.Equal(w, "checkpoints", w.checkpointReasons(s), "start work edit work")
	expect.Equal(w, "at the next turn", w.again(s, "cat both mine").Output, "theirs\nhand\n")
	w.berth("undo", "last", "--to", "2").want(0)
	expect.Equal(w, "the overwritten edit", w.read(*s.Worktree+"/both"), "hand\n")
}

func TestBranchThatTheUserHasCheckedOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "zero\n")
	s := w.exec("echo one > file")
	w.git("switch", "--quiet", *s.Branch)
	w.commit("Mine", "mine", "text\n")
	before := w.checkoutState()
	run := w.berth("exec", "-r", "last", "cat mine; echo two > file").want(0)
	expect.Equal(w, "the user's commit in the sandbox", run.stdout, "text\n")
	expect.Contains(w, run.stderr, "was not moved", "checked out")
	expect.Equal(w, "the checkout", w.checkoutState(), before)
	expect.Contains(w, w.berth("prune").want(0).stdout, "nothing to remove")

	w.git("switch", "--quiet", "main")
	expect.Contains(w, w.berth("diff", "last").want(0).stdout, "+two\n")
	expect.Equal(w, "the branch once it is free", w.onBranch(s, "file"), "two")
	w.git("switch", "--quiet", *s.Branch)
	expect.Contains(w, w.berth("discard", "last").want(0).stderr, "stays")
	expect.Equal(w, "status", w.git("status", "--porcelain", "--branch"), "## "+*s.Branch)
}

func TestBranchThatTheUserHasRewritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "zero\n")
	s := w.exec("echo one > file")
	w.sh("git switch -q " + *s.Branch + "; echo amended > file; git commit -qa --amend -m Amended; git switch -q main")
	expect.Equal(w, "in the sandbox", w.again(s, "cat file; git log --format=%s").Output, "amended\nAmended\nFirst\n")
	w.sh("git switch -q " + *s.Branch + "; echo reset > file; git commit -qam Dropped")
	w.berth("diff", "last").want(0)
	w.sh("git reset -q --hard HEAD~; git switch -q main")
	w.berth("merge", "last").want(0)
	expect.Equal(w, "commits", w.subjects("HEAD"), "First, Amended")
	expect.Equal(w, "the worktree", w.in(*s.Worktree).sh("cat file; git status --porcelain"), "amended")
}

func TestBranchThatHasPartedFromTheSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "zero\n")
	s := w.exec("echo one > file")
	w.git("switch", "--quiet", *s.Branch)
	w.again(s, "echo two > file")
	w.commit("Mine", "mine", "text\n")
	w.git("switch", "--quiet", "main")
	expect.Contains(w, w.berth("merge", "last").want(0).stderr, *s.Branch, "commits that the session does not")
	w.berth("prune").want(0)
	expect.Equal(w, "the checkout", w.read("file"), "two\n")
	expect.Equal(w, "the user's commit", w.onBranch(s, "mine"), "text")
}

func TestUndo(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "zero\n"}, func(w *world) {
		w.exec("true")
		expect.Contains(w, w.berth("undo", "last").want(2).stderr, "nothing to undo")
		s, _ := w.play(terminals("echo one > file", "ls", "echo two > file; echo new > new; git add .; git commit -qm Two"))
		undo := func(want string, flags ...string) {
			t.Helper()
			w.berth(append([]string{"undo", "last"}, flags...)...).want(0)
			expect.Equal(w, "the sandbox", w.again(s, "cat *; git status --porcelain").Output, want)
			expect.Equal(w, "the worktree", w.in(*s.Worktree).sh("cat *")+"\n", want)
			expect.Equal(w, "the branch", w.git("rev-parse", *s.Branch+"^{tree}"), w.treeOfFolder(*s.Worktree))
		}
		undo("one\n")
		undo("two\nnew\n")
		w.write(*s.Worktree+"/hand", "hand\n")
		undo("zero\n", "--to", "0")
		expect.Equal(w, "the diff", w.berth("diff", "last").want(0).stdout, "")
		undo("two\nhand\nnew\n")
		expect.Equal(w, "checkpoints", w.checkpointReasons(s), "start work work undo undo edit undo undo")
		expect.Contains(w, w.berth("undo", "last", "--to", "8").want(2).stderr, "from 0 to 7")
	})
}

func TestDiscardSaysHowToGetTheWorkBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo new > file; mkdir -p closed/in; chmod 0 closed/in")
	w.write(*s.Worktree+"/hand", "edit\n")
	lines := strings.Split(strings.TrimSpace(w.berth("discard", "last").want(0).stdout), "\n")
	expect.Lacks(w, w.git("for-each-ref")+w.git("worktree", "list")+w.sh("find ~/.berth"), s.Session)
	after := w.show("last")
	expect.Equal(w, "state", after.State, "discarded")
	expect.Equal(w, "a branch or a worktree is left", after.Branch != nil || after.Worktree != nil, false)
	expect.Contains(w, w.berth("diff", "last").want(2).stderr, "discarded")
	expect.Contains(w, w.berth("discard", "last").want(0).stdout, lines[len(lines)-1])

	w.sh(lines[len(lines)-1])
	expect.Equal(w, "the recovered branch", w.onBranch(s, "file")+" "+w.onBranch(s, "hand"), "new edit")
}

func TestPrune(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	unmerged, empty, merged := w.exec("echo a > a"), w.exec("true"), w.exec("echo b > b")
	squashed, byHand := w.exec("echo c > c; git add c; git commit -qm C; echo d > d"), w.exec("echo e > e")
	resumed, edited := w.exec("echo f > f"), w.exec("echo g > g")
	for _, s := range []info{merged, resumed, edited} {
		w.berth("merge", s.Session).want(0)
	}
	w.sh("git merge -q --squash " + *squashed.Branch + "; git commit -qm Squash; echo later > c; git commit -qam Later")
	w.git("merge", "--quiet", "--no-edit", *byHand.Branch)
	w.again(resumed, "echo more > f")
	w.write(*edited.Worktree+"/g", "hand\n")
	w.git("switch", "--quiet", "--detach")
	run, proceed := w.pausedRun([]string{"true"}, nil)

	var removed []info
	w.berth("prune", "--json").want(0).decode(&removed)
	for _, s := range []info{empty, merged, squashed, byHand} {
		expect.Equal(w, "removed "+s.changes(), slices.ContainsFunc(removed, func(r info) bool { return r.Session == s.Session }), true)
		expect.Lacks(w, w.git("for-each-ref")+w.git("worktree", "list"), s.Session)
	}
	expect.Equal(w, "sessions removed", len(removed), 4)
	expect.Equal(w, "what is kept", w.onBranch(unmerged, "a")+" "+w.onBranch(resumed, "f")+" "+w.onBranch(edited, "g"), "a more hand")
	proceed()
	run.wait().want(0)
}

func TestFinishedStepsSurviveKill(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "old\n"}, func(w *world) {
		run, _ := w.pausedRun([]string{"echo one > file; git commit -qam One", "echo two > new", "true"}, nil)
		w.until("the last checkpoint", func() bool { return len(w.show("last").Checkpoints) == 3 })
		expect.NoError(w, run.cmd.Process.Kill())
		run.wait()
		s := w.show("last")
		expect.Equal(w, "state", s.State, "crashed")
		expect.Contains(w, w.berth("diff", "last").want(0).stdout, "+one\n", "+two\n")
		w.git("gc", "--quiet", "--prune=now")
		s = w.again(s, "cat file new")
		expect.Equal(w, "output", s.Output, "one\ntwo\n")
		expect.Contains(w, w.subjects(*s.Branch), "First, One, ")
		expect.Equal(w, "the worktree", w.treeOfFolder(*s.Worktree), w.git("rev-parse", *s.Branch+"^{tree}"))
	})
}

func TestUnfinishedCommandSurvivesKillAndPrune(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "old\n"}, func(w *world) {
		run := w.spawn("exec", "echo new > file; echo written; sleep 300")
		w.until("the command", func() bool { return run.stdout.String() != "" })
		expect.NoError(w, run.cmd.Process.Kill())
		run.wait()
		expect.Contains(w, w.berth("prune").want(0).stdout, "nothing to remove")
		expect.Equal(w, "changes", w.exec("true", "-r", "last").changes(), "modified file")
	})
}

// diff puts a crashed session's steps on its branch, which is then ahead of git in the sandbox.
func TestALookAfterAKillTakesNothingBack(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{"no commit": "true", "a commit": "git commit -qam One"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "old\n")
			w.serve(scripted.Steps(terminal("echo one > file; "+first), terminal("echo two > file; touch ready; sleep 300")))
			run := w.spawn("run", "the task")
			w.untilInSandbox("ready")
			expect.NoError(w, run.cmd.Process.Kill())
			run.wait()
			expect.Contains(w, w.berth("diff", "last").want(0).stdout, "+one\n")
			resumed := w.berth("exec", "-c", "cat file").want(0)
			expect.Equal(w, "the file", resumed.stdout, "two\n")
			expect.Lacks(w, resumed.stderr, "note:")
			expect.Equal(w, "the branch", w.onBranch(w.show("last"), "file"), "two")
		})
	}
}

func TestSessionOutlivesItsFolders(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]string{
		"worktree":            `rm -rf "$worktree"`,
		"worktree, by git":    `git worktree remove --force "$worktree"`,
		"git's record of it":  `rm -rf .git/worktrees`,
		"sandbox":             `rm -rf "$session/sandbox"`,
		"workspace":           `rm -rf "$session/sandbox/workspace"`,
		"session's own":       `rm -rf "$session"`,
		"branch, and then gc": `git branch -qD "$branch"; git commit -q --amend -m New; git reflog expire --expire=now --all; git gc -q --prune=now`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "old\n")
			s := w.exec("echo one > file; git commit -qam One")
			w.env = append(w.env, "worktree="+*s.Worktree, "session="+w.berthHome+"/sessions/"+s.Session, "branch="+*s.Branch)
			w.sh(remove)
			expect.Contains(w, w.berth("diff", "last").want(0).stdout, "-old\n+one\n")
			s = w.again(s, "cat file; git log -1 --format=%s; echo new > new")
			expect.Equal(w, "output", s.Output, "one\nOne\n")
			expect.Equal(w, "the branch", w.onBranch(s, "file")+" "+w.onBranch(s, "new"), "one new")
			expect.Equal(w, "the worktree", w.in(*s.Worktree).sh("cat file new; git status --porcelain"), "one\nnew")
		})
	}
}

func TestHandEditsSurviveDamageToTheWorktree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo work > work")
	w.in(*s.Worktree).sh("echo hand > file; rm .git")
	expect.Equal(w, "output", w.again(s, "cat file").Output, "hand\n")
	expect.Equal(w, "the worktree", w.in(*s.Worktree).sh("cat file; git status --porcelain"), "hand")
}

func TestPruneRemovesNamesThatWereNeverStored(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	sessions := w.in(w.berthHome + "/sessions")
	sessions.write("died-early/lock", "", "about-to-lock/lock", "", "store-moved/lock", "", "store-moved/sandbox/work", "")
	sessions.sh("touch -t 202001010000 died-early store-moved")
	w.berth("prune").want(0)
	expect.Equal(t, "folders", sessions.sh("echo *"), "about-to-lock store-moved")
}
