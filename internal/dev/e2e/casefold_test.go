package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// The composed and the decomposed form of one name.
const composed, decomposed = "caf\u00e9", "cafe\u0301"

const twinNotice = "are one name on a disk that ignores case"

// onMac runs a parallel subtest for each backend, with the repository and the home on disks that ignore case.
// So the sandbox's disk ignores case on local, and heeds it on the others.
func onMac(t *testing.T, backends string, files []string, test func(w *world)) {
	for backend := range strings.FieldsSeq(backends) {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			w := newFoldingWorld(t, foldedBoth, files...)
			w.on(backend)
			test(w)
		})
	}
}

// mayLendFolder lets a local sandbox work in the user's own folder, which as root it cannot on FUSE.
func (w *world) mayLendFolder() {
	if w.engine == nil {
		w.asOrdinaryUser()
	}
}

// namesIn returns the files of a folder as the disk spells them.
func (w *world) namesIn(dir string) string {
	w.Helper()
	return w.in(dir).sh(`find . -name .git -prune -o ! -type d -print | cut -c3- | LC_ALL=C sort | paste -sd' '`)
}

func TestTwinsAreNoChange(t *testing.T) {
	t.Parallel()
	onMac(t, "local ssh", []string{"file", "old\n"}, func(w *world) {
		w.commitUnwritten("xt_MARK.h", "upper\n", "xt_mark.h", "lower\n", composed, "1\n", decomposed, "2\n",
			"Docs/a", "3\n", "Docs/same", "4\n", "docs/b", "5\n", "docs/same", "6\n", "BUILD", "7\n", "build/x", "8\n")
		run := w.berth("exec", "--json", "git status --porcelain").want(0)
		expect.Contains(w, run.stderr, twinNotice, "4 such clashes")
		expect.Equal(w, "status in the sandbox", run.info().Output, "")
		expect.Equal(w, "changes", run.info().changes(), "")

		s := w.again(run.info(), "echo new > file; echo more >> docs/b; git commit -qam Work")
		const work = "modified docs/b, modified file"
		expect.Equal(w, "changes", s.changes(), work)
		expect.Equal(w, "commits", w.subjects("HEAD.."+*s.Branch), "Work")
		expect.Lacks(w, w.berth("diff", "last").want(0).stdout, "xt_", "BUILD", "same", "caf")
		expect.Equal(w, "at the next turn", w.again(s, "echo more >> xt_mark.h").changes(), work+", modified xt_mark.h")
		w.berth("undo", "last").want(0)
		expect.Equal(w, "after undo", w.again(s, "true").changes(), work)
		expect.Equal(w, "checkpoints", w.checkpointReasons(s), "start work work undo")

		w.write(*s.Worktree+"/xt_mark.h", "by hand\n")
		expect.Equal(w, "after an edit by hand", w.again(s, "true").changes(), work+", modified xt_mark.h")
	})
}

func TestTwinsAreNoChangeOnDocker(t *testing.T) {
	t.Parallel()
	for name, where := range map[string]folding{"both": foldedBoth, "home": foldedHome} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newFoldingWorld(t, where, "file", "old\n")
			w.on("busybox")
			w.commitUnwritten("xt_MARK.h", "upper\n", "xt_mark.h", "lower\n")
			run := w.berth("exec", "--json", "true").want(0)
			expect.Contains(w, run.stderr, twinNotice)
			s := w.again(run.info(), "echo new > file")
			expect.Equal(w, "at the next turn", w.again(s, "cat xt_MARK.h xt_mark.h").Output, "upper\nlower\n")
			expect.Equal(w, "changes", w.show(s.Session).changes(), "modified file")
		})
	}
}

func TestGitInTheSandboxRenamesByCase(t *testing.T) {
	t.Parallel()
	onMac(t, "local ssh", []string{"a", "1\n"}, func(w *world) {
		s := w.exec("git mv a A; git commit -qm Rename")
		expect.Equal(w, "commits", w.subjects("HEAD.."+*s.Branch), "Rename")
		expect.Equal(w, "the worktree", w.namesIn(*s.Worktree), "A")
		expect.Equal(w, "at the next turn", w.again(s, "git status --porcelain; ls").Output, "A\n")
		w.sh("git mv a A")
		expect.Equal(w, "the branch", w.git("rev-parse", *s.Branch+"^{tree}"), w.git("write-tree"))
	})
}

