package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestSubmodulesHaveTheirContent(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "old\n"}, func(w *world) {
		w.addSubmodule()
		s := w.exec("cat lib/lib.txt lib/deep/deep.txt; git status --porcelain; echo new > file; git add -A; git commit -qm Work")
		expect.Equal(w, "output", s.Output, "in lib\nin deep\n")
		expect.Equal(w, "changes", s.changes(), "modified file")
		expect.Equal(w, "status of the worktree", w.in(*s.Worktree).git("status", "--porcelain"), "")

		run := w.berth("exec", "-r", "last", "--json", "echo more >> lib/lib.txt").want(0)
		expect.Contains(w, run.stderr, "inside a submodule")
		expect.Equal(w, "changes", run.info().changes(), "modified file")

		s = w.again(s, "git rm -q --cached lib; rm -r lib .gitmodules; git commit -qam 'Drop lib'")
		expect.Equal(w, "changes", s.changes(), "deleted .gitmodules, modified file, deleted lib")
		expect.Equal(w, "checkpoints", w.checkpointReasons(s), "start work work")

		w.git("worktree", "add", "--quiet", "../linked")
		expect.Equal(w, "from a linked worktree", w.in("../linked").exec("cat lib/deep/deep.txt").Output, "in deep\n")
		w.git("clone", "--quiet", ".", "../clone")
		expect.Contains(w, w.in("../clone").berth("exec", "true").want(0).stderr, "submodule lib is empty", "git submodule update")
	})
}

func (w *world) commitWithLFS() {
	testenv.Need(w, "git-lfs")
	w.git("lfs", "install", "--skip-repo")
	w.commit("First", ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n", "kept.bin", "kept\n", "changed.bin", "old\n")
}

func TestLFSFilesHaveTheirContent(t *testing.T) {
	t.Parallel()
	onEachBackend(t, nil, func(w *world) {
		w.commitWithLFS()
		w.sh("rm .git/hooks/post-* .git/hooks/pre-push")
		before := w.checkoutState()
		s := w.exec("cat kept.bin; git status --porcelain; echo first > changed.bin; git commit -qam Mine; echo last > changed.bin; echo new > new.bin")
		expect.Equal(w, "output", s.Output, "kept\n")
		expect.Equal(w, "changes", s.changes(), "modified changed.bin, added new.bin")
		expect.Equal(w, "the worktree", w.read(*s.Worktree+"/kept.bin"), "kept\n")
		expect.Contains(w, w.onBranch(s, "new.bin"), "oid sha256:")
		expect.Equal(w, "the checkout", w.checkoutState(), before)

		w.berth("merge", "last").want(0)
		expect.Equal(w, "merged files", w.read("changed.bin")+w.read("new.bin"), "last\nnew\n")
		expect.Equal(w, "status", w.git("status", "--porcelain"), "")
		expect.Equal(w, "the agent's own commit", w.git("cat-file", "--filters", "HEAD~:changed.bin"), "first")
		w.berth("undo", "last", "--to", "0").want(0)
		expect.Equal(w, "after undo", w.again(s, "cat *.bin").Output, "old\nkept\n")
	})
}

func TestLFSContentThatCannotBeFetchedStaysAPointer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.commitWithLFS()
	w.sh("GIT_LFS_SKIP_SMUDGE=1 git clone -q . ../clone; rm -r .git/lfs/objects")
	w = w.in("../clone")
	s := w.exec("cat kept.bin; echo new > new")
	expect.Contains(w, s.Output, "oid sha256:")
	expect.Equal(w, "changes", s.changes(), "added new")
}

func TestIncludedFilesNeverReachACommit(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{".gitignore", ".env\nlocal/\n*.log\n", ".worktreeinclude", ".env\nlocal/\nnotes\n"}, func(w *world) {
		w.write(".env", "secret-one\n", "local/a b", "secret-two\n", "debug.log", "", "notes", "not ignored\n")
		s, results := w.play(terminals(
			"cat .env local/*; ls",
			"echo secret-three >> .env; echo a > a; git add --force --all; git commit -qm All",
			"rm .gitignore",
		))
		expect.Contains(w, results[0], "secret-one\nsecret-two\nlocal")
		expect.Lacks(w, results[0], "debug.log", "notes")
		expect.Equal(w, "changes", s.changes(), "deleted .gitignore, added a")
		expect.Equal(w, "commits", w.subjects("HEAD.."+*s.Branch), "All, Change .gitignore")
		expect.Lacks(w, w.git("log", "--all", "--patch"), "secret")
		expect.Equal(w, "the user's own file", w.read(".env"), "secret-one\n")
		expect.Equal(w, "at the next turn", w.again(s, "cat .env").Output, "secret-one\nsecret-three\n")
	})
}

