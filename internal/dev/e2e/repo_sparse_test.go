package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

var monorepo = []string{
	"top", "top\n", ".gitignore", "*.o\n", "in/file", "old\n", "in/deep/file", "deep\n",
	"out/file", "outside\n", "out/other", "other\n", "out/.gitattributes", "*.txt text\n", "far/file", "far\n",
}

const (
	listFiles = "find . -name .git -prune -o ! -type d -print | LC_ALL=C sort | xargs"
	inCone    = "./.gitignore ./in/deep/file ./in/file ./top\n"
)

// partialClone returns a partial clone of the repository whose cone is the folder in. Its branch later is one commit ahead, outside the cone.
func (w *world) partialClone() *world {
	w.Helper()
	w.sh(`ln -s file out/link; git add .; git commit -qm Link
		git switch -qc later; echo later | tee out/file >out/added; git rm -q far/file; git add .; git commit -qm Later; git switch -q main
		git config uploadpack.allowFilter true; git clone -q --sparse --filter=blob:none "file://$PWD" ../clone; git -C ../clone sparse-checkout set in
		git -C ../clone remote set-head origin later`)
	return w.in("../clone")
}

// notDownloaded lists the objects that a partial clone lacks.
func (w *world) notDownloaded() string {
	w.Helper()
	return w.sh("git rev-list --objects --missing=print --remotes | grep '^?' | sort")
}

// changedSince lists what a commit has changed, without reading any file.
func (w *world) changedSince(from, to string) string {
	w.Helper()
	return strings.Join(strings.Fields(w.git("diff-tree", "-r", "--name-status", from, to)), " ")
}

func TestASparsePartialCloneKeepsToItsCone(t *testing.T) {
	t.Parallel()
	onEachBackend(t, monorepo, func(origin *world) {
		w := origin.partialClone()
		absent := w.notDownloaded()
		s := w.exec(listFiles + "; git status --porcelain; git sparse-checkout list; echo new >in/file; git commit -qam Work; rm top; mkdir out; echo new >out/new.txt")
		expect.Equal(w, "output", s.Output, inCone+"in\n")
		expect.Equal(w, "changes", s.changes(), "modified in/file, added out/new.txt, deleted top")
		expect.Equal(w, "what is not downloaded", w.notDownloaded(), absent)
		expect.Equal(w, "the worktree", w.in(*s.Worktree).sh(listFiles+"; git status --porcelain"), "./.gitignore ./in/deep/file ./in/file ./out/new.txt")

		origin.sh("mv .git gone") // from here on, the clone is offline
		s = w.again(s, "git status --porcelain; cat out/new.txt; echo more >out/second; git add --sparse out; git commit -qm Second; git rebase -q origin/later; git status --porcelain")
		expect.Equal(w, "output after a rebase", s.Output, "new\n")
		expect.Equal(w, "the branch", w.changedSince("origin/later", *s.Branch), "M in/file A out/new.txt A out/second D top")
		expect.Contains(w, w.berth("diff", s.Session).want(0).stdout, "+more")
		w.berth("undo", s.Session).want(0)
		w.berth("undo", s.Session, "--to", "1").want(0)
		w.berth("merge", s.Session).want(0)
		expect.Equal(w, "what has landed", w.changedSince("origin/main", "HEAD"), "M in/file A out/new.txt D top")
		expect.Equal(w, "the checkout", w.sh(listFiles+"; git status --porcelain"), "./.gitignore ./in/deep/file ./in/file")
		expect.Equal(w, "a new session", w.exec(listFiles).Output, "./.gitignore ./in/deep/file ./in/file\n")
	})
}

func TestChildrenAndChecksKeepToTheCone(t *testing.T) {
	t.Parallel()
	origin := newWorld(t, monorepo...)
	w := origin.partialClone()
	origin.sh("mv .git gone")
	model := w.serveCast(cast{
		"the":   calling(terminal("mkdir out; echo parent >out/parent"), delegating("child"), terminal("cat out/*")),
		"child": doing(listFiles, "echo child | tee out/child >in/file"),
	})
	s := w.berth("run", "--json", "--verify", "test -f out/child && test ! -e out/file", "the task").want(0).info()
	expect.Contains(w, toldIn(lastOf(model, "child"))[0], "./.gitignore ./in/deep/file ./in/file ./out/parent ./top\n")
	expect.Contains(w, toldIn(lastOf(model, "the"))[2], "child\nparent\n")
	expect.Equal(w, "the branch", w.changedSince("HEAD", *s.Branch), "M in/file A out/child A out/parent")

	w.git("sparse-checkout", "set", "in/deep") // which changes no session that has begun
	expect.Equal(w, "a fork", w.exec("cat in/file out/*", "--fork", s.Session).Output, "child\nchild\nparent\n")
}

