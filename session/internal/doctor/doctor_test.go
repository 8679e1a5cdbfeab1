package doctor_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/session/internal/doctor"
	"github.com/berth/berth/session/internal/sessiontest"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

// examine returns the findings by name, each as "STATUS: DETAIL".
func examine(t *testing.T, prepare func(*sessiontest.World), set ...string) map[string]string {
	testenv.NeedBubblewrap(t)
	_, chosen := sessiontest.Serve(t, scripted.Steps(scripted.Say("ready")))
	w := sessiontest.New(t, slices.Concat(chosen, []string{"terminal.network=none"}, set)...)
	prepare(w)
	d := doctor.Doctor{Settings: w.Settings, Book: w.Book, Opener: w.Opener, Planner: w.Planner, Servers: w.Servers}
	found := map[string]string{}
	for _, check := range d.Run(t.Context()) {
		found[check.Name] += check.Status + ": " + check.Detail + "\n"
	}
	left, err := filepath.Glob(w.Book.Home.Path("*[rh]-*")) // doctor-* and .berth-canary-*
	expect.NoError(t, err)
	expect.Equal(t, "files left in the home", fmt.Sprint(left), "[]")
	return found
}

func TestASoundSetUpPasses(t *testing.T) {
	t.Parallel()
	found := examine(t, func(*sessiontest.World) {})
	expect.Lacks(t, fmt.Sprint(found), "fail: ", sessiontest.Secret)
	expect.Contains(t, found["provider"], "ok: ", "it answers")
	expect.Contains(t, found["summariser"], "ok: ", "it answers")
	expect.Contains(t, found["backend"], "ok: ", "its change came back")
	expect.Contains(t, found["isolation"], "ok: confined")
	expect.Contains(t, found["network"], "ok: none")
}

func TestEachFaultIsNamed(t *testing.T) {
	t.Parallel()
	spoil := func(w *sessiontest.World) {
		sessiontest.Write(t, w.Opener.Dir, ".berth.yaml", "setup: [")
		sessiontest.Write(t, w.Settings.Home, "skills/broken/SKILL.md", "---\nname: [\n---\n")
	}
	found := examine(t, spoil, "model.default=misspelt", "mcp_servers.dead.command=false", "terminal.confine=off", "terminal.network=open")
	expect.Contains(t, found["model"], "warn: misspelt")
	expect.Contains(t, found["repository"], "fail: ", ".berth.yaml")
	expect.Contains(t, found["skills"], "warn: ", "broken")
	expect.Contains(t, found["mcp-dead"], "warn: ")
	expect.Contains(t, found["isolation"], "warn: not confined", "can write in")
}
