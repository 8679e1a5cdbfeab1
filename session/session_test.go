package session

import (
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// A program that embeds Berth runs many sessions, so none may leave anything running.
func TestALibraryUserGetsTheWorkAndNoLeaks(t *testing.T) {
	defer goleak.VerifyNone(t)
	repo := t.TempDir()
	t.Setenv("BERTH_HOME", t.TempDir())
	t.Setenv("HERMES_HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	if output, err := exec.Command("git", "init", repo).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	server := httptest.NewServer(scripted.New(scripted.Steps(
		scripted.Use("terminal", map[string]any{"command": "echo hello > greeting; sleep 600 &"}), scripted.Say("done"))))
	defer server.Close()
	settings := []string{"model.provider=custom", "model.default=m", "model.base_url=" + server.URL + "/v1"}
	if testenv.Bubblewrap() != nil {
		settings = append(settings, "terminal.confine=off")
	}

	var last agent.Event
	client, err := Open(Options{Dir: repo, Set: settings, Observe: func(r agent.Record) { last = r.Event }})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	info, err := client.Run(t.Context(), "greet", Start{})
	if _, finished := last.(agent.SessionFinished); err != nil || info.Answer != "done" || !finished {
		t.Fatalf("%+v, %v; the last event is %#v", info, err, last)
	}
	if _, err := client.Push(t.Context(), info.Session, PushOptions{Version: "another"}); !errors.Is(err, ErrChanged) {
		t.Errorf("a push of another version: %v", err)
	}
	_, err = client.Merge(t.Context(), info.Session, false)
	greeting, readErr := os.ReadFile(filepath.Join(repo, "greeting"))
	if err := errors.Join(err, readErr); err != nil || string(greeting) != "hello\n" {
		t.Errorf("the checkout has %q, %v", greeting, err)
	}
	if _, err := client.Show(t.Context(), "nobody"); !errors.As(err, new(*UsageError)) {
		t.Errorf("an unknown id gave %v", err)
	}
}
