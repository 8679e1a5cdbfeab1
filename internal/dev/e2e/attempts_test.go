package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// serveGuesses has each of so many conversations write its number, once all have begun.
func (w *world) serveGuesses(count int32) {
	var begun atomic.Int32
	w.configure("verify.max_attempts=1", "delegation.max_concurrent_children=1")
	w.serve(func(r scripted.Request) scripted.Reply {
		if r.Step() > 0 {
			return scripted.Say("I have guessed.")
		}
		guess := begun.Add(1)
		w.until("all attempts", func() bool { return begun.Load() >= count })
		return terminal(fmt.Sprint("cat loose > guess; echo ", guess, " >> guess"))
	})
}

func TestTheAttemptThatPassesIsReturned(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.write("loose", "uncommitted\n")
	w.serveGuesses(3)
	run := w.berth("run", "--json", "--dirty", "--attempts", "3", "--verify", "grep 2 guess", "the task").want(0)
	s := run.info()
	expect.Equal(t, "the winner's work", w.onBranch(s, "guess"), "uncommitted\n2")
	expect.Equal(t, "the others", s.checked()+", "+s.fates(), "true 1, finished verify_failed, finished verify_failed")
	expect.Contains(t, strings.Join(strings.Fields(run.stderr), " "), "ATTEMPT CHECK DIFF TOKENS TIME ANSWER "+s.Session+" passed 1 file, +2 -0", s.Children[1].Session+" failed")
	var all []info
	w.berth("ls", "--json").want(0).decode(&all)
	expect.Equal(t, "sessions", fmt.Sprint(len(all), all[0].Session, len(all[0].Children)), fmt.Sprint(1, s.Session, 2))
	w.berth("merge", "last").want(0)
	expect.Equal(t, "the checkout", w.read("guess"), "uncommitted\n2\n")
	w.berth("discard", "last").want(0)
	w.wantOnly()
}

func TestNoAttemptIsPickedWithoutAPass(t *testing.T) {
	t.Parallel()
	for code, flags := range map[int][]string{0: nil, 4: {"--verify", "false"}} {
		w := newWorld(t, "loose", "")
		w.serveGuesses(2)
		run := w.berth(append([]string{"run", "--json", "--attempts", "2", "the task"}, flags...)...).want(code)
		s := run.info()
		expect.Equal(t, "its own branch, and its children", fmt.Sprint(s.Branch, len(s.Children)), "<nil> 2")
		expect.Contains(t, run.stderr, "no attempt was picked", "I have guessed.")
		for _, command := range [][]string{{"merge", "last"}, {"diff", "last"}, {"run", "-c"}} {
			expect.Contains(t, w.berth(command...).want(2).stderr, "none of its attempts")
		}
		w.berth("merge", "--no-verify", s.Children[1].Session).want(0)
		expect.Equal(t, "the user's pick", w.read("guess"), w.onBranch(s.Children[1], "guess")+"\n")
	}
}

func TestWaitingForAttemptsGivesTheWinner(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "loose", "")
	w.serveGuesses(2)
	id := w.inBackground("run", "--attempts", "2", "--verify", "grep 1 guess", "the task").Session
	s := w.berth("wait", "--json", id).want(0).info()
	expect.Equal(t, "the winner's work", w.onBranch(s, "guess"), "1")
	expect.Equal(t, "what the first id stands for", w.show(id).Session, s.Session)
}

func TestAttemptsThatMakeNoSense(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(doing())
	for _, flags := range [][]string{{"--attempts=0"}, {"--attempts=1000"}, {"--attempts=2", "--set=worktree=false"}, {"--attempts=2", "--publish=0:80"}, {"--attempts=2", "-c"}} {
		expect.Contains(t, w.berth(append([]string{"run", "the task"}, flags...)...).want(2).stderr, "hint: ")
	}
	w.berth("exec", "--attempts=2", "true").want(2)
	w.wantOnly()
}
