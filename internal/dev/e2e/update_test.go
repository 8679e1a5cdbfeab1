package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestAnUpdateWithoutAConflictNeedsNoModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s := w.passing("touch leader-a")
	w.commit("Theirs", "theirs", "")
	w.write("loose", "")
	before := w.checkoutState()
	updated := w.berth("update", "--json", "last").want(0).info()
	expect.Equal(w, "the session", updated.Base+", "+updated.changes()+", "+updated.checked(), w.git("rev-parse", "main")+", added leader-a, true 1")
	expect.Equal(w, "the checkout", w.checkoutState(), before)
	expect.Contains(w, w.berth("update", "last").want(0).stdout, "tip already")
	expect.Equal(w, "the base after an undo", w.berth("undo", "--json", "last").want(0).info().Base, s.Base)

	w.commit("Break", "leader-b", "")
	run := w.berth("update", "--json", "last").want(4)
	expect.Equal(w, "the check", run.info().checked(), "false 1")
	expect.Contains(w, run.stderr, "no model can mend it")
	w.sh("git rm -q leader-b; git commit -qm Mend")
	expect.Equal(w, "the stop reason", *w.berth("update", "--json", "last").want(0).info().StopReason, "completed")
}

func TestTheModelResolvesAnUpdatesConflict(t *testing.T) {
	t.Parallel()
	// The setup cannot read markers, and the list has a line that looks like one.
	files := []string{"list", "Title\n=======\n0\n", ".berth.yaml", "setup: '! grep -q \"^<<<\" list'\n"}
	onEachBackend(t, files, func(w *world) {
		s := w.passing("touch first; git add .; git commit -qm First; echo mine >> list; git commit -qam 'Add mine'")
		w.commit("Theirs", "list", "Title\n=======\n0\ntheirs\n")
		before := w.checkoutState()
		expect.Contains(w, w.berth("update", "last").want(5).stderr, "conflict with yours in list")

		model := w.serve(scripted.Steps(
			terminal("git commit -qam Markers; sed -i '/^[<>|]/d' list"), scripted.Say("Half done."),
			terminal(`printf 'Title\n=======\n0\ntheirs\nmine\n' > list`), scripted.Say("Done.")))
		w.berth("update", "--set", "verify.max_attempts=1", "last").want(5)
		expect.Equal(w, "the head after a failure", w.show("last").Head, s.Head)

		run := w.berth("update", "last").want(0)
		expect.Contains(w, run.stdout, "resolved list", "passed its check")
		expect.Contains(w, userText(lastRequest(model)), "Merge conflict in list", "still have conflict markers")
		expect.Equal(w, "the file", w.onBranch(s, "list"), "Title\n=======\n0\ntheirs\nmine")
		expect.Equal(w, "the commits", w.subjects("main..berth/"+s.Session), "First, Add mine")
		expect.Equal(w, "the resolvers", w.show("last").fates(), "discarded verify_failed, merged completed")
		expect.Equal(w, "the checkout", w.checkoutState(), before)
		w.wantNoMarkers()
		w.wantOnly(s.Session)
		expect.Equal(w, "the sandbox", w.again(s, "tail -2 list | xargs; git status --porcelain").Output, "theirs mine\n")
		w.berth("merge", "last").want(0)
		w.berth("prune").want(0)
		w.wantOnly()
	})
}

func TestMarkersAreFoundInAnyShape(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitattributes", "list text eol=crlf conflict-marker-size=10\n", "list", "<<<<<<< an example\r\n0\r\n")
	s := w.exec(`printf 'mine\r\n' >> list`)
	w.commit("Theirs", "list", "<<<<<<< an example\r\n0\r\ntheirs\r\n")
	model := w.serve(scripted.Steps(
		terminal("mv list moved"), scripted.Say("Hidden."),
		terminal(`grep -v '^[<>|]\{10\}' moved > list; rm moved`), scripted.Say("Half done."),
		terminal("sed -i '/^==========/d' list"), scripted.Say("Done.")))
	w.berth("update", "last").want(0)
	expect.Contains(w, userText(lastRequest(model)), "gave them: moved.", "gave them: list.")
	expect.Equal(w, "the file", w.onBranch(s, "list"), "<<<<<<< an example\n0\ntheirs\nmine")
}

