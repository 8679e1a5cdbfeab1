package e2e

import (
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// doctor returns "status: detail" by the name of each check.
func (w *world) doctor(code int, flags ...string) map[string]string {
	w.Helper()
	var checks []struct{ Name, Status, Detail string }
	w.berth(append([]string{"doctor", "--json"}, flags...)...).want(code).decode(&checks)
	found := map[string]string{}
	for _, check := range checks {
		found[check.Name] += check.Status + ": " + check.Detail + "\n"
	}
	return found
}

func TestDoctorProvesIsolation(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	model := scripted.New(scripted.Steps(scripted.Say("ready")))
	model.Window = 32_000
	w.serveModel(model)
	w.write(w.home+"/.hermes/config.yaml", "stt:\n  enabled: false\nagent:\n  max_turns: 30\n")
	found := w.doctor(0)
	for name, want := range map[string]string{
		"provider": "ok: custom", "model": "ok: scripted", "window": "ok: 32000 tokens", "backend": "ok: local",
		"limits": "max_turns 30", "worktree": "ok: true", "isolation": "ok: confined", "unused keys": "stt",
		"network": "ok: allowlist",
	} {
		expect.Contains(t, found[name], want)
	}
	expect.Contains(t, w.doctor(0, "--set", "terminal.confine=off")["isolation"], "warn: ", "can read in "+w.home, "can write in "+w.home)
	expect.Contains(t, w.doctor(1, "--set", "terminal.read_paths="+w.home)["isolation"], "fail: ", "can read in "+w.home)

	for _, pattern := range []string{w.home + "/.berth-canary*", w.berthHome + "/.berth-canary*", w.berthHome + "/doctor*"} {
		left, _ := filepath.Glob(pattern)
		expect.Equal(t, "left behind as "+pattern, len(left), 0)
	}
	expect.Equal(t, "sessions", w.berth("ls", "--json").stdout, "[]\n")
}

func TestDoctorFailsOnWhatWouldFailARun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	expect.Contains(t, w.doctor(1)["model"], "fail: ", "berth config set")
	model := scripted.New(scripted.Steps(scripted.Say("ready")))
	model.Key = "right"
	w.serveModel(model)
	expect.Contains(t, w.doctor(1, "--set", "model.api_key=wrong")["provider"], "fail: ", "401")
	expect.Contains(t, w.doctor(1, "--set", "model.api_key=right", "--backend", "modal")["backend"], "fail: ", "modal token new")
	expect.Contains(t, w.doctor(1, "--set", "model.api_key=right", "--backend", "modal", "-m", "typo")["model"], "warn: typo")
	expect.Contains(t, w.doctor(1, "--set", "agent.max_turns=many")["settings"], "fail: ", "agent.max_turns")
}
