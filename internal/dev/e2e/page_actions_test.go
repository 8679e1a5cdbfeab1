package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestThePageSendsAReviewAndShowsWhatHasChangedSince(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list.go", "package list\n\nconst Old = 1\n")
	model := w.serve(scripted.Steps(
		terminal(`sed -i s/Old/New/ list.go; printf 'one\nhttps://example.invalid/two\nthree\n' > notes`), scripted.Say("Renamed it."),
		terminal("sed -i s/three/four/ notes"), scripted.Say("Mended the notes."),
	))
	s := w.berth("run", "--json", "rename it").want(0).info()
	v := w.visit()
	v.click("#open-" + s.Session)
	v.click("#tab-files")

	v.click("[data-side=old]")
	v.keys("Keep the old name")
	v.reload()
	v.sees(".editing textarea", "Keep the old name")
	v.click(".editing .primary")
	v.sees(".commented", "list.go, line 3 of the old version")
	v.click(".commented summary")
	v.fill(".commented textarea", " too")
	v.click(".commented .primary")
	v.sees(".commented p", "Keep the old name too")

	const notes = ".file:nth-of-type(2) "
	v.click(notes + "[aria-label='Comment on line 1']")
	v.keys("A mistake")
	v.click(".editing .primary")
	v.click(notes + ".commented [formaction]")
	v.await("document.querySelectorAll('.commented').length === 1")
	v.click(notes + "[aria-label='Comment on line 2']")
	v.keys("Count on")
	v.clickWith(notes+"[aria-label='Comment on line 3']", true)
	v.click(".editing .primary")
	v.sees("#do-review", "2")

	v.click("#do-review")
	v.keys("Nearly there")
	v.reload()
	v.sees("#review textarea", "Nearly there")
	v.confirm("review", "done")
	v.sees(".entry.model", "Mended the notes.")
	sent := model.Requests()[2].Messages[4].Text
	expect.Contains(t, sent, "Nearly there", "## list.go, line 3 of the old version\n> const Old = 1\n\nKeep the old name too", "## notes, lines 2-3\n", "> three\n\nCount on")
	expect.Lacks(t, sent, "A mistake", "https://")
	expect.Equal(t, "the summary's draft", v.text("#review textarea"), "")
	expect.Equal(t, "the button", v.text("#do-review"), "Review")

	v.click("#since")
	v.sees(".toolbar", "Since your review: 1 file")
	expect.Equal(t, "the changed lines", v.text(".code.removed, .code.added"), "three\nfour")
}

func TestThePageStartsSteersAndStopsATask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.settings("approvals: {ask: ['touch *']}")
	model := w.serve(scripted.Steps(terminal("touch yes"), terminal("touch no"), terminal("echo 1 > started; sleep 600")))
	v := w.visit()
	v.sees("main", "No sessions yet")
	v.keys("n")
	v.keys("-make files")
	v.reload()
	v.keys("n")
	v.submit("#new-task .primary", "done")
	expect.Equal(t, "the task's draft", v.text("#new-task textarea"), "")

	v.sees("#group-approve", "-make files")
	v.sees(".request", "touch yes")
	expect.Contains(t, v.submit(".request [value=once]", "done"), "approved for")
	v.sees(".request", "touch no")
	v.click("#group-approve a.name")
	v.click("#do-tell")
	v.keys("be brief")
	v.submit("#tell .primary", "done")
	v.sees(".request", "touch no")
	v.fill(".request [name=message]", "one is enough")
	expect.Contains(t, v.submit(".request [value=deny]", "done"), "denied for")
	v.sees(".entry.call", "sleep 600")
	expect.Contains(t, toolResults(model)[1], "one is enough")
	expect.Equal(t, "what the model was told", lastSaid(model), "be brief")

	w.untilInAnySandbox("started")
	expect.Contains(t, v.submit("#do-stop", "done"), "was interrupted")
	expect.Equal(t, "the work", w.show("last").changes(), "added started, added yes")
	v.click("#tab-overview")
	v.sees("#omissions", "denied: touch no")
}

