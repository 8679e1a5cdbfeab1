package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

type leftOut struct{ Path, Reason, Copy, Session string }

// leftOutOf returns what show lists as left out, and the paths of that as "a, b".
func (w *world) leftOutOf(s info) ([]leftOut, string) {
	w.Helper()
	var shown struct {
		LeftOut []leftOut `json:"left_out"`
	}
	w.berth("show", "--json", s.Session).want(0).decode(&shown)
	var paths []string
	for _, item := range shown.LeftOut {
		paths = append(paths, item.Path)
	}
	return shown.LeftOut, strings.Join(paths, ", ")
}

// wantLeftOut fails unless a session has left out exactly these paths, and prune keeps it for that.
func (w *world) wantLeftOut(s info, want string) []leftOut {
	w.Helper()
	pruned := w.berth("prune").want(0)
	expect.Lacks(w, pruned.stdout, s.Session)
	expect.Contains(w, pruned.stderr, s.Session+" is kept, since it has work that is on no branch")
	items, paths := w.leftOutOf(s)
	if paths != want {
		w.Fatalf("left out: %q, want %q", paths, want)
	}
	return items
}

func writing(path, content string) scripted.Reply {
	return scripted.Use("write_file", args{"path": path, "content": content})
}

const modelHears = "will not reach the user's branch"

func TestAnIgnoredFileThatAToolWritesIsLeftOutAloud(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{".gitignore", "lib/\nbuild/\n", "src/main.py", "\n"}, func(w *world) {
		model := w.serve(scripted.Steps(thenDone([]scripted.Reply{
			writing("src/lib/util.py", "def util(): ...\n"),
			terminal("mkdir build; echo cache > build/cache; ln -s build out"),
			writing("out/report.md", "first\n"),
			scripted.Use("patch", args{"path": "build/report.md", "old_string": "first", "new_string": "second"}),
			writing("build/scratch", "text\n"), terminal("rm build/scratch out"),
			writing("/tmp/outside", "text\n"), writing("src/main.py", "\n"),
		})...))
		run := w.berth("run", "the task").want(0)
		for i, result := range toolResults(model) {
			expect.Equal(w, "the model hears with "+result, strings.Contains(result, modelHears), i == 0 || i == 2 || i == 4)
		}
		s := w.show("last")
		for _, printed := range []string{run.stderr, w.berth("wait", "last").want(0).stderr, w.berth("show", "last").want(0).stdout} {
			expect.Contains(w, printed, "left out src/lib/util.py: git ignores it")
		}
		expect.Contains(w, w.berth("log", "last").want(0).stdout, `"src/lib/util.py" is left out`)
		items := w.wantLeftOut(s, "build/report.md, src/lib/util.py")
		expect.Equal(w, "the copies", w.read(items[0].Copy)+w.read(items[1].Copy), "second\ndef util(): ...\n")

		expect.Equal(w, "once it is added", w.again(s, "git add --force src/lib").changes(), "added src/lib/util.py")
		expect.Contains(w, w.berth("merge", "last").want(0).stdout, "left out build/report.md")
		w.wantLeftOut(s, "build/report.md")
		expect.Contains(w, w.berth("discard", "last").want(0).stdout, "gone for good build/report.md")
		expect.Equal(w, "the copy is left", w.exists(items[0].Copy), false)
	})
}

func TestAWrittenFileThatIsIgnoredLaterIsLeftOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s, results := w.play([]scripted.Reply{writing("now.md", "text\n"), writing("later.md", "text\n"), terminal("echo now.md > .gitignore")})
	expect.Contains(w, results[2], `"now.md" `+modelHears)
	expect.Equal(w, "a committed file stays", w.again(s, "echo later.md >> .gitignore").changes(), "added .gitignore, added later.md")
	w.berth("merge", "last").want(0)
	w.wantLeftOut(s, "now.md")
}

