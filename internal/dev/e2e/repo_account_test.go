package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// landing is the JSON of merge and apply.
type landing struct {
	Changed bool
	Files   []struct{ Path, Status, Source string } `json:"changed_files"`
	Flags   []struct{ Path, Reason string }         `json:"review_flags"`

	BeganWith  []struct{ Path string }    `json:"began_with"`
	Upstream   []struct{ Subject string } `json:"upstream_commits"`
	LeftBehind []struct{ Subject string } `json:"left_behind"`
}

// land runs merge, "merge --squash" or apply, which must succeed.
func (w *world) land(command string, s info) (l landing) {
	w.Helper()
	w.berth(append(strings.Fields(command), "--json", s.Session)...).want(0).decode(&l)
	return l
}

// files returns the listed files as "mine, theirs (upstream)".
func (l landing) files() string {
	var list []string
	for _, f := range l.Files {
		list = append(list, strings.TrimSuffix(f.Path+" ("+f.Source+")", " ()"))
	}
	return strings.Join(list, ", ")
}

// patchedFiles returns the files in a session's patch, one on each line.
func (w *world) patchedFiles(s info) string {
	w.Helper()
	w.write(w.root+"/patch", w.berth("diff", s.Session).want(0).stdout)
	return w.sh("git apply --numstat --allow-empty " + w.root + "/patch | cut -f3")
}

func TestOnlyTheSessionsWorkLandsOnAnotherBranch(t *testing.T) {
	t.Parallel()
	for command, commits := range map[string]string{"merge": "First, One, Change file", "merge --squash": "First, One", "apply": "First"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "old\n")
			w.git("switch", "--quiet", "--create", "wip")
			w.commit("Unfinished", "wip", "text\n")
			s, _ := w.play(terminals("echo 1 > one; git add one; git commit -qm One --author 'Other <other@example.com>'; echo new > file"))
			w.git("switch", "--quiet", "main")
			l := w.land(command, s)
			expect.Equal(w, "listed", l.files(), "file, one")
			expect.Equal(w, "the checkout", w.sh("ls"), "file\none")
			expect.Equal(w, "commits", w.subjects("HEAD"), commits)
			if command == "merge" {
				expect.Equal(w, "the author", w.git("log", "-1", "--format=%an", "HEAD~"), "Other")
				expect.Equal(w, "left behind", l.LeftBehind[0].Subject, "Unfinished")
			}
			expect.Equal(w, "a second time", w.land(command, s).Changed, false)

			w.again(s, "echo newer > file; git commit -qam Two")
			expect.Equal(w, "listed after more work", w.land(command, s).files(), "file")
			expect.Equal(w, "the checkout then", w.sh("ls; cat file"), "file\none\nnewer")
			if command == "merge" {
				expect.Equal(w, "commits then", w.subjects("HEAD"), commits+", Two")
				expect.Contains(w, w.berth("prune").want(0).stdout, s.Session+" (merged)")
			}
		})
	}
}

func TestWorkThatNeedsItsBaseConflictsWithoutIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	first := w.exec("echo one > new")
	fork := w.exec("echo two > new", "--fork", first.Session)
	expect.Contains(w, w.berth("merge", fork.Session).want(5).stderr, "\n  new\n", "git cherry-pick "+first.Head[:12]+"..")
	w.land("merge", first)
	w.land("merge", fork)
	expect.Equal(w, "the file", w.read("new"), "two\n")
}

func TestAnAmendedBaseDoesNotComeBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.commit("Mine", "mine", "text\n", "mistake", "text\n")
	s := w.exec("echo new > file")
	w.sh("git rm -q mistake; git commit -q --amend -m Mended")
	expect.Equal(w, "listed", w.land("merge", s).files(), "file")
	expect.Lacks(w, w.git("log", "--name-only"), "mistake")
}

func TestCommitsOfTheUpstreamComeAlongByName(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"merge", "merge --squash"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			origin := newWorld(t, "file", "old\n")
			origin.git("clone", "--quiet", ".", "../clone")
			origin.commit("Theirs", "theirs", "text\n")
			w := origin.in("../clone")
			s := w.exec("echo new > file", "--set", "worktree_sync=true")
			printed := w.berth(append(strings.Fields(command), s.Session)...).want(0).stdout
			expect.Contains(w, printed, "theirs | +1 -0 (upstream)", "upstream have come along", " Theirs\n", "2 files changed")
			expect.Equal(w, "the parent", w.git("rev-parse", "HEAD~"), origin.git("rev-parse", "HEAD"))
		})
	}
}

