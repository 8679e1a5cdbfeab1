package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

const withoutWorktree = "--set=worktree=false"

func TestWorkingInTheFolderItself(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]string{
		"repository":      `git clone -q . ../here`,
		"linked worktree": `git worktree add -q ../here`,
		"no commit":       `git init -q ../here; cp file gone .gitignore ../here`,
		"no repository":   `mkdir ../here; cp file gone .gitignore ../here`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "old\n", "gone", "old\n", ".gitignore", ".env\n")
			w.sh(prepare)
			w = w.in("../here")
			w.write("file", "mine\n", "untracked", "notes\n", ".env", "mine\n")
			before := w.treeOfFolder(".")
			s, _ := w.play(terminals("echo theirs >> file; echo new > new", "rm gone untracked .gitignore"), withoutWorktree)
			expect.Equal(w, "a branch or a worktree was made", s.Branch != nil || s.Worktree != nil, false)
			expect.Equal(w, "the folder", w.sh("cat file; ls"), "mine\ntheirs\nfile\nnew")
			expect.Contains(w, w.berth("diff", "last").want(0).stdout, " mine\n+theirs\n", "+++ b/new", "--- a/untracked")
			expect.Contains(w, w.berth("merge", "last").want(2).stderr, "there already")

			w.berth("undo", "last").want(0)
			expect.Equal(w, "after undo", w.sh("cat .env; ls"), "mine\nfile\ngone\nnew\nuntracked")
			w.write("later", "mine\n")
			w.berth("undo", "last", "--to", "0").want(0)
			w.sh("rm later")
			expect.Equal(w, "after undo to the start", w.treeOfFolder("."), before)
			w.berth("discard", "last").want(0)
			expect.Equal(w, "after discard", w.treeOfFolder("."), before)
		})
	}
}

func TestUndoInPlaceKeepsTheUsersEditInACheckpoint(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.exec("echo theirs > file", withoutWorktree)
	w.write("file", "mine\n")
	w.berth("undo", "last").want(0)
	expect.Equal(w, "after undo", w.read("file"), "old\n")
	w.berth("undo", "last").want(0)
	expect.Equal(w, "after a second one", w.read("file"), "mine\n")
}

func TestUndoInPlaceAfterKill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	run := w.spawn("exec", withoutWorktree, "rm file; echo new > new; echo written; sleep 300")
	w.until("the command", func() bool { return run.stdout.String() != "" })
	expect.NoError(w, run.cmd.Process.Kill())
	run.wait()
	w.berth("undo", "last").want(0)
	expect.Equal(w, "status", w.git("status", "--porcelain"), "")
}

func TestUndoInPlaceCoversSubmodules(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.addSubmodule()
	s := w.exec("echo more >> lib/lib.txt; rm lib/deep/deep.txt", withoutWorktree)
	expect.Equal(w, "changes", s.changes(), "deleted lib/deep/deep.txt, modified lib/lib.txt")
	w.berth("undo", "last").want(0)
	expect.Equal(w, "status", w.git("status", "--porcelain"), "")
}

func TestRealGitDirectoryIsOutOfReachInPlace(t *testing.T) {
	t.Parallel()
	checkGitInPlace(t, ".")
}

// checkGitInPlace works in dir: a repository with a submodule, or its worktree at ../linked.
func checkGitInPlace(t *testing.T, dir string) {
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "file", "old\n")
	w.addSubmodule()
	w.sh("git remote add origin ../private-remote; git worktree add -q ../linked; git -C ../linked submodule -q update --init")
	w = w.in(dir)
	const state = `cd "$(git rev-parse --git-common-dir)"; cat config HEAD; ls hooks; git for-each-ref refs/heads`
	before := w.sh(state)
	s := w.exec(`git status --porcelain; git remote; echo new > file; git commit -qam Work; git branch theirs; git config user.name Theirs
		set +e; exec 2>/dev/null; touch .git/hooks/pre-commit; rm -rf .git; true`, withoutWorktree)
	expect.Equal(w, "output", s.Output, "")
	expect.Equal(w, "the git directory", w.sh(state), before)
	expect.Equal(w, "status", w.git("status", "--porcelain"), " M file")
}

// The user's next `git status` would obey whatever a submodule's .git leads to.
func TestNestedGitDirectoriesAreOutOfReachInPlace(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "file", "old\n")
	w.addSubmodule()
	w.sh("git clone -q ../deep embedded; git add embedded 2>/dev/null; git commit -qm Embedded")
	const state = "cat lib/.git lib/deep/.git embedded/.git/config"
	before := w.sh(state)
	w.exec(`set +e; echo 'gitdir: ../planted' > lib/.git; rm -f lib/deep/.git; echo '[planted]' >> embedded/.git/config
		mv lib moved && mkdir lib && echo 'gitdir: ../planted' > lib/.git; true`, withoutWorktree)
	expect.Equal(w, "the submodules' git directories", w.sh(state+" 2>&1 || true"), before)

	w.git("submodule", "deinit", "--force", "lib")
	w.exec("! git init -q lib; rmdir lib && git init -q lib; true", withoutWorktree)
	expect.Equal(w, "a submodule that was not checked out", w.sh("ls -A lib"), "")
}

func TestGitWorksInPlaceInALinkedWorktree(t *testing.T) {
	t.Parallel()
	checkGitInPlace(t, "../linked")
}