func TestAFileThatWouldReplaceAHiddenOneIsLeftOutAloud(t *testing.T) {
	t.Parallel()
	onEachBackend(t, monorepo, func(w *world) {
		w.git("sparse-checkout", "set", "in")
		s, results := w.play([]scripted.Reply{writing("out/file", "blind\n"), terminal("echo blind >far; echo new >in/file; git commit -qam All")})
		expect.Contains(w, results[0], `"out/file" `+modelHears, "sparse checkout")
		expect.Contains(w, results[1], `"far" `+modelHears)
		expect.Equal(w, "the branch", w.changedSince("HEAD", *s.Branch), "M in/file")
		items, paths := w.leftOutOf(s)
		expect.Equal(w, "left out", paths, "far, out/file")
		expect.Equal(w, "the copy", w.read(items[len(items)-1].Copy), "blind\n")

		s = w.exec("mkdir out; echo meant >out/file; git update-index --no-skip-worktree out/file")
		expect.Equal(w, "when git is told", s.changes(), "modified out/file")
	})
}

func TestTheAgentsGitMayChangeTheCone(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	w := newWorld(t, monorepo...)
	w.sh("git switch -qc side; echo side >far/file; git commit -qam Side; git switch -q main; git sparse-checkout set in")
	for line, want := range map[string]string{
		"git sparse-checkout disable; cat far/file; rm out/other":                                          "D out/other",
		"git sparse-checkout set far":                                                                      "",
		"git sparse-checkout add out; echo more >>out/file; rm out/other":                                  "M out/file D out/other",
		"git sparse-checkout add out; echo more >>out/file; git commit -qam M; git sparse-checkout set in": "M out/file",
		"echo new >in/new; git add in; git commit -qm N; git sparse-checkout set far; mkdir -p in":         "A in/new",
		"echo new >in/new; git add in; git sparse-checkout set far; mkdir -p in":                           "A in/new",
		"git rm -q --sparse far/file":                                                                      "D far/file",
		"git merge -q --squash side":                                                                       "M far/file",
		"git cherry-pick side":                                                                             "M far/file",
		"rm -rf .git":                                                                                      "",
		"git read-tree HEAD":                                                                               "",
		"rm .git/index":                                                                                    "",
	} {
		s := w.exec(line + "; touch in/work")
		expect.Equal(w, "after "+line, strings.TrimSpace(strings.Replace(" "+w.changedSince("HEAD", *s.Branch), " A in/work", "", 1)), want)
	}
}

func TestPatternsThatAreNoCone(t *testing.T) {
	t.Parallel()
	origin := newWorld(t, monorepo...)
	w := origin.partialClone()
	w.git("sparse-checkout", "set", "--no-cone", "/in/", "!deep/", "other")
	origin.sh("mv .git gone")
	s := w.exec(listFiles + "; git status --porcelain; touch in/built.o; echo new >out/other; git commit -qam Work")
	expect.Equal(w, "output", s.Output, w.sh(listFiles)+"\n")
	expect.Equal(w, "the branch", w.changedSince("HEAD", *s.Branch), "M out/other")
	expect.Equal(w, "commits", w.subjects("HEAD.."+*s.Branch), "Work")
}

func TestTheUsersChangesOutsideTheCone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, monorepo...)
	w.sh("git switch -qc side; echo side >far/file; git commit -qam Side; git switch -q main; git sparse-checkout set in; mkdir new; echo mine >new/file")
	s := w.exec("cat new/file; echo more >new/second", "--dirty")
	expect.Equal(w, "an uncommitted file", s.Output, "mine\n")

	// Git puts the session's files away as it picks the commit, since they are outside the cone.
	w.in(*s.Worktree).sh("git cherry-pick side; git sparse-checkout reapply; test ! -e new/second")
	s = w.again(s, "cat far/file new/second")
	expect.Equal(w, "output", s.Output, "side\nmore\n")
	expect.Equal(w, "the branch", w.changedSince("HEAD", *s.Branch), "M far/file A new/file A new/second")
}

func TestASessionThatBeganWholeStaysWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t, monorepo...)
	s := w.exec("echo new >out/file")
	w.git("sparse-checkout", "set", "in")
	expect.Equal(w, "a fork", w.exec("cat out/other", "--fork", s.Session).Output, "other\n")
	w.sh("rm -r " + w.berthHome + "/sessions/" + s.Session + "/objects")
	s = w.again(s, "cat far/file; rm out/other")
	expect.Equal(w, "output", s.Output, "far\n")
	expect.Equal(w, "changes", s.changes(), "modified out/file, deleted out/other")
}

func TestASparsePartialCloneInPlace(t *testing.T) {
	t.Parallel()
	origin := newWorld(t, monorepo...)
	w := origin.partialClone()
	origin.sh("mv .git gone")
	s := w.exec("git status --porcelain; echo new >in/file", withoutWorktree)
	expect.Equal(w, "output", s.Output, "")
	expect.Equal(w, "changes", s.changes(), "modified in/file")
	w.berth("undo", s.Session).want(0)
	expect.Equal(w, "the checkout", w.sh(listFiles+"; git status --porcelain")+"\n", inCone)
}

func TestAnEnvironmentIsPreparedForEachCone(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, ".gitignore", "installed\n", "a/package.json", "{}", "b/package.json", "{}", ".berth.yaml", "prepare: ls */package.json >installed\n")
	for _, dir := range []string{"a", "b"} {
		w.git("sparse-checkout", "set", dir)
		expect.Equal(w, "what is installed", w.exec("cat installed").Output, dir+"/package.json\n")
	}
}
