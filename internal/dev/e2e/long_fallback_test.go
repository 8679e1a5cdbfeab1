package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

var (
	overloaded = scripted.Reply{Status: http.StatusServiceUnavailable, Text: "overloaded", RetryAfter: "0"}
	unpaid     = scripted.Reply{Status: http.StatusPaymentRequired, Text: "no credit"}
)

// provider is a model that is declared in the settings, and takes its own key alone.
type provider struct {
	*scripted.Server
	name, mode string
}

func newProvider(name, mode string, script scripted.Script) provider {
	p := provider{scripted.New(script), name, mode}
	p.Key = "key-of-" + name
	return p
}

// chain sets up a main model and its fallbacks. Each model is called "model-of-" and its provider's name.
func (w *world) chain(main provider, fallbacks ...provider) {
	text := fmt.Sprintf("model: {provider: %s, default: model-of-%[1]s}\nproviders:\n", main.name)
	for _, p := range append([]provider{main}, fallbacks...) {
		text += fmt.Sprintf("  %s: {base_url: %q, api_key: %s, api_mode: %s}\n", p.name, w.listen(p), p.Key, p.mode)
	}
	text += "fallback_providers:\n"
	for _, p := range fallbacks {
		text += fmt.Sprintf("  - {provider: %s, model: model-of-%[1]s}\n", p.name)
	}
	w.settings("%s", text)
}

func thinking(thought string, reply scripted.Reply) scripted.Reply {
	reply.Reasoning = thought
	return reply
}

func TestAFallbackTakesOverInMidConversation(t *testing.T) {
	t.Parallel()
	for _, from := range apiModes {
		for _, to := range apiModes {
			t.Run(from+" to "+to, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, "a", "1\n")
				broken := scripted.Reply{Text: "half an answer", Cut: true, RetryAfter: "0"}
				main := newProvider("first", from, inTurn(thinking("the first's thought", together(terminals("echo one >> ran", "echo two >> ran")...)), broken))
				spare := newProvider("second", to, inTurn(thinking("the second's thought", terminal("echo three >> ran")), terminal("cat ran"), scripted.Say("done")))
				w.chain(main, spare)
				run := w.berth("run", "--set", "agent.reasoning_effort=high", "--set", "agent.api_max_retries=2", "the task").want(0)

				w.wantNoRefusals(main.Server, spare.Server)
				expect.Equal(t, "answer", run.stdout, "done\n")
				expect.Equal(t, "requests to the main model", len(main.Requests()), 4)
				expect.Equal(t, "what ran", toolResults(spare.Server)[3], "one\ntwo\nthree\n[exit code 0]")
				last := lastRequest(spare.Server)
				expect.Equal(t, "model", last.Model, "model-of-second")
				expect.Lacks(t, fmt.Sprint(last.Header, last.Messages, string(last.Body)), main.Key, "the first's thought", "half an answer")
				expect.Lacks(t, fmt.Sprint(lastRequest(main.Server).Header), spare.Key)
				expect.Contains(t, run.stderr, "attempt 2 failed", "fallback: ", "going on with model-of-second (second)")
				switches := w.events("model_fallback")
				if len(switches) != 1 || switches[0].From != "model-of-first" || switches[0].To != "model-of-second" || switches[0].Error == "" {
					t.Errorf("the switches were %+v", switches)
				}
			})
		}
	}
}

func TestOnlyAFailureThatMayPassGetsASecondAttempt(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		for status, attempts := range map[int]int{401: 1, 402: 1, 403: 1, 404: 1, 429: 4, 500: 4} {
			main := w.serve(scripted.Steps(scripted.Reply{Status: status, RetryAfter: "0"}))
			spare := scripted.New(scripted.Steps(scripted.Say("done")))
			w.settings("fallback_model: {provider: custom, model: spare, base_url: %q}", w.listen(spare))
			run := w.berth("run", "--set", "model.api_key=key-of-the-model", "the task").want(0)
			expect.Equal(w, fmt.Sprint("attempts after ", status), len(main.Requests()), attempts)
			expect.Contains(w, run.stderr, "HTTP "+strconv.Itoa(status))
			expect.Lacks(w, fmt.Sprint(lastRequest(spare).Header), "key-of-the-model")
		}
	})
}

