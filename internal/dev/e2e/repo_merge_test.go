package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestMergeKeepsWhatTheUserHasDone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "shared", "1\n2\n3\n4\n5\n", "staged", "old\n", "unstaged", "old\n")
	s := w.exec(`printf 'one\n2\n3\n4\n5\n' > shared; echo new > new`)
	w.commit("Moved", "shared", "1\n2\n3\n4\nfive\n")
	w.sh("echo mine | tee staged unstaged untracked intended; git add staged; git add -N intended")
	status := w.git("status", "--porcelain")
	w.berth("merge", "last").want(0)
	expect.Equal(w, "merged", w.read("shared")+w.read("new"), "one\n2\n3\n4\nfive\nnew\n")
	expect.Equal(w, "second parent", w.git("rev-parse", "HEAD^2"), s.Head)
	expect.Equal(w, "status", w.git("status", "--porcelain"), status)
	expect.Equal(w, "the user's files", w.sh("cat staged unstaged untracked intended"), "mine\nmine\nmine\nmine")
	expect.Contains(w, w.berth("merge", "last").want(0).stdout, "already has")
}

func TestConflictChangesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ prepare, path string }{
		"committed":         {"echo mine > file; git commit -qam Mine", "file"},
		"deleted":           {"git rm -q file; git commit -qm Mine", "file"},
		"unstaged":          {"echo mine > file", "file"},
		"staged":            {"echo mine > file; git add file", "file"},
		"assumed unchanged": {"git update-index --assume-unchanged file; echo mine > file", "file"},
		"skipped":           {"git update-index --skip-worktree file; echo mine > file", "file"},
		"untracked":         {"echo mine > new", "new"},
		"ignored":           {"echo new > .git/info/exclude; echo mine > new", "new"},
		"folder in the way": {"echo new > .git/info/exclude; mkdir new; echo mine > new/in", "new/in"},
		"file in the way":   {"echo mine > dir", "dir"},
		"link in the way":   {"ln -s .. dir", "dir"},
		"edited and gone":   {"echo mine > gone", "gone"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "old\n", "gone", "old\n")
			w.exec("echo theirs > file; echo theirs > new; mkdir dir; echo theirs > dir/in; rm gone")
			w.sh(c.prepare)
			before := w.checkoutState()
			for _, command := range [][]string{{"merge"}, {"merge", "--squash"}, {"apply"}} {
				expect.Contains(w, w.berth(append(command, "last")...).want(5).stderr, "\n  "+c.path+"\n", "hint: ")
			}
			expect.Equal(w, "the checkout", w.checkoutState(), before)
			expect.Equal(w, "state", w.show("last").State, "finished")
		})
	}
}

func TestMergeChangesNothingIfAFilterFails(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitattributes", "*.dat filter=broken\n", "a", "old\n")
	w.sh("git config filter.broken.clean cat; git config filter.broken.smudge false; git config filter.broken.required true")
	w.exec("echo new | tee a b.dat c; git add a; git commit -qm A")
	before := w.checkoutState()
	w.berth("merge", "last").want(1)
	expect.Equal(w, "the checkout", w.checkoutState(), before)
}

func TestMergeRunsTheUsersFilter(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.sh("git config filter.case.clean 'tr a-z A-Z'; git config filter.case.smudge 'tr A-Z a-z'; git config filter.case.required true")
	w.commit("First", ".gitattributes", "*.dat filter=case\n", "a.dat", "old\n", "b.dat", "old\n", "kept.dat", "kept\n")
	s := w.exec("cat a.dat; echo one > a.dat; git add .; git commit -qm One; echo two > b.dat")
	expect.Equal(w, "in the sandbox", s.Output, "old\n")
	expect.Equal(w, "changes", s.changes(), "modified a.dat, modified b.dat")
	expect.Equal(w, "the agent's commit", w.git("show", s.Head+"~:a.dat"), "ONE")
	w.sh("touch *.dat")
	w.berth("merge", "last").want(0)
	expect.Equal(w, "files and status", w.sh("cat *.dat; git status --porcelain"), "one\ntwo\nkept")
}