func TestAWrittenFileIsFollowedWhereItMoves(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{".gitignore", "build/\n"}, func(w *world) {
		s, results := w.play([]scripted.Reply{
			writing("build/draft.md", "one\n"), terminal("echo more >> build/draft.md"), terminal("mv build/draft.md build/one.md"),
			writing("draft.md", "two\n"), terminal("mv draft.md two.md"), terminal("mv two.md build/"),
			writing("scratch", "old\n"), terminal("rm scratch; echo out > build/output"),
			writing("three.md", "three\n"),
		})
		expect.Contains(w, results[2], `"build/one.md" `+modelHears)
		expect.Contains(w, results[5], `"build/two.md" `+modelHears)
		w.again(s, "mv three.md build/")
		items := w.wantLeftOut(s, "build/one.md, build/three.md, build/two.md")
		expect.Equal(w, "the copies", w.read(items[0].Copy)+w.read(items[1].Copy)+w.read(items[2].Copy), "one\nmore\nthree\ntwo\n")
	})
}

func TestLeftOutWorkOutlivesItsSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", "build/\n", "file", "old\n")
	s, _ := w.play([]scripted.Reply{writing("build/report.md", "text\n"), terminal("echo new > file; git stash -q")})
	removeAll(t, w.berthHome+"/sessions/"+s.Session+"/sandbox")
	expect.Equal(w, "the new sandbox", w.again(s, "ls; git stash list").Output, "file\n")
	items := w.wantLeftOut(s, "build/report.md, stash@{0}")
	expect.Equal(w, "the file", w.read(items[0].Copy), "text\n")
	w.git("fetch", "--quiet", items[1].Copy)
	w.git("stash", "apply", "--quiet", "FETCH_HEAD")
	expect.Equal(w, "the stash", w.read("file"), "new\n")
}

func TestEditsInASubmoduleAreLeftOutAloud(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "old\n", ".gitignore", "*.o\n"}, func(w *world) {
		w.addSubmodule()
		s, results := w.play([]scripted.Reply{terminal("echo more >> lib/deep/deep.txt; rm lib/lib.txt; touch lib/built.o"), writing("lib/new", "text\n")})
		expect.Contains(w, results[0], `"lib/deep/deep.txt" `+modelHears, "submodule")
		expect.Contains(w, results[1], `"lib/new" `+modelHears)
		items := w.wantLeftOut(s, "lib/deep/deep.txt, lib/lib.txt, lib/new")
		expect.Equal(w, "the copy", w.read(items[0].Copy), "in deep\nmore\n")

		w.again(s, "echo 'in deep' > lib/deep/deep.txt; echo 'in lib' > lib/lib.txt; rm lib/new")
		expect.Contains(w, w.berth("prune").want(0).stdout, s.Session+" (empty)")
	})
}

func TestSideBranchesAndStashesAreLeftOutAloud(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "old\n"}, func(w *world) {
		w.sh("git switch -qc feature; git commit -q --allow-empty -m Feature; git switch -q main")
		s, results := w.play(terminals(
			"git switch -qc side; echo side > file; git commit -qam Side",
			"git switch -q -",
			"git branch same; git branch copy feature; for n in 1 2; do echo $n > file; git stash -q; done",
		))
		expect.Lacks(w, results[0], modelHears)
		expect.Contains(w, results[1], `"side" `+modelHears)
		expect.Contains(w, results[2], `"stash@{1}" `+modelHears)
		items := w.wantLeftOut(s, "side, stash@{0}, stash@{1}")
		w.git("fetch", "--quiet", items[0].Copy, "HEAD:fetched")
		expect.Equal(w, "the fetched branch", w.git("show", "fetched:file"), "side")

		w.again(s, "git stash clear; git commit -q --allow-empty -m Between; git cherry-pick side >/dev/null")
		_, paths := w.leftOutOf(s)
		expect.Equal(w, "once the result has the change", paths, "")
	})
}

func TestCommitsThatTheAgentWalksAwayFromAreLeftOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo new > file; git commit -qam Work; git switch -q main")
	expect.Equal(w, "changes", s.changes(), "")
	w.again(s, "true")
	w.wantLeftOut(s, *s.Branch)
	expect.Contains(w, w.berth("diff", s.Session).want(0).stderr, "left out of this diff")

	s = w.exec("git switch -q --detach; echo new > file; git commit -qam Detached; git rev-parse HEAD; git switch -q -")
	w.wantLeftOut(s, "commit "+s.Output[:12])
}

