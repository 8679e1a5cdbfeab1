package e2e

import (
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestTheUserSeesWhatIsWaitedForAndForHowLong(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		replies    []scripted.Reply
		what, most string
	}{
		"a first token":  {[]scripted.Reply{{Stall: true}}, "waiting for scripted", "700"},
		"more reasoning": {[]scripted.Reply{{Reasoning: "a thought", Stall: true}}, "waiting for more from scripted", "4000"},
		"more text":      {[]scripted.Reply{{Text: "half a line", Stall: true}}, "waiting for more from scripted", "800"},
		"a retry":        {[]scripted.Reply{{Status: http.StatusTooManyRequests, RetryAfter: "500"}}, "waiting to try scripted again", "500"},
		"a summary":      {printings(1, 20, 600), "compressing: waiting for the summariser", "250"},
	} {
		prepare := func(t *testing.T) *world {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.serveWindow(16_000, inTurn(c.replies...))
			w.serveSummariser(0, scripted.Steps(scripted.Reply{Stall: true}))
			w.settings("providers:\n  custom: {request_timeout_seconds: 700, stale_timeout_seconds: 800}\ncompression: {context_timeout_seconds: 250}\n")
			return w
		}
		t.Run(name+" on a terminal", func(t *testing.T) {
			w := prepare(t)
			shown, keyboard, finish := w.onTerminal("run", "the task")
			w.untilShown(shown, c.what+` \d+s of `+c.most+"s")
			w.press(keyboard, ctrlC)
			finish(130)
		})
		t.Run(name+" in a pipe", func(t *testing.T) {
			w := prepare(t)
			run := w.spawn("run", "the task")
			w.untilShown(&run.stderr, `\n\.\.\. `+c.what+", for at most "+c.most+" s\n")
			expect.NoError(t, run.cmd.Process.Signal(os.Interrupt))
			expect.Lacks(t, run.wait().want(130).stderr, "\x1b", "\r")
		})
	}
}

func TestACommandIsNotTakenForASilentModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(inTurn(thenDone(terminals("sleep 6"))...))
	expect.Lacks(t, w.berth("run", "--events", "the task").want(0).stderr, "is answering", "waiting for more")
}

func (w *world) untilShown(shown *transcript, pattern string) {
	w.Helper()
	expression := regexp.MustCompile(pattern)
	w.until(pattern, func() bool { return expression.MatchString(shown.String()) })
}

func TestAWarningDoesNotHideWhyACallFailed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(inTurn(thenDone(terminals("exit 3", "exit 3"))...))
	w.env = append(w.env, "NO_COLOR=1")
	_, _, finish := w.onTerminal("run", "the task")
	shown := finish(0)
	expect.Equal(t, "lines with the exit code", len(regexp.MustCompile(`✗ terminal exit 3  \[exit code 3\]`).FindAllString(shown, -1)), 2)
	expect.Contains(t, shown, "guardrail: The same terminal call has failed 2 times")
}