func TestTwinsThatASandboxChangesReachTheBranch(t *testing.T) {
	t.Parallel()
	onMac(t, "ssh", []string{"readme", "lower\n"}, func(w *world) {
		run := w.berth("exec", "--json", "echo upper > README").want(0)
		expect.Contains(w, run.stderr, twinNotice)
		s := w.again(run.info(), "echo more >> readme")
		expect.Equal(w, "with both", w.again(s, "cat README readme").Output, "upper\nlower\nmore\n")
		w.again(s, "rm readme")
		expect.Equal(w, "the worktree", w.namesIn(*s.Worktree)+w.read(*s.Worktree+"/README"), "READMEupper\n")
		expect.Equal(w, "changes", w.again(s, "true").changes(), "added README, deleted readme")
		w.berth("undo", "last", "--to", "0").want(0)
		expect.Equal(w, "after undo", w.again(s, "ls; cat readme").Output, "readme\nlower\n")
	})
}

func TestGitInTheSandboxResolvesTwins(t *testing.T) {
	t.Parallel()
	onMac(t, "local", []string{"file", ""}, func(w *world) {
		w.commitUnwritten("A", "upper\n", "a", "lower\n")
		s := w.exec("git rm -q --cached --sparse A; git commit -qm 'Drop A'")
		expect.Equal(w, "changes", s.changes(), "deleted A")
		expect.Equal(w, "at the next turn", w.again(s, "cat a").Output, "lower\n")
	})
}

func TestRenamesThatOnlyChangeCase(t *testing.T) {
	t.Parallel()
	files := []string{".gitignore", "*.o\n", "a", "1\n", "button.tsx", "2\n", "src/x", "3\n", "src/deep/y", "4\n"}
	const rename = "mv a t; mv t A; mv button.tsx t; mv t Button.tsx; echo more >> Button.tsx; mv src t; mv t Src"
	const before, after = ".gitignore a button.tsx src/deep/y src/kept.o src/x", ".gitignore A Button.tsx Src/deep/y Src/kept.o Src/x"
	const changes = "added A, added Button.tsx, added Src/deep/y, added Src/x, deleted a, deleted button.tsx, deleted src/deep/y, deleted src/x"
	t.Run("worktree", func(t *testing.T) {
		t.Parallel()
		onMac(t, "local busybox", files, func(w *world) {
			s := w.exec("echo more >> src/x")
			w.write(*s.Worktree+"/src/kept.o", "")
			expect.Equal(w, "changes", w.again(s, rename).changes(), changes)
			expect.Equal(w, "the worktree", w.namesIn(*s.Worktree), after)
			expect.Equal(w, "at the next turn", w.again(s, "cat Button.tsx").Output, "2\nmore\n")
			w.berth("undo", "last").want(0)
			expect.Equal(w, "the worktree after undo", w.namesIn(*s.Worktree), before)
			expect.Equal(w, "the sandbox after undo", w.again(s, "ls").Output, "a\nbutton.tsx\nsrc\n")
			expect.Equal(w, "checkpoints", w.checkpointReasons(s), "start work work undo")
		})
	})
	t.Run("in place", func(t *testing.T) {
		t.Parallel()
		onMac(t, "local busybox", files, func(w *world) {
			w.write("src/kept.o", "")
			w.mayLendFolder()
			s := w.exec(rename, withoutWorktree)
			expect.Equal(w, "changes", s.changes(), changes)
			expect.Equal(w, "the folder", w.namesIn("."), after)
			w.berth("undo", "last").want(0)
			expect.Equal(w, "after undo", w.namesIn(".")+w.git("status", "--porcelain"), before)
			expect.Equal(w, "checkpoints", w.checkpointReasons(s), "start work undo")
		})
	})
	t.Run("subagent", func(t *testing.T) {
		t.Parallel()
		onMac(t, "local", files, func(w *world) {
			model := w.serveCast(cast{"the": calling(terminal("touch src/kept.o"), delegating("child"), terminal("LC_ALL=C ls")), "child": doing(rename)})
			expect.Equal(w, "changes", w.berth("run", "--json", "the task").want(0).info().changes(), changes)
			expect.Contains(w, toldIn(lastOf(model, "the"))[2], "A\nButton.tsx\nSrc")
		})
	})
}

