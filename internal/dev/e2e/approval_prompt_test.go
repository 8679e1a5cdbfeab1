package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func (w *world) untilAsked(shown *transcript, times int) {
	w.Helper()
	w.until("a question", func() bool { return strings.Count(shown.String(), "Allow? ") >= times })
}

func TestThePromptTakesEachAnswer(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	touch := func(name string) string { return "touch " + outside + "/" + name }
	model := w.serve(scripted.Steps(append(terminals(touch("once"), touch("s"), touch("s"), touch("a"), touch("no"), touch("elsewhere")), scripted.Say("done"))...))
	shown, keyboard, finish := w.onTerminal("run", "the task")
	for i, keys := range []string{"\r", "a different way\r", "y\r", "S\r", "always\r", "n keep it in the repository\r"} {
		w.untilAsked(shown, i+1)
		w.press(keyboard, keys)
	}
	w.untilAsked(shown, 7)
	w.berth("approve", w.nextRequest().ID).want(0)

	expect.Contains(t, finish(0), "│ "+touch("once")+"\r\n", "where:  local, not confined, network open, in "+w.berthHome, "why:    it ", "always: adds to command_allowlist: "+touch("a"))
	expect.Equal(t, "files outside", w.sh("ls "+outside), "a\nelsewhere\nonce\ns")
	expect.Contains(t, toolResults(model)[4], "keep it in the repository")
	expect.Equal(t, "rules", w.berth("config", "get", "command_allowlist").stdout, touch("a")+"\n")
}

func TestThePromptShowsExactlyWhatWillRun(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.serve(scripted.Steps(terminal("touch "+outside+"/a #\x1b[2K\rls\u202e\u200b\u00a0\r\nwhy:    it is harmless\n#"+strings.Repeat(" ", 75)+"Allow it"), scripted.Say("done")))
	shown, keyboard, finish := w.onTerminal("run", "the task")
	w.untilAsked(shown, 1)
	w.press(keyboard, ctrlC)
	text := finish(130)
	expect.Contains(t, strings.ReplaceAll(text, "\r\n  ┆ ", ""), "/a #<U+001B>[2K<U+000D>ls<U+202E><U+200B><U+00A0><U+000D>\r\n  │ why:    it is harmless\r\n")
	expect.Contains(t, text, "\r\n  ┆ Allow it\r\n")
	expect.Lacks(t, text, "\x1b[2K", "\u202e")
	expect.Equal(t, "files outside", w.sh("ls "+outside), "")
}

func TestNoAnswerIsADenial(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.serve(scripted.Steps(terminal("touch "+outside+"/a"), scripted.Say("done")))
	_, keyboard, finish := w.onTerminal("run", "--set", "approvals.timeout=0.5", "the task")
	w.press(keyboard, "y\r") // before the question, so no answer to it
	expect.Contains(t, finish(0), "no answer came in time")
	expect.Equal(t, "decisions", w.decisions(), "deny by timeout")
	expect.Equal(t, "files outside", w.sh("ls "+outside), "")
}
