package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// timesTold counts a text in the latest conversation that the model has had.
func timesTold(model *scripted.Server, text string) int {
	return strings.Count(userText(lastRequest(model)), text)
}

func TestARunningSessionIsToldAtItsNextStep(t *testing.T) {
	t.Parallel()
	const key, password = "made-up-0a1b2c3d4e5f6a7b", "made-up-9f8e7d6c5b4a3f2e"
	w := newWorld(t, ".gitignore", ".env\n", ".worktreeinclude", ".env\n")
	w.write(".env", "DB_PASSWORD="+password+"\n")
	w.env = append(w.env, "OPENAI_API_KEY="+key)
	pause := w.gateway()
	model := w.serve(pause.at(1, doing("touch b", "touch c")))
	id := w.inBackground("run", "the task").Session
	pause.await(1)
	expect.Equal(t, "what tell prints", w.berth("tell", "last", "first", "word").want(0).stdout, id+"\n")
	expect.Equal(t, "unheard", len(w.berth("tell", "--json", id, "second word "+key+" "+password).want(0).info().Unheard), 2)
	pause.open()
	expect.Equal(t, "unheard at the end", len(w.berth("wait", "--json", id).want(0).info().Unheard), 0)
	expect.Contains(t, userText(model.Requests()[2]), "first word\n\nsecond word")
	expect.Lacks(t, userText(lastRequest(model))+w.berth("log", "--json", id).want(0).stdout, key, password)

	expect.Contains(t, w.berth("tell", id, "third word").want(0).stderr, "runs in the background")
	w.berth("wait", id).want(0)
	expect.Equal(t, "the messages", fmt.Sprint(timesTold(model, "first word"), timesTold(model, "second word"), timesTold(model, "third word")), "1 1 1")
	w.wantNoRefusals(model)
}

func TestAToldMessageOutlastsACrashAndAStop(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"crash", "stop"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			run, _ := w.pausedRun([]string{"touch b"}, nil)
			w.berth("tell", "last", "early word").want(0)
			if how == "crash" {
				run.kill()
				w.until("the crash", func() bool { return w.show("last").State == "crashed" })
			} else {
				w.berth("stop", "last").want(0)
			}
			expect.Contains(t, w.berth("show", "last").want(0).stdout, "not heard yet: early word")
			model := w.serve(inTurn(scripted.Say("done")))
			w.berth("tell", "last", "late word").want(0)
			w.berth("wait", "last").want(0)
			w.berth("run", "-c", "more").want(0)
			expect.Contains(t, userText(lastRequest(model)), "early word\n\nlate word")
			expect.Equal(t, "the times told", timesTold(model, "early word"), 1)
		})
	}
}

func TestAMessageDuringTheCheckIsWorkedOnAndChecked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serve(inTurn(terminal("touch b"), scripted.Say("done"), terminal("touch c"), scripted.Say("done again")))
	id := w.inBackground("run", "--verify", "test -f c || { touch checking; until test -f proceed; do sleep 0.05; done; }", "the task").Session
	var checking string
	w.until("the check", func() bool {
		checking = w.sh("find " + w.berthHome + " -name checking 2>/dev/null || :")
		return checking != ""
	})
	w.berth("tell", id, "add c").want(0)
	w.write(strings.TrimSuffix(checking, "checking")+"proceed", "")
	s := w.berth("wait", "--json", id).want(0).info()
	expect.Equal(t, "the result", s.Answer+", "+s.Status+", "+s.changes(), "done again, ready, added b, added c")
	expect.Equal(t, "the times told", timesTold(model, "add c"), 1)
	expect.Lacks(t, userText(lastRequest(model)), "may have changed")
}

func TestMessagesAtOnceEachArriveOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serve(inTurn(scripted.Say("done")))
	id := w.inBackground("run", "the task").Session
	var tells []*running
	for i := range 6 {
		tells = append(tells, w.spawn("tell", id, fmt.Sprintf("word-%d.", i)))
	}
	for _, tell := range tells {
		tell.wait().want(0)
	}
	w.berth("wait", id).want(0)
	for i := range tells {
		expect.Equal(t, fmt.Sprint("the times of word ", i), timesTold(model, fmt.Sprintf("word-%d.", i)), 1)
	}
}

func TestATellThatFailsLeavesNoMessage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	id := w.exec("touch b").Session
	w.berth("tell", id, "there is no model").want(2)
	model := w.serve(inTurn(scripted.Say("done")))
	w.berth("tell", id).want(2)
	w.berth("tell", id, " ").want(2)
	w.berth("tell", "nobody", "hello").want(2)
	w.berth("run", "-r", id, "the task").want(0)
	expect.Equal(t, "the times told", timesTold(model, "there is no model"), 0)
	w.berth("discard", id).want(0)
	expect.Contains(t, w.berth("tell", id, "hello").want(2).stderr, "its files are gone")
}

func TestAModelThatGoesOnFromAPipelineCanBeTold(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	pause := w.gateway()
	model := w.serve(pause.at(0, doing("touch c")))
	id := w.berth("pipeline", "--json", w.pipelineFile("steps: [{id: one, run: touch b}]")).want(0).info().Session
	w.berth("tell", id, "first word").want(0)
	w.Cleanup(func() { _ = w.command(program, "stop", id).Run() })
	pause.await(1)
	w.berth("tell", id, "second word").want(0)
	pause.open()
	w.berth("wait", id).want(0)
	expect.Equal(t, "the times told", timesTold(model, "second word"), 1)
}
