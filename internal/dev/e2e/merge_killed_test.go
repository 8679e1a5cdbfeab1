package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// mergeWorld has a session that changes files in every way.
func mergeWorld(t *testing.T) (*world, info) {
	t.Helper()
	w := newWorld(t, "edited", "old\n", "gone", "old\n", "was-dir/in", "old\n", "was-file", "old\n", "other", "old\n")
	return w, w.exec("rm -r gone was-dir was-file; mkdir was-file dir; echo new | tee edited was-dir was-file/in dir/added; ln -s edited link")
}

// requireLanded fails unless the checkout has just a session's files, and nothing of a merge is left in git's folder.
func (w *world) requireLanded(s info, command string) {
	w.Helper()
	expect.Equal(w, "the files", w.treeOfFolder("."), w.git("rev-parse", s.Head+"^{tree}"))
	if !strings.HasPrefix(command, "apply") {
		expect.Equal(w, "status", w.git("status", "--porcelain"), "")
	}
	w.requireNoLeftovers()
}

func (w *world) requireNoLeftovers() {
	w.Helper()
	expect.Equal(w, "leftovers", w.sh("find . -name '*.lock' -o -name 'berth-turn' -o -name 'berth-journal-*' -o -name '.berth-tmp-*'"), "")
}

// The moments at which a merge is killed: a call of git, and what that git has done by then.
const (
	movingHead = "update-ref -m merge"
	makeCall   = `git "$@"`
	// lockRefs leaves what git has made just before it moves HEAD: its last arguments are the new and the old commit.
	lockRefs = `: > .git/HEAD.lock; shift $(($# - 2)); echo "$1" > .git/refs/heads/main.lock`
)

func TestAKilledMergeIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ command, call, done string }{
		"before any file":    {"merge", "--dry-run", ""},
		"apply, before":      {"apply", "ls-files --stage -z", ""},
		"files written":      {"merge", movingHead, ""},
		"refs locked":        {"merge", movingHead, lockRefs},
		"HEAD moved":         {"merge", movingHead, makeCall},
		"index in place":     {"merge", "update-ref ORIG_HEAD", ": > .git/ORIG_HEAD.lock"},
		"squash, files":      {"merge --squash", movingHead, ""},
		"squash, HEAD moved": {"merge --squash", movingHead, makeCall},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, s := mergeWorld(t)
			first, arguments := w.git("rev-parse", "HEAD"), strings.Fields(c.command+" last")
			w.pauseGit(c.call, c.done).kill(arguments...)
			expect.Equal(w, "the index is still locked", w.exists(".git/index.lock"), true)
			w.berth(arguments...).want(0)
			w.requireLanded(s, c.command)
			if c.command != "apply" {
				expect.Equal(w, "the parent and ORIG_HEAD", w.git("rev-parse", "HEAD~", "ORIG_HEAD"), first+"\n"+first)
				expect.Equal(w, "state", w.show("last").State, "merged")
			}
		})
	}
}

func TestDiscardPutsRightAKilledMerge(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ checkout, done, notice, edited string }{
		"files written":   {".", "", "took back", "old\n"},
		"HEAD moved":      {".", makeCall, "finished an interrupted merge", "new\n"},
		"linked worktree": {"../linked", "", "took back", "old\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, s := mergeWorld(t)
			w.git("worktree", "add", "--quiet", "../linked")
			checkout := w.in(c.checkout)
			checkout.pauseGit(movingHead, c.done).kill("merge", s.Session)
			expect.Contains(w, w.berth("discard", s.Session).want(0).stderr, c.notice)
			expect.Equal(w, "a file and the status", checkout.read("edited")+checkout.git("status", "--porcelain"), c.edited)
			w.requireNoLeftovers()
		})
	}
}

func TestAKillAmongThousandsOfFiles(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"merge", "apply"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.sh("for i in $(seq 1000 2499); do echo old > f$i; done")
			w.commit("First")
			s := w.exec("for i in $(seq 1000 3999); do echo new $i > f$i; done")
			killed := w.spawn(command, "last")
			w.until("the first file", func() bool { return w.read("f1000") != "old\n" })
			killed.kill()
			w.berth(command, "last").want(0)
			w.requireLanded(s, command)
		})
	}
}

func TestAFileEditedSinceAKillIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ path, content string }{
		"replaced":        {"edited", "new\nmine\n"},
		"emptied":         {"edited", ""},
		"cut":             {"dir/added", "ne"},
		"made anew":       {"gone", "mine\n"},
		"in a new folder": {"was-file/in", "mine\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, s := mergeWorld(t)
			w.pauseGit(movingHead, "").kill("merge", "last")
			w.write(c.path, c.content)
			expect.Contains(w, w.berth("merge", "last").want(5).stderr, "\n  "+c.path+"\n", "took back")
			expect.Equal(w, "the edit", w.read(c.path), c.content)
			w.git("stash", "--quiet", "--include-untracked")
			w.berth("merge", "last").want(0)
			w.requireLanded(s, "merge")
		})
	}
}