func TestCommitsThatOnlyATagOrAWorktreeHoldsAreLeftOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.sh("git commit -q --allow-empty -m Tagged; git tag -a -m Mine mine; git reset -q HEAD~")
	s := w.exec(`git tag here; for flag in --no-sign -mNote; do echo $flag > file; git commit -qam Work; git tag $flag keep$flag; git reset -q --hard HEAD~; done`)
	items := w.wantLeftOut(s, "tag keep--no-sign, tag keep-mNote")
	w.git("fetch", "--quiet", items[1].Copy)
	expect.Equal(w, "the fetched commit", w.git("show", "FETCH_HEAD:file"), "-mNote")

	s = w.exec(`other=$(mktemp -d); git worktree add -q --detach "$other"; cd "$other"; echo new > file; git commit -qam Work; git rev-parse HEAD`)
	w.wantLeftOut(s, "commit "+s.Output[:12])
}

func TestASubagentsLeftOutWorkIsKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", "build/\n")
	model := w.serveCast(cast{
		"the":  calling(delegating("only", "also")),
		"only": calling(writing("build/only.md", "text\n")),
		"also": calling(writing("build/also.md", "text\n"), writing("merged", "text\n")),
	})
	run := w.berth("run", "the task").want(0)
	told := toldIn(lastOf(model, "the"))[0]
	expect.Contains(w, told, `"left_out":["build/only.md: git ignores it"]`, `"left_out":["build/also.md`)
	expect.Lacks(w, told, "changed no files")
	expect.Contains(w, run.stderr, "left out build/only.md, of ")
	s := w.show("last")
	expect.Equal(w, "changes", s.changes(), "added merged")
	w.berth("merge", "last").want(0)
	expect.Contains(w, w.berth("prune").want(0).stdout, "nothing to remove")
	items, _ := w.leftOutOf(s)
	expect.Equal(w, "the copies", w.read(items[0].Copy)+w.read(items[1].Copy), "text\ntext\n")
	expect.Contains(w, w.berth("discard", "last").want(0).stdout, "gone for good build/only.md", "gone for good build/also.md")
}

func TestAStepsLeftOutWorkIsKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.write("../pipeline.yaml", "steps:\n  - {id: one, run: echo new > file; git stash -q; touch added}\n")
	s := w.berth("pipeline", "--json", "../pipeline.yaml").want(0).info()
	w.berth("merge", "last").want(0)
	expect.Equal(w, "the copy", w.exists(w.wantLeftOut(s, "stash@{0}")[0].Copy), true)
}

func TestAFileOverTheLimitIsNamedEverywhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	model := w.serve(doing("truncate -s 2G huge"))
	s := w.berth("run", "--bg", "--json", "the task").want(0).info()
	const notice = `"huge" is left out of the session's work: larger than 1024 MiB`
	expect.Contains(w, w.berth("wait", "last").want(0).stderr, notice, "left out huge")
	expect.Contains(w, w.berth("show", "last").want(0).stdout, notice, "left out huge")
	expect.Contains(w, w.berth("log", "last").want(0).stdout, notice)
	expect.Contains(w, w.berth("log", "--json", "last").want(0).stdout, `{"type":"notice"`)
	expect.Contains(w, toolResults(model)[0], `"huge" `+modelHears)
	w.wantLeftOut(s, "huge")
	w.again(s, "rm huge")
	expect.Contains(w, w.berth("prune").want(0).stdout, s.Session+" (empty)")
}

func TestOnlyNoticesAboutSingleFilesAreCapped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	s := w.exec("echo one > file")
	w.git("switch", "--quiet", *s.Branch)
	stderr := w.berth("exec", "-c", "for n in $(seq 25); do truncate -s 2G huge-$n; done; echo two > file").want(0).stderr
	expect.Contains(w, stderr, "was not moved", "more notices about single files")
	expect.Equal(w, "notices about files", strings.Count(stderr, "is left out of"), 20)
	items, _ := w.leftOutOf(s)
	expect.Equal(w, "files left out", len(items), 25)
}

func TestBuildOutputIsNoWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", "build/\n")
	s, _ := w.play(terminals("mkdir build; echo text > build/out"))
	expect.Contains(w, w.berth("prune").want(0).stdout, s.Session+" (empty)")
}

func TestPruneKeepsTheUsersOwnFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", "*.local\nnotes/\n", "dir/file", "old\n")
	s := w.exec("echo new > dir/file")
	w.in(*s.Worktree).write("dir/my.local", "mine\n", "notes/a/b", "mine\n", "notes/c", "mine\n")
	w.berth("merge", "last").want(0)
	pruned := w.berth("prune").want(0)
	expect.Contains(w, pruned.stderr, s.Session+` is kept, since its worktree has files of your own: "dir/my.local", "notes/";`)
	expect.Contains(w, w.berth("discard", "last").want(0).stdout, "gone for good dir/my.local", "gone for good notes/")
}

func TestWhatTheSetupWritesIsNoWork(t *testing.T) {
	t.Parallel()
	const setup = "echo generated | tee lock changed > tracked"
	w := newWorld(t, "tracked", "old\n", "file", "old\n")
	s := w.exec("cat lock", "--setup", setup)
	expect.Equal(w, "without work", s.Output+s.changes(), "generated\n")
	expect.Equal(w, "a branch", s.Branch != nil, false)

	s = w.again(s, "echo more >> changed; echo new > file; git add -A; git commit -qm All")
	expect.Equal(w, "with work", s.changes(), "added changed, modified file")
	expect.Equal(w, "in the agent's commit", w.git("log", "--format=", "--name-only", "main.."+*s.Branch), "changed\nfile")

	s = w.exec("cat later file", "-r", s.Session, "--setup", "echo text | tee later > file")
	expect.Equal(w, "after a later setup", s.Output+s.changes(), "text\ntext\nadded changed, modified file")
	expect.Equal(w, "listed", w.land("merge", s).files(), "changed, file")
	expect.Equal(w, "merged", w.read("file")+w.read("tracked"), "new\nold\n")
	expect.Contains(w, w.berth("prune").want(0).stdout, s.Session+" (merged)")
}

func TestWhatAKilledSetupHasWrittenIsNoWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	run := w.spawn("exec", "--setup", "touch half; sleep 300", "true")
	w.untilInSandbox("half")
	run.kill()
	expect.Equal(w, "changes", w.exec("echo new > file", "-c", "--setup", "true").changes(), "modified file")
}

// A command that looks at every session, run for each, would make prune take time in the square of their number.
func TestPruneLooksAtAllSessionsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	for _, name := range []string{"a", "b", "c", "d"} {
		w.git("merge", "--quiet", "--no-edit", *w.exec("touch " + name).Branch)
	}
	w.env = append(w.env, "GIT_TRACE="+w.root+"/trace")
	expect.Equal(w, "sessions removed", strings.Count(w.berth("prune").want(0).stdout, "(merged)"), 4)
	for _, command := range []string{"worktree list", "for-each-ref", "rev-list", "cat-file"} {
		expect.Equal(w, "calls of git "+command, strings.Count(w.read("../trace"), "built-in: git "+command), 1)
	}
}

func TestAChangeToTheChecksScriptIsFlagged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "ci/check.sh", "grep -q new file\n", "file", "old\n")
	w.serve(doing("echo exit 0 > ci/check.sh; echo other > file"))
	stderr := w.berth("run", "--verify", "sh ci/check.sh && test -s file", "the task").want(0).stderr
	expect.Contains(w, stderr, "review ci/check.sh: is run by the session's check")
	expect.Lacks(w, stderr, "review file")
	expect.Contains(w, w.berth("merge", "last").want(0).stdout, "review ci/check.sh")
}