func TestAFileThatIsWrittenInAnotherSpellingKeepsItsName(t *testing.T) {
	t.Parallel()
	onMac(t, "local", []string{"src/readme", "1\n", composed, "2\n"}, func(w *world) {
		s, _ := w.play(terminals("echo more >> SRC/README", "echo new > SRC/new", "rm "+composed+"; echo 3 > "+decomposed))
		expect.Equal(w, "changes", s.changes(), "modified "+composed+", added src/new, modified src/readme")
		for i, want := range []string{"src/readme", "src/new", `"caf\303\251"`} {
			checkpoint := w.show(s.Session).Checkpoints[i+1].Commit
			expect.Equal(w, "a checkpoint", w.gitOnCheckpoints("diff", "--name-only", checkpoint+"~", checkpoint), want)
		}
	})
}

func TestIgnoreRulesMatchCaseAsInTheCheckout(t *testing.T) {
	t.Parallel()
	const build = "mkdir Build; touch Build/o x.LOG new; "
	for name, where := range map[string]folding{"both": foldedBoth, "repository": foldedRepo, "home": foldedHome} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newFoldingWorld(t, where, ".gitignore", "build/\n*.log\n")
			s := w.exec(build + "git add --all; git commit -qm All")
			w.sh(build + "git add --all")
			expect.Equal(w, "the branch", w.git("rev-parse", *s.Branch+"^{tree}"), w.git("write-tree"))
			expect.Equal(w, "Build/o is ignored", !strings.Contains(s.changes(), "Build/o"), where&foldedRepo != 0)
		})
	}
}

func TestNewNamesAreComposedWhereGitIsToldTo(t *testing.T) {
	t.Parallel()
	onMac(t, "local ssh", []string{"file", ""}, func(w *world) {
		const line = "echo 1 > " + decomposed + "; git add .; git commit -qm One; echo 2 > " + decomposed + "s"
		expect.Equal(w, "by default", w.exec(line).changes(), "added "+decomposed+", added "+decomposed+"s")
		w.git("config", "core.precomposeUnicode", "true")
		s := w.exec(line)
		expect.Equal(w, "the agent's commit", w.git("cat-file", "blob", *s.Branch+"~:"+composed), "1")
		expect.Equal(w, "changes", w.again(s, "true").changes(), "added "+composed+", added "+composed+"s")
	})
}

func TestTwinsAreNoUncommittedChange(t *testing.T) {
	t.Parallel()
	onMac(t, "local busybox", []string{"file", "old\n"}, func(w *world) {
		w.commitUnwritten("xt_MARK.h", "upper\n", "xt_mark.h", "lower\n", "BUILD", "1\n", "build/x", "2\n")
		w.write("file", "mine\n")
		expect.Equal(w, "what --dirty begins with", w.git("diff", "--name-only", "HEAD", w.exec("true", "--dirty").Base), "file")
		w.write("xt_mark.h", "mine\n")
		expect.Equal(w, "with a twin edited", w.git("diff", "--name-only", "HEAD", w.exec("true", "--dirty").Base), "file\nxt_mark.h")

		w.mayLendFolder()
		run := w.berth("exec", "--json", withoutWorktree, "echo more >> file").want(0)
		expect.Contains(w, run.stderr, twinNotice)
		expect.Equal(w, "changes in place", run.info().changes(), "modified file")
		expect.Equal(w, "the user's edit", w.read("xt_mark.h"), "mine\n")
	})
}
