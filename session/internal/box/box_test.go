package box_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/turn"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

// run has the model's shell run a line, and stores the result as the journal would.
func run(t *testing.T, env *drive.Env, line string) tools.Process {
	t.Helper()
	process, err := env.Box.Tools().Run(t.Context(), line, "", time.Minute, false)
	expect.NoError(t, err)
	expect.NoError(t, env.Box.SaveResult(agent.ToolResult{Tool: "terminal"}))
	return process
}

// lose ends the sandbox behind the box's back.
func lose(t *testing.T, env *drive.Env) {
	t.Helper()
	sandbox, err := env.Box.Ready(t.Context())
	expect.NoError(t, err)
	expect.NoError(t, sandbox.Close())
}

func inTurn(w *sessiontest.World, use func(*drive.Env)) (store.Session, error) {
	return w.Run("", turn.Spec{Task: "task"}, sessiontest.Driver(func(_ context.Context, env *drive.Env) drive.Result {
		use(env)
		return drive.Ended(agent.Completed)
	}))
}

func TestOnlyAStepThatChangesFilesMakesACheckpoint(t *testing.T) {
	t.Parallel()
	_, err := inTurn(sessiontest.New(t), func(env *drive.Env) {
		run(t, env, "cat a")
		expect.Equal(t, "checkpoints after a look", len(env.Ledger().Checkpoints()), 1)
		before := env.Box.Tools().Version(false)
		run(t, env, "echo 2 > a")
		expect.Equal(t, "the second checkpoint", fmt.Sprint(env.Ledger().Checkpoints()[1].Paths), "[a]")
		expect.Equal(t, "the version is the same", env.Box.Tools().Version(false) == before, false)
	})
	expect.NoError(t, err)
}

func TestALostSandboxIsReplacedWithItsWork(t *testing.T) {
	t.Parallel()
	r, err := inTurn(sessiontest.New(t), func(env *drive.Env) {
		run(t, env, "echo kept > b")
		lose(t, env)
		process := run(t, env, "cat b")
		expect.Equal(t, "the file", string(process.Head), "kept\n")
		expect.Contains(t, process.Note, "The sandbox was lost and started again")
		expect.Equal(t, "the next note", run(t, env, "true").Note, "")
	})
	expect.NoError(t, err)
	expect.Equal(t, "the changes", sessiontest.Changes(r), "added b")
	expect.Equal(t, "unsaved", r.Unsaved, false)
}

func TestASandboxThatIsLostAgainAndAgainEndsTheTurn(t *testing.T) {
	t.Parallel()
	r, err := inTurn(sessiontest.New(t), func(env *drive.Env) {
		for range 6 {
			lose(t, env)
		}
		_, err := env.Box.Ready(t.Context())
		expect.Contains(t, fmt.Sprint(err), "not run")
	})
	expect.Contains(t, fmt.Sprint(err), "the sandbox was lost 6 times")
	expect.Equal(t, "the stop reason", r.StopReason, string(agent.SandboxError))
}

func TestTheSetupRunsOnceAndIsNoWork(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r, err := w.Run("", turn.Spec{Task: "task", Setup: []string{"echo ran >> log"}}, sessiontest.Command("true"))
	expect.NoError(t, err)
	r = w.Exec(r.ID, `test "$(cat log)" = ran`)
	expect.Equal(t, "the changes", sessiontest.Changes(r), "")
}

func TestASetupFailsAtAnyOfItsCommands(t *testing.T) {
	t.Parallel()
	spec := turn.Spec{Task: "task", Setup: []string{"echo $((6*7))\nfalse\ntrue"}}
	r, err := sessiontest.New(t).Run("", spec, sessiontest.Command("touch b"))
	expect.Equal(t, "a setup error", errors.As(err, new(*box.SetupError)), true)
	expect.Contains(t, r.Error, "42")
	expect.Equal(t, "the changes", sessiontest.Changes(r), "")
}

func TestARepositorysSetupPassesTheGateAndTheUsersOwnDoesNot(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t, `approvals.deny=["touch*"]`)
	w.Commit(".berth.yaml", "setup: touch made\n")
	_, err := w.Run("", turn.Spec{Task: "task"}, sessiontest.Command("true"))
	expect.Contains(t, fmt.Sprint(err), "in .berth.yaml was denied")
	_, err = w.Run("", turn.Spec{Task: "task", Setup: []string{"touch made"}}, sessiontest.Command("true"))
	expect.NoError(t, err)
}

func TestARepositoryMadeInTheUsersFolderIsReported(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t, "worktree=false")
	w.Git("init", "earlier")
	notices := w.Notices(w.Exec("", "git init -q later").ID)
	expect.Contains(t, notices, "later/.git, which diff and undo leave out")
	expect.Lacks(t, notices, "earlier/.git, which")
}