func TestMergeTakesItsFilesBackIfTheBranchIsLocked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "old\n", "gone/b", "old\n")
	w.exec("echo new > a; rm -r gone; echo new > gone; mkdir dir; echo new > dir/c")
	w.write(".git/refs/heads/main.lock", "")
	before := w.checkoutState()
	expect.Contains(w, w.berth("merge", "last").want(1).stderr, "main.lock")
	expect.Equal(w, "the checkout", w.checkoutState(), before)
}

func TestLandingTwice(t *testing.T) {
	t.Parallel()
	// Each case lands a session's first turn in one way, and its second in another.
	for name, c := range map[string]struct{ first, between, second, commits string }{
		"merge":             {"merge", "", "merge", "First, One, Two"},
		"squash":            {"merge --squash", "", "merge --squash", "First, One, Two"},
		"apply":             {"apply", "", "apply", "First"},
		"apply and restore": {"apply", "git checkout -q .; git clean -qf", "apply", "First"},
		"merge and apply":   {"merge", "", "apply", "First, One"},
		"apply and merge":   {"apply", "git add .; git commit -qm Mine", "merge --squash", "First, Mine, One"},
		"merge and reset":   {"merge --squash", "git reset -q --hard HEAD~", "merge", "First, One, Two"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "zero\n")
			s, _ := w.play(terminals("echo one | tee file kept dropped; git add .; git commit -qm One"))
			w.berth(strings.Fields(c.first + " last")...).want(0)
			w.sh(c.between)
			expect.Equal(w, "state", w.again(s, "echo two > file; rm dropped; git commit -qam Two").State, "finished")
			w.berth(strings.Fields(c.second + " last")...).want(0)
			expect.Equal(w, "files", w.sh("ls; cat file kept"), "file\nkept\ntwo\none")
			expect.Equal(w, "commits", w.subjects("HEAD"), c.commits)
		})
	}
}

func TestMergeAfterTheAgentAmendsWhatWasMerged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "zero\n")
	s := w.exec("echo one > file")
	w.berth("merge", "last").want(0)
	w.again(s, "echo two > file; git commit -qa --amend -m Amended")
	w.berth("merge", "last").want(0)
	expect.Equal(w, "the file", w.read("file"), "two\n")
}

func TestApplyCommitsAndStagesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "1\n2\n3\n4\n5\n", "gone", "old\n")
	w.exec(`printf 'one\n2\n3\n4\n5\n' > file; rm gone; git commit -qam Work; echo new > new`)
	w.write("file", "1\n2\n3\n4\nfive\n")
	w.berth("apply", "last").want(0)
	expect.Equal(w, "the file", w.read("file"), "one\n2\n3\n4\nfive\n")
	expect.Equal(w, "status", w.git("status", "--porcelain"), " M file\n D gone\n?? new")
	expect.Equal(w, "commits", w.subjects("HEAD"), "First")
	expect.Contains(w, w.berth("apply", "last").want(0).stdout, "already has")
}

func TestApplyWritesFilesThatASparseCheckoutLeavesOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "in/file", "old\n", "out/file", "old\n", "out/other", "old\n")
	w.git("sparse-checkout", "set", "--sparse-index", "in")
	w.exec("git sparse-checkout add out; echo new | tee in/file out/file out/new")
	w.berth("apply", "last").want(0)
	expect.Equal(w, "files", w.sh("cat */*"), "new\nnew\nnew")
	expect.Equal(w, "status", w.git("status", "--porcelain"), " M in/file\n M out/file\n?? out/new")
}