func TestConflictsWithoutMarkersAreExplained(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a line that stays\n", 20)
	w := newWorld(t, "picture", "\x000", "gone", "0\n", "old", long)
	s := w.exec(`printf '\0mine' > picture; echo mine > gone; mv old mine; echo file > spot`)
	w.sh(`printf '\0theirs' > picture; git rm -q gone; git mv old theirs; mkdir spot; touch spot/x; git add .; git commit -qm Theirs`)
	commit := regexp.MustCompile(`THEIRS is .*: commit (\w+)`)
	model := w.serve(func(request scripted.Request) scripted.Reply {
		theirs := commit.FindStringSubmatch(request.Messages[0].Text)[1]
		return scripted.Steps(terminal("git checkout "+theirs+" -- picture; rm mine"), scripted.Say("done"),
			terminal("mv spot~* spot/file"), scripted.Say("done"))(request)
	})
	run := w.berth("update", "--json", "last").want(0)
	expect.Contains(w, userText(lastRequest(model)), "Cannot merge binary files: picture", "gone deleted in OURS and modified in THEIRS",
		"rename/rename", "the name that git gave them: spot~", "may have lost one side's change")
	expect.Contains(w, run.stderr, "kept only one side of gone")
	expect.Equal(w, "changes", run.info().changes(), "added gone, modified picture, added spot/file")
	expect.Equal(w, "the picture", w.onBranch(s, "picture"), "\x00mine")
}

func TestAResolutionThatDropsTheWorkIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s := w.passing("echo mine > list")
	w.commit("Theirs", "list", "theirs\n")
	w.serve(doing("git checkout HEAD -- list"))
	expect.Contains(w, w.berth("update", "last").want(5).stderr, "kept none of the work")
	expect.Equal(w, "the outcome", outcomes(w.berth("merge", "--json", "--ready", "--update").want(5).queue()), "conflict")
	w.berth("prune").want(0)
	expect.Equal(w, "the status", w.show(s.Session).Status, "conflict")
	expect.Equal(w, "the work", w.onBranch(s, "list"), "mine")
}

func TestWorkIsNotMendedByTakingItAllBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s := w.passing("echo mine > leader-a")
	w.commit("Theirs", "leader-b", "")
	w.serve(doing("rm leader-a"))
	results := w.berth("merge", "--json", "--ready", "--update").want(4).queue()
	expect.Equal(w, "the outcome", outcomes(results), "failed")
	expect.Contains(w, results[0].Reason, "took back all of the work")
	expect.Equal(w, "the status", w.show(s.Session).Status, "unchecked")
	expect.Equal(w, "the work", w.onBranch(s, "leader-a"), "mine")
}

func TestAnUpdateNamesEachFileThatHasLostASide(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "both", "0\n", "gone", "0\n", "list", "0\n")
	w.exec("echo mine | tee both gone list")
	w.sh("git rm -q gone; echo theirs | tee both list; git commit -qam Theirs")
	w.serve(doing("echo mine and theirs > both; rm gone; echo mine > list"))
	expect.Contains(w, w.berth("update", "last").want(0).stderr, "kept only one side of gone, list;")
	flags := func() string { return w.berth("show", "--json", "last").want(0).reviewFlags() }
	expect.Contains(w, flags(), "gone: had a conflict", "list: had a conflict")

	w.berth("undo", "last").want(0)
	expect.Equal(w, "the flags after an undo", flags(), "")
	w.serve(doing("echo mine and theirs | tee both gone list"))
	w.berth("update", "last").want(0)
	expect.Equal(w, "the flags after a better resolution", flags(), "")
}