func TestAFallbackWithASmallerWindowGetsARequestThatFits(t *testing.T) {
	t.Parallel()
	for _, mode := range apiModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			main := w.serveWindow(200_000, inTurn(append(printings(1, 25, 2000), unpaid)...))
			spare := scripted.New(inTurn(thenDone(printings(26, 28, 2000))...))
			spare.Window = 16_000
			w.settings("fallback_model: {provider: custom, model: %s, base_url: %q, api_mode: %s}", scripted.Model, w.listen(spare), mode)
			w.berth("run", "the task").want(0)
			w.wantNoRefusals(main, spare)
			e := w.events("compression")[0]
			if e.Window != 16_000 || e.Before < 50_000 || e.Outcome != "summarised" {
				t.Errorf("the compression was %+v", e)
			}
		})
	}
}

func TestWhenAllModelsFailEachCauseIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	main := newProvider("first", apiModes[0], inTurn(keep, overloaded, scripted.Say("done")))
	w.chain(main, newProvider("second", apiModes[1], inTurn(unpaid)),
		newProvider("third", apiModes[2], inTurn(scripted.Reply{Status: http.StatusUnauthorized, Text: "key-of-third is wrong"})))
	run := w.berth("run", "--json", "--set", "agent.api_max_retries=0", "the task").want(1)
	session := run.info()
	expect.Equal(t, "stop reason", *session.StopReason, "provider_error")
	expect.Equal(t, "the work", w.onBranch(session, "kept"), "kept")
	_, failure, _ := strings.Cut(run.stderr, "berth: ")
	expect.Contains(t, failure, "overloaded", "no credit", "HTTP 401", "hint: ", "berth run -r "+session.Session)
	expect.Lacks(t, run.stdout+run.stderr+w.read(w.berthHome+"/logs/agent.log"), "key-of-")
	expect.Equal(t, "the answer after a resume", w.berth("run", "-c").want(0).stdout, "done\n")
}

func TestAFallbackThatCannotBeUsedIsSkipped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(inTurn(unpaid))
	keyless, spare := scripted.New(inTurn(unpaid)), scripted.New(inTurn(scripted.Say("done")))
	w.settings(`fallback_providers:
  - {provider: nowhere, model: unknown}
  - {provider: custom, model: keyless, base_url: %q, api_key: "${UNSET_KEY}"}
  - {provider: custom, model: spare, base_url: %q}
`, w.listen(keyless), w.listen(spare))
	run := w.berth("run", "the task").want(0)
	expect.Contains(t, run.stderr, "unknown cannot be used", "keyless cannot be used", "going on with spare")
	expect.Equal(t, "requests without the key", len(keyless.Requests()), 0)
}

func TestAStallEndsUnderEachTimeout(t *testing.T) {
	t.Parallel()
	const first, further = "no first token within 1s", "no further token for 1s"
	for _, c := range []struct{ setting, variable, cause string }{
		{"{request_timeout_seconds: 1}", "HERMES_API_TIMEOUT=900", first},
		{"{request_timeout_seconds: 900, models: {scripted: {timeout_seconds: 1}}}", "", first},
		{"{}", "HERMES_API_TIMEOUT=1", first},
		{"{stale_timeout_seconds: 1}", "HERMES_API_CALL_STALE_TIMEOUT=900", further},
		{"{stale_timeout_seconds: 900, models: {scripted: {stale_timeout_seconds: 1}}}", "", further},
		{"{}", "HERMES_API_CALL_STALE_TIMEOUT=1", further},
	} {
		t.Run(c.setting+c.variable, func(t *testing.T) {
			t.Parallel()
			inEachFormat(t, func(w *world) {
				stall := scripted.Reply{Stall: true, RetryAfter: "0"}
				if c.cause == further {
					stall.Text = "a word, and then nothing"
				}
				w.serve(inTurn(stall, scripted.Say("done")))
				w.settings("providers:\n  custom: %s\n", c.setting)
				w.env = slices.Concat(w.env, strings.Fields(c.variable))
				expect.Contains(w, w.berth("run", "--set", "agent.api_max_retries=20", "the task").want(0).stderr, "attempt 1 failed", "stalled: "+c.cause)
			})
		})
	}
}