func TestUncommittedChangesLandNamedAndFlagged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.write("secrets.env", "AWS_ACCESS_KEY_ID=AKIA"+"Q7ZP4MXW2RTB6KND\n", "Makefile", "all:\n", "notes", "text\n")
	s := w.exec("echo new > file", "--dirty")
	expect.Equal(w, "the session's own", s.changes(), "modified file")
	expect.Contains(w, w.berth("show", "last").want(0).stdout, "a merge also commits", "A notes", "review secrets.env: adds a secret", "review Makefile")
	applied := w.land("apply", s)
	expect.Equal(w, "what apply lists", applied.files(), "file")
	expect.Equal(w, "what apply flags", len(applied.Flags)+len(applied.BeganWith), 0)
	w.git("checkout", "file")
	merged := w.land("merge", s)
	expect.Equal(w, "what merge lists", merged.files(), "Makefile (uncommitted), file, notes (uncommitted), secrets.env (uncommitted)")
	expect.Equal(w, "what merge flags", merged.Flags[0].Path+" "+merged.Flags[1].Path, "secrets.env Makefile")
}

func TestUncommittedChangesThatDoNotLandStayOutOfTheHistory(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, between, more, listed, status string }{
		"applied":            {"apply", "git add mine; git commit -qm Mine", "", "", " M a\n?? private"},
		"applied, then more": {"apply", "git add mine; git commit -qm Mine", "echo 2 > two", "two", " M a\n?? private"},
		"amended":            {"merge --squash", "git rm -q --cached private; git commit -q --amend -m Mine", "echo 2 > two", "two", "?? private"},
		"deleted":            {"", "rm private", "", "mine", " M a"},
		"restored":           {"", "git checkout -q a", "", "mine", "?? private"},
		"stashed":            {"", "git stash -qu", "", "mine", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "old\n")
			w.write("private", "text\n", "a", "dirty\n")
			s := w.exec("echo 1 > mine", "--dirty")
			if c.first != "" {
				w.land(c.first, s)
			}
			w.sh(c.between)
			if c.more != "" {
				w.again(s, c.more)
			}
			expect.Equal(w, "listed", w.land("merge", s).files(), c.listed)
			expect.Lacks(w, w.git("log", "--name-only"), "private", "Keep uncommitted")
			expect.Equal(w, "status", w.git("status", "--porcelain"), c.status)
		})
	}
}

func TestWorkOnAChangeThatWasThrownAwayConflicts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "old\n")
	w.write("private", "text\n")
	w.exec("echo more >> private", "--dirty")
	w.sh("rm private")
	before := w.checkoutState()
	expect.Contains(w, w.berth("merge", "last").want(5).stderr, `no longer has the one to "private"`, "\n  private\n")
	expect.Equal(w, "the checkout", w.checkoutState(), before)
}

func TestTheAccountFollowsARebase(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ start, flag, inSandbox, onHost string }{
		"rebase":               {inSandbox: "git rebase -q main"},
		"merge":                {inSandbox: "git merge -q --no-edit main"},
		"reset":                {inSandbox: "git reset -q --hard main; echo 1 > mine"},
		"by the user":          {onHost: "git rebase -q main $branch; git branch backup; git switch -q main"},
		"dirty, rebase":        {start: "echo 1 > dirty", flag: "--dirty", inSandbox: "git rebase -q main"},
		"dirty, merge":         {start: "echo 1 > dirty", flag: "--dirty", inSandbox: "git merge -q --no-edit main"},
		"from a branch":        {start: "git switch -qc wip; touch wip; git add wip; git commit -qm Wip", inSandbox: "git rebase -q main"},
		"from a branch, onto":  {start: "git switch -qc wip; touch wip; git add wip; git commit -qm Wip", inSandbox: "git rebase -q --onto main wip"},
		"from an amended base": {start: "touch old; git add old; git commit -qm Old; git tag old", inSandbox: "git rebase -q --onto main old"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "old\n")
			w.sh(c.start)
			s := w.exec("echo 1 > mine", strings.Fields(c.flag)...)
			w.sh("git switch -q main; git reset -q --keep $(git rev-list --max-parents=0 HEAD)")
			w.sh("echo all: > Makefile; git add Makefile; git commit -qm Theirs; echo new > file; git commit -qm More file")
			tip := w.git("rev-parse", "main")
			w.sh("branch=" + *s.Branch + "; " + c.onHost)
			w.again(s, "true; "+c.inSandbox)

			var listed []info
			w.berth("ls", "--json").want(0).decode(&listed)
			shown := w.show("last")
			expect.Equal(w, "show and ls", shown.changes()+"; "+listed[0].changes(), "added mine; added mine")
			expect.Equal(w, "from base to head", w.git("diff", "--name-only", shown.Base, shown.Head), "mine")
			expect.Equal(w, "the patch", w.patchedFiles(s), "mine")
			expect.Lacks(w, w.berth("show", "last").stdout, "review")
			w.git("apply", "--check", w.root+"/patch")
			w.land("merge", s)
			want := map[string]string{"": "mine", "--dirty": "dirty\nmine"}[c.flag]
			expect.Equal(w, "what has landed", w.git("diff", "--name-only", tip), want)
			expect.Equal(w, "status", w.git("status", "--porcelain"), "")
		})
	}
}

func TestRebaseOntoAnEarlierBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.git("switch", "--quiet", "--create", "wip")
	w.commit("Unfinished", "wip", "text\n")
	s := w.exec("echo 1 > mine; git add mine; git commit -qm Mine; git rebase -q --onto main wip")
	expect.Equal(w, "changes", s.changes(), "added mine")
	expect.Equal(w, "commits", w.subjects(*s.Branch), "First, Mine")
}

func TestABranchThatTheSessionMergesIsItsWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ line, changes, listed string }{
		"merge commit":     {"git merge -q --no-ff --no-edit feature", "added feature", "feature"},
		"fast-forward":     {"git merge -q feature", "added feature", "feature"},
		"and a commit":     {"git merge -q feature; echo 1 >> feature; git commit -qam More", "added feature", "feature"},
		"but not a rebase": {"touch mine; git add .; git commit -qm Mine; git rebase -q feature", "added mine", "mine"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "old\n")
			w.sh("git switch -qc feature; touch feature; git add .; git commit -qm Feature; git switch -q main")
			s := w.exec(c.line)
			expect.Equal(w, "changes", s.changes(), c.changes)
			expect.Equal(w, "a turn later", w.again(s, "git commit -q --allow-empty -m Later").changes(), c.changes)
			expect.Equal(w, "listed", w.land("merge", s).files(), c.listed)
		})
	}
}

func TestAFastForwardToTheStartingBranchIsNoWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("true")
	w.commit("Theirs", "theirs", "text\n")
	w.sh("git switch -qc feature; touch feature; git add .; git commit -qm Feature; git switch -q main")
	expect.Equal(w, "changes", w.again(s, "git merge -q feature").changes(), "added feature")
}

func TestGoingBackBeforeARebaseRevertsNothingOfTheUsers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo 1 > mine")
	w.commit("Theirs", "theirs", "text\n", "file", "new\n")
	w.again(s, "git rebase -q main")
	for range 2 { // the second takes the first back
		w.berth("undo", "last").want(0)
		expect.Equal(w, "the patch after an undo", w.patchedFiles(s), "mine")
	}
	expect.Equal(w, "the base", w.show("last").Base, w.git("rev-parse", "main"))
	expect.Equal(w, "after a reset", w.again(s, "git reset -q --hard "+s.Head+"; git commit -q --allow-empty -m Back").changes(), "added mine")
	expect.Equal(w, "listed", w.land("merge", s).files(), "mine")
}

func TestASubagentThatRebasesBringsBackItsOwnWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.commit("Theirs", "theirs", "text\n")
	w.serveCast(cast{"parent": calling(delegating("child")), "child": calling(terminal("touch mine; git add .; git commit -qm Mine; git rebase -q main"))})
	expect.Equal(w, "changes", w.berth("run", "--json", "--from", "main~", "parent").want(0).info().changes(), "added mine")
}

func TestAnEditedWorktreeIsUnchecked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	for _, command := range []string{"show", "wait"} {
		s := w.exec("echo new > file", "--verify", "grep -q new file")
		expect.Equal(w, "passed", w.show(s.Session).Verify.Passed, true)
		w.write(*s.Worktree+"/file", "broken\n", *s.Worktree+"/added", "text\n")
		expect.Lacks(w, w.berth("ls", "--json").want(0).stdout, `"passed":true`)
		s = w.berth(command, "--json", s.Session).want(0).info()
		expect.Equal(w, "unchecked", s.Verify == nil, true)
		expect.Equal(w, "changes", s.changes(), "added added, modified file")
	}
}

func TestAMissingBlobIsAnError(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo one > a; echo two > b; echo three > c")
	blob := w.git("rev-parse", s.Head+":b")
	w.sh(fmt.Sprintf("rm .git/objects/%s/%s ~/.berth/sessions/%s/objects/%[1]s/%[2]s", blob[:2], blob[2:], s.Session))
	for _, command := range []string{"show", "diff", "merge", "apply"} {
		stderr := w.berth(command, "last").want(1).stderr
		expect.Contains(w, stderr, blob)
		expect.Lacks(w, stderr, "panic")
	}
}

func TestLastIsTheNewestTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	look := w.exec("ls")
	expect.Equal(w, "where there is no other", w.show("last").Session, look.Session)
	run, _ := w.play(nil)
	for range 17 {
		w.exec("ls")
	}
	expect.Equal(w, "after commands that change nothing", w.show("last").Session, run.Session)
	expect.Equal(w, "with -c", w.berth("exec", "--json", "-c", "true").want(0).info().Session, run.Session)
	edit := w.exec("echo new > file")
	w.berth("undo", "last").want(0)
	expect.Equal(w, "after one that has changed files", w.show("last").Session, edit.Session)
}