func TestBranchHasExactlyWhatTheSandboxHad(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"plain", "1\n", "script", "2\n", "renamed", "3\n", "deleted", "4\n", "to-folder", "5\n", "to-file/in", "6\n",
		"to-link/in", "7\n", "untouched", "no newline", "tracked.log", "8\n"}, func(w *world) {
		w.sh("chmod +x script; ln -s plain link")
		w.commit("Second", ".gitignore", "*.log\n")
		s := w.exec(`chmod +x plain; chmod -x script; rm link; echo file > link; ln -s /nowhere dangling; mv renamed elsewhere; rm deleted
		rm to-folder; mkdir to-folder; echo in > to-folder/in; rm -r to-file; echo file > to-file; rm -r to-link; ln -s to-folder to-link
		printf '\0\1\377\r\n' > binary; : > empty; echo more >> tracked.log; : > ignored.log; mkdir nothing; mkfifo pipe
		for name in 'a b' 'new
line' -dash 日本語 'q"\' ':(glob)*' ' '; do echo "$name" > "./$name"; done
		` + judgeTree)
		want := strings.TrimSpace(s.Output)
		expect.Equal(w, "the branch", w.git("rev-parse", *s.Branch+"^{tree}"), want)
		expect.Equal(w, "the worktree", w.treeOfFolder(*s.Worktree), want)
		expect.Contains(w, s.changes(), "added new\nline", "added 日本語", "deleted deleted", "modified tracked.log")
		expect.Lacks(w, s.changes(), "untouched", "ignored.log")

		w.write("../patch", w.berth("diff", "last").want(0).stdout)
		w.sh("git clone -q . ../patched; cd ../patched; git apply ../patch")
		expect.Equal(w, "the patch", w.treeOfFolder("../patched"), want)
		for _, command := range []string{"apply", "merge"} {
			w.berth(command, "last").want(0)
			expect.Equal(w, "the checkout after "+command, w.treeOfFolder("."), want)
		}
		expect.Equal(w, "status", w.git("status", "--porcelain"), "")
	})
}

func TestLineEndingsAreThoseOfACheckout(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]string{
		"eol":      `echo '*.txt text=auto eol=crlf' > .gitattributes`,
		"nested":   `echo '*.txt text=auto eol=crlf' > dir/.gitattributes`,
		"autocrlf": `git config core.autocrlf true`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachBackend(t, []string{"dir/edited.txt", "one\n", "dir/untouched.txt", "one\n", "dir/legacy.txt", "one\r\n"}, func(w *world) {
				w.sh(prepare + "; git add . ':!*.txt'; git commit -qm Rules --allow-empty; rm dir/*.txt; git checkout dir")
				w.git("config", "core.safecrlf", "true")
				expect.Equal(w, "with an LF that git would refuse", w.exec(`printf 'a\r\nb\n' > dir/mixed.txt`).changes(), "added dir/mixed.txt")
				w.git("config", "core.safecrlf", "false")
				expect.Equal(w, "with nothing changed", w.exec("touch dir/*").changes(), "")
				s := w.exec(`cd dir; cat edited.txt; git status --porcelain; printf 'two\r\n' | tee -a edited.txt legacy.txt > new.txt`)
				expect.Equal(w, "output", s.Output, "one\r\n")
				expect.Equal(w, "changes", s.changes(), "modified dir/edited.txt, modified dir/legacy.txt, added dir/new.txt")
				expect.Equal(w, "edited", w.onBranch(s, "dir/edited.txt"), "one\ntwo")
				expect.Equal(w, "committed with CRLF", w.onBranch(s, "dir/legacy.txt"), "one\r\ntwo\r")
				w.berth("merge", "last").want(0)
				expect.Equal(w, "merged", w.read("dir/edited.txt")+w.read("dir/new.txt"), "one\r\ntwo\r\ntwo\r\n")
				expect.Equal(w, "status", w.git("status", "--porcelain"), "")
			})
		})
	}
}

