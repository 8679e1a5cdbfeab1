package e2e

import (
	"testing"

	"github.com/berth/berth/internal/scripted"
)

var apiModes = []string{"chat_completions", "anthropic_messages", "codex_responses"}

// inEachFormat runs a test once for each wire format.
func inEachFormat(t *testing.T, test func(*world)) {
	t.Helper()
	for _, mode := range apiModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "greeting.txt", "helo\n")
			w.env = append(w.env, "BERTH_MODEL_API_MODE="+mode)
			test(w)
		})
	}
}

func TestFromTaskToMergedBranch(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		w.serve(scripted.Steps(
			scripted.Use("read_file", args{"path": "greeting.txt"}),
			scripted.Use("patch", args{"path": "greeting.txt", "old_string": "helo", "new_string": "hello"}),
			terminal("grep -x hello greeting.txt"),
			scripted.Say("Mended the spelling."),
		))
		run := w.berth("run", "fix the greeting").want(0)
		session := w.show("last")
		equal(w, "standard output", run.stdout, "Mended the spelling.\n")
		contains(w, run.stderr, "read_file greeting.txt", "terminal grep -x hello", "greeting.txt | +1 -1", "4 turns", "tokens", "berth merge "+session.Session)
		equal(w, "the checkout before the merge", w.read("greeting.txt"), "helo\n")
		contains(w, w.berth("diff", "last").want(0).stdout, "-helo\n+hello\n")

		w.berth("merge", "last").want(0)
		equal(w, "the checkout after the merge", w.read("greeting.txt"), "hello\n")
		equal(w, "status", w.git("status", "--porcelain"), "")
		contains(w, w.git("log", "-1", "--format=%an%n%B"), "Test User\nfix the greeting\n\nMended the spelling.")
		equal(w, "state", w.show("last").State, "merged")
	})
}
