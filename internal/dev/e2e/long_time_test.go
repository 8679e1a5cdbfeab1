package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// limitsOnTime has the reason that each of these settings gives for a stop.
var limitsOnTime = map[string]string{"agent.max_seconds": "budget max_seconds", "agent.gateway_timeout": "timeout gateway_timeout"}

// withWork returns a world whose session has the work that wantStop looks for,
// so that none has to be done against the clock.
func withWork(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, "a", "1\n")
	w.exec("echo kept > kept")
	return w
}

func TestALimitOnTimeEndsEveryKindOfWait(t *testing.T) {
	t.Parallel()
	const hang = "sleep 600"
	for setting, reason := range limitsOnTime {
		for name, c := range map[string]struct {
			reply scripted.Reply
			setup string
		}{
			"a command":             {terminal(hang), "true"},
			"the model":             {scripted.Reply{Stall: true}, "true"},
			"a retry":               {scripted.Reply{Status: http.StatusTooManyRequests, RetryAfter: "590"}, "true"},
			"setup before a call":   {terminal("true"), hang},
			"setup after an answer": {scripted.Say(lastWord), hang},
		} {
			t.Run(setting+" "+name, func(t *testing.T) {
				t.Parallel()
				w := withWork(t)
				model := w.serve(inTurn(c.reply))
				w.configure(setting+"=2", "terminal.timeout=0")
				run := w.berth("run", "--json", "-c", "--setup", c.setup, "the task")
				if session := w.wantStop(run, reason); session.Answer != lastWord { // a busy machine may be too slow for it
					expect.Contains(t, session.Answer, "The model gave no summary")
				}
				w.wantNoRefusals(model)

				w.serve(inTurn(terminal("cat kept"), scripted.Say("done")))
				w.berth("run", "-c", "--setup", "true", "--set", setting+"=0").want(0)
			})
		}
	}
}

func TestAModelThatHangsForGoodGetsBerthsOwnSummary(t *testing.T) {
	t.Parallel()
	for setting, reason := range limitsOnTime {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.play([]scripted.Reply{keep, plan})
			w.serve(scripted.Steps(scripted.Reply{Stall: true}))
			session := w.wantStop(w.berth("run", "--json", "-c", "--set", setting+"=2"), reason)
			expect.Contains(t, session.Answer, "Stopped.", "2 seconds", "Mend the printer", "kept")
		})
	}
}

func TestTimeThatIsUsedUpStaysUsedUp(t *testing.T) {
	t.Parallel()
	w := withWork(t)
	w.configure("agent.max_seconds=1")
	w.serve(inTurn(terminal("sleep 600")))
	w.wantStop(w.berth("run", "--json", "-c", "the task"), "budget max_seconds")
	model := w.serve(inTurn(scripted.Say("done")))
	expect.Contains(t, w.wantStop(w.berth("run", "--json", "-c"), "budget max_seconds").Answer, "kept")
	expect.Equal(t, "requests", len(model.Requests()), 0)
}

func TestSlowWorkThatShowsLifeIsNotIdle(t *testing.T) {
	t.Parallel()
	// Each takes longer than the limit in all, with pauses of a hundredth of it.
	const limit, ticks = 5, 130
	ticking := fmt.Sprintf("for n in $(seq %d); do echo $n; sleep 0.05; done", ticks)
	for name, c := range map[string]struct {
		replies []scripted.Reply
		setup   string
	}{
		"a command that prints": {terminals(ticking), "true"},
		"a setup that prints":   {terminals("true"), ticking},
		"a background job that prints": {[]scripted.Reply{
			scripted.Use("terminal", args{"command": ticking, "background": true}), scripted.Use("process", args{"action": "wait", "session_id": "proc_1"}),
		}, "true"},
		"a model that reasons": {[]scripted.Reply{{Reasoning: strings.Repeat("twelve bytes", ticks), Text: "done", Drip: 50 * time.Millisecond}}, "true"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.serve(inTurn(thenDone(c.replies)...))
			w.configure(fmt.Sprint("agent.gateway_timeout=", limit))
			expect.Equal(t, "answer", w.berth("run", "--setup", c.setup, "the task").want(0).stdout, "done\n")
		})
	}
}

func TestAnAttendedSessionIsNeverIdle(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(inTurn(thenDone(terminals("sleep 2"))...))
	_, _, finish := w.onTerminal("run", "--set", "agent.gateway_timeout=1", "the task")
	expect.Contains(t, finish(0), "completed")
}
