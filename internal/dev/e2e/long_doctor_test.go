package e2e

import (
	"net/http"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestDoctorShowsTheTimeoutsAndTheTrigger(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serveWindow(64_000, inTurn(scripted.Say("ready")))
	found := w.doctor(0)
	expect.Contains(t, found["timeouts"], "first token: 900 s (the default for a local endpoint)")
	expect.Contains(t, found["compression"], "ok: the trigger is 54400 tokens")
	expect.Contains(t, found["summariser"], "ok: scripted at http://127.0.0.1", "it answers")

	w.settings("providers:\n  custom:\n    request_timeout_seconds: 45\nagent:\n  gateway_timeout: 600\n")
	w.env = append(w.env, "HERMES_API_TIMEOUT=33", "HERMES_API_CALL_STALE_TIMEOUT=22")
	found = w.doctor(0, "--set", "model.context_length=200000", "--set", "agent.max_seconds=90")
	expect.Contains(t, found["timeouts"], "45 s (providers.custom.request_timeout_seconds, from ", "config.yaml:3", "22 s (", "HERMES_API_CALL_STALE_TIMEOUT")
	expect.Contains(t, found["compression"], "the trigger is 150000 tokens")
	expect.Contains(t, found["limits"], "gateway_timeout 600 s", "config.yaml:5")
	expect.Contains(t, found["budget"], "tokens none", "time 90 s")
}

func TestDoctorWarnsOfASummariserOrAFallbackThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(inTurn(scripted.Say("ready")))
	w.serveSummariser(0, scripted.Steps(scripted.Reply{Status: http.StatusNotFound}))
	expect.Contains(t, w.doctor(0)["summariser"], "warn: ", "does not answer", "404")
	w.serveSummariser(0, scripted.Steps(scripted.Reply{Stall: true}))
	expect.Contains(t, w.doctor(0, "--set", "compression.context_timeout_seconds=1")["summariser"], "warn: ", "does not answer", "compression.context_timeout_seconds")

	locked := scripted.New(inTurn(scripted.Say("ready")))
	locked.Key = "right"
	w.settings(`auxiliary: {compression: {api_key: "${UNSET_KEY}"}}
fallback_providers:
  - {provider: custom, model: scripted, base_url: %q, api_key: right}
  - {provider: custom, model: locked, base_url: %[1]q, api_key: wrong}
  - {provider: nowhere, model: unknown}
`, w.listen(locked))
	found := w.doctor(0)
	expect.Contains(t, found["summariser"], "warn: ", "UNSET_KEY")
	expect.Contains(t, found["fallback"], "ok: scripted", "warn: locked", "401", "unknown cannot be used")
}
