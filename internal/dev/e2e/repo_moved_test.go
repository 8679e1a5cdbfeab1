package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func lastLine(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return lines[len(lines)-1]
}

func TestSessionsFollowARenamedRepository(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{".gitignore", "cache\n", "file", "old\n"}, func(w *world) {
		empty, s := w.exec("true"), w.exec("echo new > file; git commit -qam Work; echo warm > cache")
		w.sh("cp -a . ../copy")
		expect.Lacks(w, w.in("../copy").berth("ls").want(0).stdout, s.Session)
		w.sh("mv ../repo ../renamed")
		w.dir = w.root + "/renamed"
		expect.Contains(w, w.berth("ls").want(0).stdout, s.Session, empty.Session)
		expect.Equal(w, "git in the worktree", w.in(*s.Worktree).git("log", "-1", "--format=%s"), "Work")
		expect.Equal(w, "the same sandbox", w.again(s, "cat cache; git log --format=%s").Output, "warm\nWork\nFirst\n")
		expect.Equal(w, "listed", w.land("merge", s).files(), "file")
		expect.Contains(w, w.berth("prune").want(0).stdout, s.Session, empty.Session)

		w.sh("rm -r ../copy; mv ../renamed ../again")
		expect.Contains(w, w.in("../again").berth("ls").want(0).stdout, s.Session)
	})
}

func TestASessionFollowsItsRepositoryPastANewOneAtTheOldPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo new > file")
	w.sh("cd ..; mv repo moved; git init -q repo")
	expect.Equal(w, "listed", w.in("../moved").land("merge", s).files(), "file")
}

func TestWorkSurvivesANewClone(t *testing.T) {
	t.Parallel()
	for name, clone := range map[string]string{"without its objects": "--no-local", "with its objects": "--local"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, ".gitignore", "*.o\n", "file", "old\n", "gone", "old\n")
			s := w.exec("echo new > file; rm gone; touch forced.o; git add --force forced.o; git commit -qam Work")
			empty := w.exec("true")
			w.sh("cd ..; git clone -q --single-branch " + clone + " repo clone; rm -rf repo; mv clone repo")
			expect.Equal(w, "removed", w.berth("prune").want(0).stdout, "removed "+empty.Session+" (empty)\n")
			expect.Equal(w, "the patch", w.patchedFiles(s), "file\nforced.o\ngone")
			expect.Equal(w, "the next turn", w.again(s, "cat file; git status --porcelain; echo more >> file").Output, "new\n")
			expect.Equal(w, "listed", w.land("merge", s).files(), "file, forced.o, gone")
			expect.Equal(w, "merged", w.read("file"), "new\nmore\n")
			w.git("fsck", "--strict", "--no-dangling")
		})
	}
}

func TestSessionOfADeletedRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	gone, remade := w.exec("echo new > file"), w.exec("echo newer > file")
	w.sh("rm -rf ../repo")
	home := w.in(w.home)
	expect.Contains(w, home.berth("ls", "--all").want(0).stdout, gone.Session)
	stderr := home.berth("diff", gone.Session).want(1).stderr
	expect.Contains(w, stderr, "repository is gone", "the work is in "+*gone.Worktree)
	expect.Lacks(w, stderr, "discard")
	expect.Contains(w, home.berth("prune", "--all").want(0).stderr, gone.Session+" is kept")
	home.sh(lastLine(home.berth("discard", gone.Session).want(0).stdout))
	home.git("init", "--quiet", w.dir)
	home.sh(lastLine(w.berth("discard", remade.Session).want(0).stdout))
	expect.Equal(w, "the work", home.read(gone.Session+"/file")+home.read(remade.Session+"/file"), "new\nnewer\n")
	expect.Equal(w, "what is left", w.sh("find ~/.berth/sessions ~/.berth/worktrees -mindepth 1"), "")
}

func TestDiscardPrintsOnlyARecoveryThatWorks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo new > file")
	home := w.in(w.home)
	printed := home.berth("discard", s.Session).want(0).stdout
	expect.Contains(w, printed, "M file")
	home.sh(lastLine(printed))
	w.sh(lastLine(w.berth("discard", s.Session).want(0).stdout)) // although the first name is taken now
	expect.Equal(w, "the work", w.onBranch(s, "file")+w.git("show", s.Session+":file"), "newnew")
	w.sh("git branch -qD " + s.Session + " " + *s.Branch + "; git gc -q --prune=now")
	expect.Lacks(w, w.berth("discard", s.Session).want(0).stdout, "git branch")
}

func TestEachSandboxThatStaysIsNamed(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	relay := w.throughRelay(0)
	s := w.exec("true")
	w.exec("true", "-r", s.Session, "--set", "terminal.ssh_workspace_root="+w.remoteRoot+"/other")
	relay.Refuse(true)
	stderr := w.berth("discard", s.Session).want(1).stderr
	expect.Equal(w, "sandboxes named in "+stderr, strings.Count(stderr, "is still there"), 2)
}