func TestAQueueLeavesOutAResolutionThatHasLostASide(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s := w.passing("echo mine > list")
	w.commit("Theirs", "list", "theirs\n")
	w.serve(doing("echo mine > list"))
	results := w.berth("merge", "--json", "--ready", "--update").want(4).queue()
	expect.Contains(w, results[0].Reason, "review flag")
	expect.Equal(w, "the user's file", w.git("show", "HEAD:list"), "theirs")
	w.berth("merge", s.Session).want(0)
}

func TestAnUpdateDoesNotCountThePassOfAMerge(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.berth("exec", "--verify", "test -f needed", "touch mine").want(4)
	w.commit("Needed", "needed", "")
	w.berth("merge", "last").want(0)
	w.git("reset", "--quiet", "--hard", "HEAD~2")
	expect.Equal(w, "the check", w.berth("update", "--json", "last").want(4).info().checked(), "false 1")
}

func TestAnUpdateKeepsUncommittedChangesApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.write("loose", "1\n")
	w.exec("cp loose copy", "--dirty")
	expect.Contains(w, w.berth("update", "last").want(2).stderr, "commit or stash them")
	w.commit("Loose")
	expect.Equal(w, "changes", w.berth("update", "--json", "last").want(0).info().changes(), "added copy")
}

func TestAPipelineResolvesItsConflictsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	model := w.serve(queueModel)
	file := w.pipelineFile(`steps: [{id: each, for_each: [x, y], run: "echo {{item}} >> list"}, {id: other, run: "echo z >> list"}]`)
	s := w.berth("pipeline", "--json", file).want(0).info()
	expect.Equal(w, "the joined work", w.onBranch(s, "list"), "0\nx\ny\nz")
	w.wantNoMarkers()
	w.wantOnly(s.Session)
	requests := len(model.Requests())
	expect.Equal(w, "the head after a resume", w.berth("pipeline", "--json", "-c").want(0).info().Head, s.Head)
	expect.Equal(w, "requests", len(model.Requests()), requests)
}

func TestAForkIsUpdatedWithTheWorkThatItBeganWith(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ user, files, others string }{
		"committed":    {"git add -A; git commit -qm Mine", "first list loose second", "2"},
		"stashed":      {"git stash -qu", "first list second", "1"},
		"first merged": {"git stash -qu; touch first; git add first; git commit -qm First", "first list second", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, origin := withOrigin(t, "list", "0\n")
			w.write("loose", "1\n")
			first := w.exec("touch first", "--dirty")
			fork := w.exec("touch second", "--fork", first.Session, "--verify", "test -e first")
			expect.Contains(w, w.berth("update", fork.Session).want(2).stderr, "commit or stash them")
			w.sh(c.user)
			updated := w.berth("update", "--json", fork.Session).want(0).info()
			expect.Equal(w, "its work", updated.changes()+", "+updated.Status, "added second, ready")
			expect.Equal(w, "a second update", w.berth("update", "--json", fork.Session).want(0).info().Head, updated.Head)
			expect.Equal(w, "other commits", fmt.Sprint(len(w.publish("push", fork.Session).Others)), c.others)
			expect.Equal(w, "the pushed files", origin.sh("git log --all --format= --name-only | sort | xargs"), c.files)
			expect.Equal(w, "after an undo", w.berth("undo", "--json", fork.Session).want(0).info().Base, fork.Base)
		})
	}
}

func TestAForkIsNotUpdatedIfTheWorkBelowItConflicts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	first := w.exec("echo first >> list")
	fork := w.exec("touch second", "--fork", first.Session)
	w.commit("Other", "other", "")
	w.berth("update", fork.Session).want(0)
	w.commit("Theirs", "list", "0\ntheirs\n")
	expect.Contains(w, w.berth("update", fork.Session).want(2).stderr, `forked from, in "list"`, "berth merge "+fork.Session)
	w.berth("merge", fork.Session).want(0)
	expect.Equal(w, "the checkout", w.sh("ls | xargs; xargs < list"), "list other second\n0 theirs")
}
