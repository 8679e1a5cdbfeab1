package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestAnEarlierJobsPageKeepsANewerDraft(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.serve(func(scripted.Request) scripted.Reply { return scripted.Say("Yes.") })
	s := w.berth("run", "--json", "begin").want(0).info()
	v := w.visit()
	v.open("s/" + s.Session)
	var pages []string
	for range 2 {
		v.keys("t" + "go on")
		v.submit("#tell .primary", "done")
		w.until("the turn's end", func() bool { return w.show(s.Session).State == "finished" })
		pages = append(pages, v.eval("location.href"))
	}
	v.keys("t" + "go on")
	for _, page := range pages {
		expect.NoError(t, v.tab.Open(page))
		expect.Equal(t, "the draft", v.text("#tell textarea"), "go on")
	}
}

func TestThePageKeepsCommentsWhileTheWorkChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "old", "1\n2\n3\n4\n5\n6\n7\n8\n9\n")
	model := w.serve(scripted.Steps(terminal("mv old new; sed -i s/9/nine/ new"), scripted.Say("Moved."), scripted.Say("Mended.")))
	s := w.berth("run", "--json", "move it").want(0).info()
	v := w.visit()
	v.open("s/" + s.Session + "/files")
	comment := func(text string) {
		v.fill("[data-side=old]", text)
		v.click(".editing .primary")
		v.sees(".commented p", text)
	}
	comment("A mistake")
	v.keys("r")
	v.click("#pending button")
	v.await("!document.querySelector('.commented')")

	v.reload()
	v.fill("[data-side=new]", "Half a thought")
	w.write(*s.Worktree+"/new", "0\n1\n2\n3\n4\n5\n6\n7\n8\nnine\n")
	v.click("#outdated a")
	v.sees(".stranded textarea", "Half a thought")
	v.click(".stranded button")

	// Another tab sends the review, twice at once, while this tab edits its comment.
	comment("Keep the digit")
	v.sees("#do-review", "1")
	v.click(".commented summary")
	v.fill(".commented textarea", " too")
	v.eval(`Promise.all(["a", "b"].map(back => (form => fetch(form.action, {method: "POST", body: new URLSearchParams([["back", back], ...new FormData(form)])}))(document.forms["review-form"])))`)
	v.await("!document.querySelector('#do-review .count, .job.running')")
	v.eval("document.querySelector('.commented form').requestSubmit()") // the heading may still move the button
	v.sees(".commented", "that comment has been sent or deleted")
	w.until("the turn's end", func() bool { return len(model.Requests()) > 2 && w.show(s.Session).State == "finished" })
	expect.Equal(t, "the reviews", strings.Count(w.berth("log", "--json", s.Session).want(0).stdout, "## old, line 9"), 1)
}

func TestAJobRunsOnceAndShowsItsEndOnAnotherPage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s := w.exec("touch one", "--verify", "test ! -e two || { touch held; while test -e held; do sleep 0.1; done; false; }")
	w.commit("Add two", "two", "")
	v := w.visit()
	for range 2 {
		v.open("s/" + s.Session)
		v.keys("m")
		v.click("#merge .primary")
		v.await("location.search.includes('job')")
	}
	expect.Equal(t, "the jobs", v.text(".job .pill"), "running")
	v.open("")
	v.sees(".job", "checking: test")
	w.untilInAnySandbox("held")
	expect.NoError(t, os.Remove(w.inWorkspace("held")))
	v.await(fmt.Sprintf("document.querySelector('.job.failed[aria-label=%q]')", "Merge "+s.Session))
}

func TestThePageMergesACrashedSessionFromItsDiff(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	model := w.serve(scripted.Steps(terminal("echo in time > saved"), terminal("true"), scripted.Reply{Stall: true}))
	run := w.spawn("run", "crash")
	w.until("its third request", func() bool { return len(model.Requests()) == 3 })
	v := w.visit()
	v.open("s/" + w.show("last").Session + "/files")
	run.kill()
	v.sees("#merge .pill", "stopped")
	v.confirm("merge", "done")
	expect.Equal(t, "the work", w.read("saved"), "in time\n")
}

func TestTheBoardKeepsSelectedText(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s := w.exec("touch one")
	v := w.visit()
	v.await("document.querySelector('.session')")
	v.eval("getSelection().selectAllChildren(document.querySelector('.session .facts span'))")
	w.commit("Put the session behind", "two", "")
	v.sees("#chosen", w.exec("touch three").Session)
	expect.Equal(t, "the selection", v.eval("getSelection()"), s.Session)
}