func TestTheAgentsOwnGit(t *testing.T) {
	t.Parallel()
	const commit = "echo one > file; git commit -qam One; "
	for name, c := range map[string]struct{ line, commits, file string }{
		"commits":              {commit + "echo two > file; git commit -qam Two", "One, Two", "two"},
		"leaves a rest":        {commit + "echo two > file", "One, Change file", "two"},
		"amends":               {commit + "echo two > file; git commit -qa --amend -m Amended", "Amended", "two"},
		"amends the base":      {"echo one > file; git commit -qa --amend -m Amended", "Change file", "one"},
		"stashes":              {commit + "echo two > file; git stash -q", "One", "one"},
		"stashes and pops":     {"echo one > file; git stash -q; git stash pop -q", "Change file", "one"},
		"switches branch":      {"git switch -qc topic; " + commit, "One", "one"},
		"detaches":             {"git switch -q --detach; " + commit, "One", "one"},
		"goes back to main":    {commit + "git switch -q main; echo two > file", "One, Change file", "two"},
		"commits on two":       {commit + "git switch -qc topic main; echo two > file; git commit -qam Two", "Two", "two"},
		"starts a new history": {commit + "git checkout -q --orphan new; echo two > file; git commit -qam Root", "One, Change file", "two"},
		"merges":               {"git switch -qc topic; " + commit + "git switch -q -; git merge -q --no-ff -m Merge topic", "One, Merge", "one"},
		"packs its objects":    {commit + "git gc -q", "One", "one"},
		"deletes .git":         {"echo one > file; rm -rf .git", "Change file", "one"},
		"makes .git anew":      {"echo one > file; rm -rf .git; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm Root", "Change file", "one"},
		"stops in a rebase":    {commit + "git -c sequence.editor='echo break >>' rebase -qi HEAD~", "One", "one"},
		"locks the index":      {commit + "touch .git/index.lock .git/$(git symbolic-ref HEAD).lock", "One", "one"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachBackend(t, []string{"file", "zero\n"}, func(w *world) {
				s, _ := w.play(terminals(c.line))
				expect.Equal(w, "commits", w.subjects("HEAD.."+*s.Branch), c.commits)
				expect.Equal(w, "the file", w.onBranch(s, "file"), c.file)
				next := w.again(s, "git status | grep -v 'On branch berth/'; git commit -q --allow-empty -m Next")
				expect.Equal(w, "status at the next turn", next.Output, "nothing to commit, working tree clean\n")
				expect.Equal(w, "commits after it", w.subjects("HEAD.."+*s.Branch), c.commits+", Next")
				expect.Equal(w, "the user's branches", w.git("branch", "--format=%(refname:short)"), *s.Branch+"\nmain")
				w.git("fsck", "--strict")
			})
		})
	}
}

func TestFilesOfANestedRepositoryAreKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "text\n")
	s := w.exec("git init -q app; cd app; echo in > in; git add .; git -c user.name=a -c user.email=a@b commit -qm In; cd ..; git add .; git commit -qm App")
	expect.Equal(w, "changes", s.changes(), "added app/in")
	expect.Equal(w, "at the next turn", w.again(s, "true").Head, s.Head)
}

func TestIgnoredFilesStayInTheSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", "build/\n*.o\n")
	s, _ := w.play(terminals("mkdir build; cd build; seq 50000 | xargs touch; cd ..", "echo a > a", "touch forced.o; git add --force forced.o"))
	expect.Equal(w, "changes", s.changes(), "added a, added forced.o")
	expect.Equal(w, "checkpoints", w.checkpointReasons(s), "start work work")
	expect.Equal(w, "the worktree has them", w.exists(*s.Worktree+"/build"), false)
	w.berth("undo", "last", "--to", "0").want(0)
	expect.Equal(w, "at the next turn", strings.TrimSpace(w.again(s, "ls build | wc -l").Output), "50000")
}

func TestIgnoredFileInPlaceOfATrackedFolderIsLeftOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "out/file", "old\n")
	s := w.exec("rm -r out; echo out > .gitignore; ln -s /tmp out")
	expect.Equal(w, "changes", s.changes(), "added .gitignore, deleted out/file")
}
