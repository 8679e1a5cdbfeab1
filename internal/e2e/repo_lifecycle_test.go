package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/scripted"
)

func TestHandEditsReachTheSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "edited", "old\n", "deleted", "old\n")
	s := w.exec("echo work > work")
	worktree := w.in(*s.Worktree)
	worktree.sh("echo hand > edited; rm deleted; echo hand > added; chmod +x work")
	s = w.again(s, "cat edited added; ls; test -x work; echo more >> edited")
	equal(w, "output", s.Output, "hand\nhand\nadded\nedited\nwork\n")
	equal(w, "the branch", w.onBranch(s, "edited"), "hand\nmore")

	worktree.commit("By hand", "committed", "text\n")
	equal(w, "after a commit there", w.again(s, "git log -1 --format=%s; git status --porcelain").Output, "By hand\n")
	worktree.write("edited", "last\n")
	w.berth("merge", "last").want(0)
	equal(w, "merged", w.read("edited"), "last\n")
}

func TestWorktreeFollowsARunningTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo one > file")
	run, proceed := w.pausedRun([]string{"echo two > file"}, nil, "-r", s.Session)
	w.until("the worktree's update", func() bool { return w.read(*s.Worktree+"/file") == "two\n" })
	contains(w, w.berth("diff", "last").want(0).stdout, "+two\n")
	for _, command := range []string{"merge", "undo", "discard"} {
		contains(w, w.berth(command, "last").want(2).stderr, "is running")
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
	contains(w, run.wait().want(0).stderr, "changed by the session too")
	equal(w, "checkpoints", w.checkpointReasons(s), "start work edit work")
	equal(w, "at the next turn", w.again(s, "cat both mine").Output, "theirs\nhand\n")
	w.berth("undo", "last", "--to", "2").want(0)
	equal(w, "the overwritten edit", w.read(*s.Worktree+"/both"), "hand\n")
}

func TestBranchThatTheUserHasCheckedOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "zero\n")
	s := w.exec("echo one > file")
	w.git("switch", "--quiet", *s.Branch)
	w.commit("Mine", "mine", "text\n")
	before := w.checkoutState()
	run := w.berth("exec", "-r", "last", "cat mine; echo two > file").want(0)
	equal(w, "the user's commit in the sandbox", run.stdout, "text\n")
	contains(w, run.stderr, "was not moved", "checked out")
	equal(w, "the checkout", w.checkoutState(), before)
	contains(w, w.berth("prune").want(0).stdout, "nothing to remove")

	w.git("switch", "--quiet", "main")
	contains(w, w.berth("diff", "last").want(0).stdout, "+two\n")
	equal(w, "the branch once it is free", w.onBranch(s, "file"), "two")
	w.git("switch", "--quiet", *s.Branch)
	contains(w, w.berth("discard", "last").want(0).stderr, "stays")
	equal(w, "status", w.git("status", "--porcelain", "--branch"), "## "+*s.Branch)
}

func TestBranchThatTheUserHasRewritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "zero\n")
	s := w.exec("echo one > file")
	w.sh("git switch -q " + *s.Branch + "; echo amended > file; git commit -qa --amend -m Amended; git switch -q main")
	equal(w, "in the sandbox", w.again(s, "cat file; git log --format=%s").Output, "amended\nAmended\nFirst\n")
	w.sh("git switch -q " + *s.Branch + "; echo reset > file; git commit -qam Dropped")
	w.berth("diff", "last").want(0)
	w.sh("git reset -q --hard HEAD~; git switch -q main")
	w.berth("merge", "last").want(0)
	equal(w, "commits", w.subjects("HEAD"), "First, Amended")
	equal(w, "the worktree", w.in(*s.Worktree).sh("cat file; git status --porcelain"), "amended")
}

func TestBranchThatHasPartedFromTheSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "zero\n")
	s := w.exec("echo one > file")
	w.git("switch", "--quiet", *s.Branch)
	w.again(s, "echo two > file")
	w.commit("Mine", "mine", "text\n")
	w.git("switch", "--quiet", "main")
	contains(w, w.berth("merge", "last").want(0).stderr, *s.Branch, "commits that the session does not")
	w.berth("prune").want(0)
	equal(w, "the checkout", w.read("file"), "two\n")
	equal(w, "the user's commit", w.onBranch(s, "mine"), "text")
}

func TestUndo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "zero\n")
	w.exec("true")
	contains(w, w.berth("undo", "last").want(2).stderr, "nothing to undo")
	s, _ := w.play(terminals("echo one > file", "ls", "echo two > file; echo new > new; git add .; git commit -qm Two"))
	undo := func(want string, flags ...string) {
		t.Helper()
		w.berth(append([]string{"undo", "last"}, flags...)...).want(0)
		equal(w, "the sandbox", w.again(s, "cat *; git status --porcelain").Output, want)
		equal(w, "the worktree", w.in(*s.Worktree).sh("cat *")+"\n", want)
		equal(w, "the branch", w.git("rev-parse", *s.Branch+"^{tree}"), w.treeOfFolder(*s.Worktree))
	}
	undo("one\n")
	undo("two\nnew\n")
	w.write(*s.Worktree+"/hand", "hand\n")
	undo("zero\n", "--to", "0")
	equal(w, "the diff", w.berth("diff", "last").want(0).stdout, "")
	undo("two\nhand\nnew\n")
	equal(w, "checkpoints", w.checkpointReasons(s), "start work work undo undo edit undo undo")
	contains(w, w.berth("undo", "last", "--to", "8").want(2).stderr, "from 0 to 7")
}

func TestDiscardSaysHowToGetTheWorkBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo new > file; mkdir -p closed/in; chmod 0 closed/in")
	w.write(*s.Worktree+"/hand", "edit\n")
	lines := strings.Split(strings.TrimSpace(w.berth("discard", "last").want(0).stdout), "\n")
	lacks(w, w.git("for-each-ref")+w.git("worktree", "list")+w.sh("find ~/.berth"), s.Session)
	after := w.show("last")
	equal(w, "state", after.State, "discarded")
	equal(w, "a branch or a worktree is left", after.Branch != nil || after.Worktree != nil, false)
	contains(w, w.berth("diff", "last").want(2).stderr, "discarded")
	contains(w, w.berth("discard", "last").want(0).stdout, lines[len(lines)-1])

	w.sh(lines[len(lines)-1])
	equal(w, "the recovered branch", w.onBranch(s, "file")+" "+w.onBranch(s, "hand"), "new edit")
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
		equal(w, "removed "+s.changes(), slices.ContainsFunc(removed, func(r info) bool { return r.Session == s.Session }), true)
		lacks(w, w.git("for-each-ref")+w.git("worktree", "list"), s.Session)
	}
	equal(w, "sessions removed", len(removed), 4)
	equal(w, "what is kept", w.onBranch(unmerged, "a")+" "+w.onBranch(resumed, "f")+" "+w.onBranch(edited, "g"), "a more hand")
	proceed()
	run.wait().want(0)
}

func TestFinishedStepsSurviveKill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	run, _ := w.pausedRun([]string{"echo one > file; git commit -qam One", "echo two > new", "true"}, nil)
	w.until("the last checkpoint", func() bool { return len(w.show("last").Checkpoints) == 3 })
	must(w, run.cmd.Process.Kill())
	run.wait()
	s := w.show("last")
	equal(w, "state", s.State, "crashed")
	contains(w, w.berth("diff", "last").want(0).stdout, "+one\n", "+two\n")
	w.git("gc", "--quiet", "--prune=now")
	s = w.again(s, "cat file new")
	equal(w, "output", s.Output, "one\ntwo\n")
	contains(w, w.subjects(*s.Branch), "First, One, ")
	equal(w, "the worktree", w.treeOfFolder(*s.Worktree), w.git("rev-parse", *s.Branch+"^{tree}"))
}

func TestUnfinishedCommandSurvivesKillAndPrune(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	run := w.spawn("exec", "echo new > file; echo written; sleep 300")
	w.until("the command", func() bool { return run.stdout.String() != "" })
	must(w, run.cmd.Process.Kill())
	run.wait()
	contains(w, w.berth("prune").want(0).stdout, "nothing to remove")
	equal(w, "changes", w.exec("true", "-r", "last").changes(), "modified file")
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
			must(w, run.cmd.Process.Kill())
			run.wait()
			contains(w, w.berth("diff", "last").want(0).stdout, "+one\n")
			resumed := w.berth("exec", "-c", "cat file").want(0)
			equal(w, "the file", resumed.stdout, "two\n")
			lacks(w, resumed.stderr, "note:")
			equal(w, "the branch", w.onBranch(w.show("last"), "file"), "two")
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
			contains(w, w.berth("diff", "last").want(0).stdout, "-old\n+one\n")
			s = w.again(s, "cat file; git log -1 --format=%s; echo new > new")
			equal(w, "output", s.Output, "one\nOne\n")
			equal(w, "the branch", w.onBranch(s, "file")+" "+w.onBranch(s, "new"), "one new")
			equal(w, "the worktree", w.in(*s.Worktree).sh("cat file new; git status --porcelain"), "one\nnew")
		})
	}
}

func TestHandEditsSurviveDamageToTheWorktree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo work > work")
	w.in(*s.Worktree).sh("echo hand > file; rm .git")
	equal(w, "output", w.again(s, "cat file").Output, "hand\n")
	equal(w, "the worktree", w.in(*s.Worktree).sh("cat file; git status --porcelain"), "hand")
}

func TestSessionOfADeletedRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	gone, remade := w.exec("echo new > file"), w.exec("echo new > file")
	must(w, os.RemoveAll(w.dir))
	home := w.in(w.home)
	contains(w, home.berth("ls", "--all").want(0).stdout, gone.Session)
	contains(w, home.berth("diff", gone.Session).want(1).stderr, "repository is gone", "berth discard")
	contains(w, home.berth("prune", "--all").want(0).stderr, "berth discard "+gone.Session)
	equal(w, "the worktree, which is the last copy", w.read(*gone.Worktree+"/file"), "new\n")
	home.berth("discard", gone.Session).want(0)
	home.git("init", "--quiet", w.dir)
	w.berth("discard", remade.Session).want(0)
	equal(w, "what is left", w.sh("find ~/.berth/sessions ~/.berth/worktrees -mindepth 1"), "")
}