func TestWhatTheUserDoesAfterAKillStays(t *testing.T) {
	t.Parallel()
	// The next merge is of another session, so that it hides nothing.
	for name, c := range map[string]struct{ done, user, edited, status string }{
		"nothing":           {"", "", "old", ""},
		"reset":             {"", "git reset -q --hard", "old", ""},
		"commit of one":     {"", "git commit -qm Mine edited", "new", ""},
		"staged one":        {"", "git add edited", "new", "M  edited"},
		"switch":            {"", "git switch -qf side", "side", ""},
		"moved":             {makeCall, "", "new", ""},
		"moved, status":     {makeCall, "git status", "new", ""},
		"moved, edit":       {makeCall, "echo mine > edited", "mine", " M edited"},
		"moved, staged":     {makeCall, "echo mine > edited; git add edited", "mine", "M  edited"},
		"moved, reset back": {makeCall, "git reset -q --hard HEAD~", "old", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, s := mergeWorld(t)
			w.sh("git switch -qc side; echo side > edited; git commit -qam Side; git switch -q main")
			w.exec("echo second > other")
			w.pauseGit(movingHead, c.done).kill("merge", s.Session)
			if c.user != "" {
				w.sh("rm .git/index.lock; " + c.user)
			}
			w.berth("merge", "--squash", w.sh("git for-each-ref --format='%(refname:lstrip=3)' refs/heads/berth | grep -vx "+s.Session)).want(0)
			expect.Equal(w, "files", w.sh("cat edited other"), c.edited+"\nsecond")
			expect.Equal(w, "status", w.git("status", "--porcelain"), c.status)
			w.requireNoLeftovers()
		})
	}
}

func TestAKilledMergeKeepsUncommittedWorkAndASparseCheckout(t *testing.T) {
	t.Parallel()
	for name, done := range map[string]string{"files written": "", "HEAD moved": makeCall} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "in/file", "old\n", "out/file", "old\n", "mine", "old\n")
			w.sh("git sparse-checkout set in; echo dirty > in/file")
			w.exec("echo more >> in/file; git sparse-checkout add out; echo new | tee out/file out/new", "--dirty")
			w.sh("echo staged > mine; git add mine")
			w.pauseGit(movingHead, done).kill("merge", "last")
			w.berth("merge", "last").want(0)
			expect.Equal(w, "files", w.sh("ls; cat in/file; git status --porcelain"), "in\nmine\ndirty\nmore\nM  mine")
		})
	}
}

func TestAGitThatOutlivesBerthEndsBeforeTheNextMergeBegins(t *testing.T) {
	t.Parallel()
	w, s := mergeWorld(t)
	paused := w.pauseGit(movingHead, "")
	killed := paused.spawn("merge", "last")
	paused.reached()
	killed.kill()
	expect.Equal(w, "the turn is free", w.start(w.command("flock", "-n", ".git/berth-turn", "true")).wait().code == 0, false)
	next := w.spawn("merge", "last")
	paused.proceed()
	expect.Contains(w, next.wait().want(0).stderr, "finished an interrupted merge")
	w.requireLanded(s, "merge")
}

func TestAMergeOutlivesItsGit(t *testing.T) {
	t.Parallel()
	w, s := mergeWorld(t)
	before := w.checkoutState()
	paused := w.pauseGit(movingHead, lockRefs)
	merge := paused.spawn("merge", "last")
	expect.NoError(w, syscall.Kill(-paused.reached(), syscall.SIGKILL))
	expect.Contains(w, merge.wait().want(1).stderr, "nothing was changed")
	expect.Equal(w, "the checkout", w.checkoutState(), before)
	w.berth("merge", "last").want(0)
	w.requireLanded(s, "merge")
}

func TestAnotherProgramsLocksOutliveAKill(t *testing.T) {
	t.Parallel()
	w, _ := mergeWorld(t)
	w.pauseGit(movingHead, "").kill("merge", "last")
	w.sh("rm .git/index.lock; touch -d '1 hour ago' .git/index.lock; git rev-parse HEAD^{tree} > .git/refs/heads/main.lock")
	expect.Contains(w, w.berth("merge", "last").want(1).stderr, "index.lock", "nothing was changed")
	w.sh("rm .git/index.lock")
	expect.Contains(w, w.berth("merge", "last").want(1).stderr, "main.lock", "nothing was changed")
	expect.Equal(w, "the other program's lock is there", w.exists(".git/refs/heads/main.lock"), true)
}

func TestMergesTakeTurns(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	var sessions []string
	for i := range 12 {
		sessions = append(sessions, w.exec(fmt.Sprintf("echo new > new%d", i)).Session)
	}
	w.write(".git/index.lock", "") // an editor's `git status`
	var landings []*running
	for i, id := range sessions {
		landings = append(landings, w.spawn(append([][]string{{"merge"}, {"merge", "--squash"}, {"apply"}}[i%3], id)...))
	}
	w.until("the first turn", func() bool { return w.exists(".git/berth-turn") })
	w.sh("rm .git/index.lock")
	for _, landing := range landings {
		landing.wait().want(0)
	}
	expect.Equal(w, "files and commits", w.sh("cat new* | wc -l; git ls-tree HEAD | wc -l"), "12\n9")
	expect.Equal(w, "status", w.git("status", "--porcelain"), "?? new11\n?? new2\n?? new5\n?? new8")
	w.requireNoLeftovers()
}

func TestCommitsThatAKilledMergeMadeAnewLandOnce(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "ssh-keygen")
	for name, prepare := range map[string]string{
		"replayed": "git switch -qc wip; touch wip; git add wip; git commit -qm Unfinished",
		"signed":   "ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "old\n")
			w.sh(prepare)
			w.exec("echo new > file; git commit -qam Work")
			w.git("switch", "-q", "main")
			w.pauseGit(movingHead, makeCall).kill("merge", "last")
			w.env = append(w.env, "GIT_COMMITTER_NAME=Later") // so that the same commits cannot be made again
			w.berth("merge", "last").want(0)
			expect.Equal(w, "commits", w.subjects("HEAD"), "First, Work")
			expect.Equal(w, "files", w.sh("cat *; git status --porcelain"), "new")
		})
	}
}
