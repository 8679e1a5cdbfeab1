package children_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/children"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/turn"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

// delegating returns a model that hands on the lines in its task, which " | " separates.
// A child's model runs its line, and each model answers with the result of its call.
func delegating(r scripted.Request) scripted.Reply {
	if r.Step() > 0 {
		return scripted.Say(r.Messages[len(r.Messages)-1].Text)
	}
	task, _, _ := strings.Cut(r.Messages[0].Text, "\n")
	lines, delegates := strings.CutPrefix(task, "delegate ")
	if !delegates {
		return scripted.Use("terminal", map[string]any{"command": task})
	}
	var tasks []map[string]string
	for line := range strings.SplitSeq(lines, " | ") {
		tasks = append(tasks, map[string]string{"goal": line})
	}
	return scripted.Use("delegate_task", map[string]any{"tasks": tasks})
}

func newWorld(t *testing.T, script scripted.Script, set ...string) (*sessiontest.World, children.Agent) {
	_, chosen := sessiontest.Serve(t, script)
	w := sessiontest.New(t, append(chosen, set...)...)
	own, err := children.NewRoster(w.Settings, w.Servers, store.Session{}).Only()
	expect.NoError(t, err)
	return w, own
}

// fates returns the states of a session's children, sorted.
func fates(t *testing.T, w *sessiontest.World, id string) string {
	below, err := w.Book.Descendants(id)
	expect.NoError(t, err)
	var states []string
	for _, child := range below {
		states = append(states, string(child.State))
	}
	slices.Sort(states)
	return strings.Join(states, " ")
}

func TestSubagentsAreMergedUnlessTheyConflict(t *testing.T) {
	t.Parallel()
	w, agents := newWorld(t, delegating)
	r, err := w.Run("", turn.Spec{Task: "delegate touch b | echo x > a | echo y > a"}, agents.Driver(drive.Task))
	expect.NoError(t, err)
	expect.Equal(t, "the changes", sessiontest.Changes(r), "modified a, added b")
	expect.Equal(t, "the children", fates(t, w, r.ID), "finished merged merged")
	expect.Contains(t, r.Answer, "Not merged, since it conflicts")

	removal, err := w.Cleaner.Discard(t.Context(), r)
	expect.NoError(t, err)
	expect.Equal(t, "the children after a discard", fates(t, w, removal.Record.ID), "discarded merged merged")
	expect.Equal(t, "branches", w.Git("branch", "--list", "berth/*"), "")
}

// The server has the name of a toolset of Berth's own, which the parent has.
func TestASubagentGetsNoServerThatItsParentLacks(t *testing.T) {
	t.Parallel()
	w, agents := newWorld(t, delegating, "platform_toolsets.cli=[all,no_mcp]", "mcp_servers.memory.command=false", "delegation.max_spawn_depth=2")
	r, err := w.Run("", turn.Spec{Task: "delegate delegate touch b"}, agents.Driver(drive.Task))
	expect.NoError(t, err)
	expect.Equal(t, "the changes", sessiontest.Changes(r), "added b")
	expect.Lacks(t, w.Notices(r.ID), "MCP server") // the server would fail if it were started
}

func TestTheAttemptThatPassesTakesTheContestsPlace(t *testing.T) {
	t.Parallel()
	var attempts atomic.Int32
	script := func(r scripted.Request) scripted.Reply {
		if r.Step() > 0 {
			return scripted.Say("done")
		}
		return scripted.Use("write_file", map[string]any{"path": "b", "content": fmt.Sprint(attempts.Add(1))})
	}
	w, agents := newWorld(t, script, "verify.max_attempts=1")
	contest := children.Contest{Agents: []children.Agent{agents}, Attempts: 2}
	r, err := w.Run("", turn.Spec{Task: "task", Verify: []string{"grep 2 b"}}, contest)
	expect.NoError(t, err)
	winner, err := w.Opener.Find(t.Context(), r.ID)
	expect.NoError(t, err)
	expect.Equal(t, "the winner's file", w.Git("show", winner.Branch+":b"), "2")

	r, err = w.Run("", turn.Spec{Task: "task", Verify: []string{"grep 2 b"}}, contest)
	expect.NoError(t, err)
	expect.Equal(t, "without a winner", r.StopDetail, "none of 2 attempts has passed")
}

func runPipeline(t *testing.T, w *sessiontest.World, id, steps string) (store.Session, error) {
	dir := t.TempDir()
	sessiontest.Write(t, dir, "steps.yaml", "steps:\n"+steps)
	driver, err := children.LoadPipeline(children.NewRoster(w.Settings, w.Servers, store.Session{}), store.Pipeline{File: filepath.Join(dir, "steps.yaml")})
	expect.NoError(t, err)
	return w.Run(id, turn.Spec{Task: "Run the pipeline"}, driver)
}

func TestAResumedPipelineRepeatsNoFinishedStep(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	const first = "- {id: first, run: 'echo one > b; echo word'}\n"
	r, err := runPipeline(t, w, "", first+"- {id: second, needs: first, run: 'exit 3'}")
	expect.Contains(t, fmt.Sprint(err), "the step second failed", "exit code 3")
	expect.Equal(t, "the changes after the failure", sessiontest.Changes(r), "added b")

	r, err = runPipeline(t, w, r.ID, first+"- {id: second, needs: first, run: 'cat b > c; echo {{steps.first.answer}} >> c'}")
	expect.NoError(t, err)
	expect.Equal(t, "the second step's file", w.Git("show", r.Branch+":c"), "one\nword")
	expect.Equal(t, "the steps", fates(t, w, r.ID), "discarded merged merged")
}

func TestStepsThatConflictKeepTheirWork(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r, err := runPipeline(t, w, "", "- {id: both, for_each: [x, y], run: 'echo {{item}} > a'}")
	expect.Contains(t, fmt.Sprint(err), "conflict in a")
	expect.Equal(t, "the steps", fates(t, w, r.ID), "finished finished")
}
