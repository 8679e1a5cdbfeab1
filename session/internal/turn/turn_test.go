package turn_test

import (
	"context"
	"testing"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/turn"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

func TestAStopInterruptsTheTurnAndKeepsItsWork(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r, err := w.Run("", turn.Spec{Task: "task"}, sessiontest.Driver(func(ctx context.Context, env *drive.Env) drive.Result {
		expect.Equal(t, "the stored state", w.Record(env.Session.ID()).State, store.Running)
		expect.NoError(t, env.Box.Tools().Write(ctx, "b", []byte("work\n")))
		expect.NoError(t, w.Book.RequestStop(env.Session.ID()))
		<-ctx.Done()
		return drive.Ended(agent.Interrupted)
	}))
	expect.NoError(t, err)
	expect.Equal(t, "the stop reason", r.StopReason, string(agent.Interrupted))
	expect.Equal(t, "the file", w.Git("show", r.Branch+":b"), "work")
}

func TestTheAnswerGoesIntoTheCommitWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r, err := w.Run("", turn.Spec{Task: "Add b"}, sessiontest.Driver(func(ctx context.Context, env *drive.Env) drive.Result {
		expect.NoError(t, env.Box.Tools().Write(ctx, "b", nil))
		return drive.Result{Outcome: agent.Outcome{Reason: agent.Completed, Answer: "Done with " + sessiontest.Secret}}
	}))
	expect.NoError(t, err)
	message := w.Git("log", "-1", "--format=%B", r.Branch)
	expect.Contains(t, message, "Add b\n\nDone with", "Berth-Session: "+r.ID)
	expect.Lacks(t, message, sessiontest.Secret)
}

func TestATurnThatCannotBeginChangesNothing(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	spec := turn.Spec{Task: "task", Setup: []string{"true"}, Publish: []string{"no port"}}
	_, err := w.Run("", spec, sessiontest.Command("true"))
	sessiontest.Mistake(t, err, "no port")
	stored, err := w.Opener.Newest(t.Context(), true, -1)
	expect.NoError(t, err)
	expect.Equal(t, "stored sessions", len(stored), 0)

	id := w.Exec("", "true").ID
	_, err = w.Run(id, spec, sessiontest.Command("true"))
	sessiontest.Mistake(t, err, "no port")
	r := w.Take(id).Record()
	expect.Equal(t, "the state", r.State, store.Finished)
	expect.Equal(t, "lines of setup", len(r.Setup.Lines), 0)
}

func TestANewSessionIsToldWhatItLacks(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	w.Commit("Gemfile.lock", "")
	sessiontest.Write(t, w.Opener.Dir, "a", "uncommitted\n")
	id := w.Exec("", "grep -x 1 a").ID
	expect.Contains(t, w.Notices(id), "--dirty includes them", "prepare: bundle install")
	expect.Lacks(t, w.Notices(w.Exec(id, "true").ID), "--dirty", "prepare:")
}

// chat is the driver of a turn whose work the test does itself.
type chat struct{ sessiontest.Driver }

func (chat) Plan() drive.Plan { return drive.Plan{Kind: drive.Chat} }

func TestAPausedTurnPublishesAndThenTakesInTheUsersEdits(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	s := w.Draft("first")
	defer s.Close()
	begun, err := w.Begin(t.Context(), s, turn.Spec{Task: "first"}, chat{})
	expect.NoError(t, err)
	done := drive.Ended(agent.Completed)
	defer func() { expect.NoError(t, begun.End(done)) }()
	shell := begun.Env.Box.Tools()
	_, err = shell.Run(t.Context(), "echo work > b; export WORD=kept", "", time.Minute, false)
	expect.NoError(t, err)

	expect.NoError(t, begun.Pause(done))
	r := w.Record(s.ID())
	expect.Equal(t, "the state", r.State, store.Finished)
	expect.Equal(t, "kept", r.Kept, true)
	expect.Equal(t, "the branch", w.Git("show", r.Branch+":b"), "work")

	sessiontest.Write(t, r.Worktree, "b", "by hand\n")
	expect.NoError(t, begun.Resume(t.Context(), "second"))
	process, err := shell.Run(t.Context(), "cat b; echo $WORD", "", time.Minute, false)
	expect.NoError(t, err)
	expect.Equal(t, "the sandbox", string(process.Head), "by hand\nkept\n")
}