func TestThePageMergesTheVersionThatItHasShown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s := w.exec("echo seen > a")
	v := w.visit()
	v.open("s/" + s.Session + "/files")
	w.write(*s.Worktree+"/a", "unseen\n")
	v.await("!outdated.hidden")
	expect.Equal(t, "the diff", v.text(".code"), "seen")
	expect.Contains(t, v.confirm("merge", "failed"), "the work has changed since you saw it")
	expect.Equal(t, "the work has landed", w.exists("a"), false)

	w.git("switch", "--quiet", "--create", "other")
	v.sees("#merge", "other")
	v.click("#do-merge")
	w.git("switch", "--quiet", "main")
	v.submit("#merge .primary", "failed")
	expect.Equal(t, "the work has landed", w.exists("a"), false)

	v.click("#do-merge")
	v.fill("#merge [name=message]", "Add a")
	expect.Contains(t, v.submit("#merge .primary", "done"), "merged "+s.Session)
	expect.Equal(t, "the checkout", w.sh("cat a; git log -1 --format=%s"), "unseen\nAdd a")
}

func TestThePageMergesAQueueAndUpdatesWhatIsLeftOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	first, second, third := w.passing("echo one >> list"), w.passing("echo two >> list"), w.passing("touch three")
	elsewhere := w.in(w.path("../elsewhere"))
	w.sh("git clone -q . " + elsewhere.path("."))
	fourth := elsewhere.passing("touch four")
	w.serve(doing(`printf '0\none\ntwo\n' > list`))
	v := w.visit()
	expect.Lacks(t, v.text("#chosen"), fourth.Session)
	v.click(".switch a:last-child")
	v.sees("#chosen", fourth.Session)
	v.click("#group-merge [data-selects-all]")
	v.click("#merge-chosen")
	v.sees("main", "4 sessions will be merged")
	report := v.submit("main .primary", "failed")
	expect.Contains(t, report, "merged "+first.Session, "left out "+second.Session, "merged "+third.Session, "merged 3 of 4 sessions")
	expect.Equal(t, "the other repository has its work", elsewhere.exists("four"), true)

	v.click(".job .links a")
	v.sees("#heading", "It conflicts with your branch in list")
	expect.Contains(t, v.submit("#do-update", "done"), "resolved list")
	v.sees("#merge", "ready")
	v.confirm("merge", "done")
	expect.Equal(t, "the list", w.read("list"), "0\none\ntwo\n")
}

func TestThePageShowsAQueuesProgressAndEndsWithBerth(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.exec("touch one")
	slow := w.exec("touch two", "--verify", "test ! -e one || sleep 600")
	v := w.visit()
	v.keys("jxjxm")
	v.click("form.narrow .primary")
	v.sees(".job.running", "1 of 2", "checking: test")
	v.click(".job.running button")
	v.sees(".job.failed", "interrupted")

	v.open("queue?id=" + slow.Session)
	v.click("form.narrow .primary")
	v.sees(".job.running", "checking: test")
	expect.NoError(t, v.ui.cmd.Process.Signal(os.Interrupt))
	v.ui.wait().want(0)
	v.sees("#offline", "Berth does not answer")
	expect.Equal(t, "the files", w.git("ls-files"), "list\none")
}

func TestThePageUndoesAndDiscards(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s, _ := w.play(terminals("echo first > a; echo printed", "echo second > b"))
	v := w.visit()
	v.open("s/" + s.Session + "/conversation")
	v.sees(".entry.call .code", "first", "second")
	v.click(".entry.call summary")
	v.sees(".entry.call details[open] pre", "printed")
	v.submit(".undo [value='1']", "done")
	expect.Equal(t, "the work", w.show(s.Session).changes(), "added a")

	v.click("#do-discard")
	v.keys("\r") // on Cancel
	v.await("!discard.open")
	expect.Equal(t, "the state", w.show(s.Session).State, "finished")
	expect.Contains(t, v.confirm("discard", "done"), "discarded "+s.Session, "gets the work back")
	v.open("s/" + s.Session + "/files")
	v.sees("main", "No files to show")
}

func checkPullRequestFromThePage(t *testing.T, g aGitea) {
	w := g.newProject(t, "page", "a", "one\n")
	s := w.exec("echo two >> a")
	v := w.visit()
	v.open("s/" + s.Session)
	v.click("#do-pr")
	v.click("#pr [name=as-draft]")
	expect.Contains(t, v.submit("#pr .primary", "done"), "opened draft pull request #1")
	expect.Equal(t, "the link", v.eval("document.querySelector('.job .links a').href"), g.Root+"/ann/page/pulls/1")
	var pull struct{ Title string }
	g.call(w, "ann", http.MethodGet, "/repos/ann/page/pulls/1", nil, &pull)
	expect.Equal(t, "it is a draft", strings.HasPrefix(pull.Title, "WIP:"), true)
}