func TestMergeWaitsForTheUsersOwnConflicts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.exec("echo new > new")
	w.sh("git switch -qc topic; echo a > file; git commit -qam A; git switch -q main; echo b > file; git commit -qam B; ! git merge -q topic")
	expect.Contains(w, w.berth("merge", "last").want(1).stderr, "middle of a merge")
	w.git("merge", "--quit")
	expect.Contains(w, w.berth("merge", "last").want(1).stderr, "unresolved conflicts")
	expect.Equal(w, "status", w.git("status", "--porcelain"), "UU file")
}

func TestMergeSignsIfTheUserDoes(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "ssh-keygen")
	w := newWorld(t, "file", "zero\n")
	w.sh(`ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "user@example.com $(cat ~/key.pub)" > ~/signers
		git config gpg.format ssh; git config user.signingKey ~/key; git config gpg.ssh.allowedSignersFile ~/signers; git config commit.gpgSign true`)
	base := w.git("rev-parse", "HEAD")
	s := w.exec("echo one > file; git commit -qam One")
	w.berth("merge", "last").want(0)
	w.again(s, "echo two > file; git commit -qam Two")
	w.berth("merge", "last").want(0)
	w.commit("Mine", "mine", "text\n")
	for _, word := range []string{"Three", "Four"} {
		w.again(s, "echo "+word+" > file; git commit -qam "+word)
		w.berth("merge", "last").want(0)
	}
	w.again(s, "echo five > file")
	w.berth("merge", "--squash", "last").want(0)
	expect.Equal(w, "signatures", w.git("log", "--format=%G?", base+".."), strings.Repeat("G\n", 7)+"G")
	expect.Equal(w, "the session's commits", w.subjects(base+"..HEAD~^2"), "One, Two, Three, Four")
	expect.Equal(w, "files", w.read("file")+w.read("mine"), "five\ntext\n")
	expect.Contains(w, w.berth("prune").want(0).stdout, s.Session+" (merged)")
}

func TestDirtySession(t *testing.T) {
	t.Parallel()
	const files = "cat both staged untracked new; ls"
	const want = "mine\ntheirs\nmine\nmine\nnew\nboth\nnew\nstaged\nuntracked"
	for name, land := range map[string]func(*world){
		"diff": func(w *world) {
			w.write("../patch", w.berth("diff", "last").want(0).stdout)
			w.git("apply", "../patch")
		},
		"apply": func(w *world) {
			w.berth("apply", "last").want(0)
			expect.Equal(w, "status", w.git("status", "--porcelain"), " M both\n D deleted\nM  staged\n?? new\n?? untracked")
		},
		"merge": func(w *world) {
			w.berth("merge", "last").want(0)
			expect.Equal(w, "status", w.git("status", "--porcelain"), "")
		},
		"squash": func(w *world) {
			w.berth("merge", "--squash", "last").want(0)
			expect.Equal(w, "status", w.git("status", "--porcelain"), "")
		},
		"merge after an apply": func(w *world) {
			w.berth("apply", "last").want(0)
			w.berth("merge", "last").want(0)
			expect.Equal(w, "status", w.git("status", "--porcelain"), "")
		},
		"merge after a commit": func(w *world) {
			w.commit("Mine")
			w.berth("merge", "last").want(0)
		},
		"merge after a further edit": func(w *world) {
			w.write("untracked", "later\n")
			expect.Contains(w, w.berth("merge", "last").want(5).stderr, "untracked")
			w.write("untracked", "mine\n")
			w.berth("merge", "last").want(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "both", "old\n", "staged", "old\n", "deleted", "old\n")
			w.sh("echo mine | tee both staged untracked dropped; git add staged; rm deleted")
			s := w.exec("git status --porcelain; ls; echo theirs >> both; echo new > new; rm dropped", "--dirty")
			expect.Equal(w, "output", s.Output, "both\ndropped\nstaged\nuntracked\n")
			expect.Equal(w, "changes", s.changes(), "modified both, deleted dropped, added new")
			land(w)
			expect.Equal(w, "files", w.sh(files), want)
		})
	}
}
