package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// each starts a session for each line, which the end of the test stops. It returns their ids.
func (w *world) each(lines string, flags ...string) []string {
	w.Helper()
	w.write("../tasks", lines)
	ids := strings.Fields(w.berth(append([]string{"run", "--each", "../tasks"}, flags...)...).want(0).stdout)
	w.Cleanup(func() { _ = w.command(program, append([]string{"stop"}, ids...)...).Run() })
	return ids
}

func TestEachLineGetsASessionInItsTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	pause := w.gateway()
	model := w.serve(pause.at(0, doing("touch b")))
	w.write("../tasks", "\ufeffone\r\n\r\ntwo\r\nthree\r\nfour\r\n")
	_, _, finish := w.onTerminal("run", "--each", "../tasks", "--jobs", "2", "--verify", "test -f b")
	expect.Contains(t, finish(0), "4 sessions run in the background, 2 at a time") // only once nothing holds the terminal
	id, base := map[string]string{}, w.git("rev-parse", "HEAD")
	for _, s := range w.listed() {
		id[s.Title] = s.Session
	}
	all := []string{id["one"], id["two"], id["three"], id["four"]}
	w.Cleanup(func() { _ = w.command(program, append([]string{"stop"}, all...)...).Run() })
	pause.await(2)
	expect.Equal(t, "at first", w.statuses(), "running running waiting waiting")
	expect.Contains(t, w.berth("ls").want(0).stdout, "waiting (slot)")
	w.berth("stop", id["three"]).want(0)
	w.berth("tell", id["four"], "and more").want(0)
	w.commit("Later", "later", "1\n")
	expect.Equal(t, "requests", len(pause.reached), 2)

	pause.open()
	w.berth(append([]string{"wait"}, all...)...).want(130)
	expect.Equal(t, "at the end", w.statuses(), "ready ready stopped ready")
	expect.Equal(t, "the base of the last", w.show(id["four"]).Base, base)
	expect.Equal(t, "its task", lastOf(model, "four").Messages[0].Text, "four\n\nand more")
	expect.Equal(t, "resumed", w.berth("run", "--json", "-r", id["three"]).want(0).info().Status, "ready")
	expect.Equal(t, "its task", lastRequest(model).Messages[0].Text, "three")
}

func TestAWatchShowsTheSessionAtWorkOfALongQueue(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	pause := w.gateway()
	w.serve(pause.at(0, doing()))
	ids := w.each(strings.Repeat("task\n", 52), "--jobs=1")
	shown, keyboard, finish := w.onTerminal("ls", "--watch")
	w.until("the end of the window", func() bool { return strings.Contains(shown.String(), " more") })
	w.press(keyboard, ctrlC)
	expect.Contains(t, finish(130), "1 running, 51 waiting", ids[0])
}

func TestEachSharesOneBudget(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(summingUp(scripted.Steps(scripted.Say("done"))))
	used := w.berth("run", "--json", "--bg", "task").want(0).info()
	one := w.berth("wait", "--json", used.Session).want(0).info().Usage
	limit := 5 * (one.Input + one.Output)
	ids := w.each(strings.Repeat("task\n", 8), "--jobs=1", "--set", fmt.Sprint("agent.max_tokens_total=", limit))
	var sessions []info
	w.berth(append([]string{"wait", "--json"}, ids...)...).want(3).decode(&sessions)
	total := 0
	for _, s := range sessions {
		total += s.Usage.Input + s.Usage.Output
	}
	expect.Equal(t, "the first and the last", *sessions[0].StopReason+" "+*sessions[7].StopReason, "completed budget")
	expect.Equal(t, "within the budget", total <= limit, true)
	expect.Equal(t, "what the last has used", sessions[7].Usage.Input, 0)
}

func TestEachWaitsForRoomThatIsOnlySetAside(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	pause := w.gateway()
	w.serve(doing())
	one := w.berth("run", "--json", "task").want(0).info().Usage
	w.serve(pause.at(0, doing()))
	// All eight fit, but not with a summary each.
	ids := w.each(strings.Repeat("task\n", 8), "--jobs=8", "--set", fmt.Sprint("agent.max_tokens_total=", 11*(one.Input+one.Output)))
	w.until("all sessions to begin", func() bool { return !strings.Contains(w.statuses(), "waiting") })
	pause.open()
	w.berth(append([]string{"wait"}, ids...)...).want(0)
}

func TestEachLearnsTheCostBeforeItFillsTheSlots(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	pause := w.gateway()
	model := w.serve(pause.at(0, doing()))
	// The first request alone costs more than the limit.
	ids := w.each(strings.Repeat("task\n", 4), "--set=agent.max_cost_usd=0.01", "--set=model.price.input=1000", "--set=model.price.output=1000")
	pause.await(1)
	expect.Equal(t, "before the first reply", w.statuses(), "running waiting waiting waiting")
	pause.open()
	w.berth(append([]string{"wait"}, ids...)...).want(3)
	expect.Equal(t, "requests", len(model.Requests()), 1)
}

func TestAQueuedSessionOutlastsACrash(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	pause := w.gateway()
	model := w.serve(pause.at(0, doing("touch b")))
	ids := w.each("one\ntwo\n", "--jobs=1", "--verify=test -f b", "--set=terminal.network=none")
	pause.await(1)
	_, after, _ := strings.Cut(w.berth("discard", ids[1]).want(2).stderr, "process ")
	pid, err := strconv.Atoi(after[:len(after)-len(strings.TrimLeft(after, "0123456789"))])
	if err != nil {
		t.Skip("this system does not name the holder of a lock")
	}
	expect.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	w.berth("wait", ids[0], ids[1]).want(1)
	expect.Equal(t, "after the crash", w.statuses(), "stopped stopped")
	pause.open()
	s := w.berth("run", "--json", "-r", ids[1]).want(0).info()
	expect.Equal(t, "resumed", s.Status+" "+s.Network+" "+lastRequest(model).Messages[0].Text, "ready none two")
}

func TestAMistakeWithEachStartsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.write("../tasks", "one\ntwo\n", "../bad", "one\ncaf\xe9\n")
	w.berth("run", "--each", "../tasks").want(2) // there is no model
	w.serve(doing())
	for _, line := range []string{
		"--each ../bad", "--each ../absent", "--each ..", "--each=", "--jobs 2 task", "--each ../tasks task", "--each ../tasks --jobs 0",
		"--each ../tasks -c", "--each ../tasks --attempts 2", "--each ../tasks --from nowhere", "--each ../tasks --set worktree=false",
	} {
		expect.Contains(t, w.berth(append([]string{"run"}, strings.Fields(line)...)...).want(2).stderr, "hint: ")
	}
	expect.Equal(t, "sessions", w.statuses()+w.sh("ls -A "+w.berthHome+"/sessions"), "")
	expect.Contains(t, w.berth("run", "--each", "../tasks", "--backend", "docker").want(1).stderr, "Docker")
	expect.Equal(t, "without a backend", w.statuses(), "failed")
}

func TestTheFileOfTasksIsFoundInTheFolderOfC(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sub/tasks", "one\n")
	w.serve(doing())
	for _, name := range []string{"tasks", w.sh("pwd") + "/sub/tasks"} {
		id := strings.TrimSpace(w.berth("-C", "sub", "run", "--each", name).want(0).stdout)
		expect.Equal(t, "the task", w.berth("wait", "--json", id).want(0).info().Title, "one")
	}
}
