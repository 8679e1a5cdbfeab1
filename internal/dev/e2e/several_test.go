package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestWaitStopAndDiscardTakeSeveralIDs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	first, second := w.inBackground("exec", w.hang()).Session, w.inBackground("exec", w.hang()).Session
	good, bad := w.inBackground("exec", "touch b").Session, w.inBackground("exec", "exit 7").Session
	expect.Equal(t, "the first to end", w.berth("wait", "--any", "--json", first, bad).want(7).info().Session, bad)
	expect.Contains(t, w.berth("wait", good, bad).want(7).stdout, good, "unchecked", bad, "failed")
	for _, command := range []string{"wait", "stop", "discard"} {
		expect.Contains(t, w.berth(command).want(2).stderr, "one or more sessions")
		w.berth(command, good, first, "nobody").want(2)
	}
	expect.Equal(t, "after an unknown id", w.statuses(), "running running unchecked failed")

	var sessions []info
	refused := w.berth("discard", "--json", first, bad).want(2)
	refused.decode(&sessions)
	expect.Contains(t, refused.stderr, first+" is running")
	expect.Equal(t, "only the other is discarded", len(sessions) == 1 && sessions[0].Session == bad, true)

	w.berth("stop", "--json", first, second, first).want(0).decode(&sessions)
	expect.Equal(t, "each is stopped once", len(sessions), 2)
	w.berth("wait", good, first).want(130)
	expect.Contains(t, w.berth("discard", first, second, good).want(0).stdout, "discarded "+first, "discarded "+second, "git branch berth/"+good)
	expect.Equal(t, "at the end", w.statuses(), "discarded discarded discarded discarded")
}
