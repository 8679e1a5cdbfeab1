package native_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/native"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/turn"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

func newDriver(t *testing.T, w *sessiontest.World) *dialogue.Driver {
	choice, err := models.Choose(w.Settings, nil)
	expect.NoError(t, err)
	return &dialogue.Driver{Kind: drive.Task, Model: choice, Agent: native.Agent{Servers: w.Servers}}
}

func terminal(line string) scripted.Reply {
	return scripted.Use("terminal", map[string]any{"command": line})
}

// lastMessage returns the end of the conversation that the model has last been sent.
func lastMessage(model *scripted.Server) string {
	requests := model.Requests()
	messages := requests[len(requests)-1].Messages
	return messages[len(messages)-1].Text
}

func TestAResumedModelHasItsConversationAndHearsOfEdits(t *testing.T) {
	t.Parallel()
	model, set := sessiontest.Serve(t, scripted.Steps(terminal("touch b"), scripted.Say("first answer"), scripted.Say("second answer")))
	w := sessiontest.New(t, set...)
	r, err := w.Run("", turn.Spec{Task: "add b"}, newDriver(t, w))
	expect.NoError(t, err)
	expect.Equal(t, "the outcome", r.Answer+", "+sessiontest.Changes(r), "first answer, added b")

	sessiontest.Write(t, r.Worktree, "a", "by hand\n")
	r, err = w.Run(r.ID, turn.Spec{Task: "go on"}, newDriver(t, w))
	expect.NoError(t, err)
	expect.Equal(t, "the answer", r.Answer, "second answer")
	expect.Contains(t, lastMessage(model), "go on", "This session was resumed", `undo: ["a"].`)
	requests := model.Requests()
	expect.Equal(t, "the system prompt", requests[len(requests)-1].System, requests[0].System)
}

func TestTheModelHearsOfADenialAndOfNoSecret(t *testing.T) {
	t.Parallel()
	model, set := sessiontest.Serve(t, scripted.Steps(terminal("cat key"), terminal("touch b"), scripted.Say("done")))
	w := sessiontest.New(t, append(set, `approvals.deny=["touch*"]`)...)
	w.Commit("key", "the key is "+sessiontest.Secret)
	r, err := w.Run("", turn.Spec{Task: "task"}, newDriver(t, w))
	expect.NoError(t, err)
	expect.Equal(t, "the changes", sessiontest.Changes(r), "")
	expect.Contains(t, lastMessage(model), "touch*")
	body := string(model.Requests()[2].Body)
	expect.Contains(t, body, "the key is")
	expect.Lacks(t, body, sessiontest.Secret)
}

func TestTheModelMendsWhatItsCheckFinds(t *testing.T) {
	t.Parallel()
	_, set := sessiontest.Serve(t, scripted.Steps(scripted.Say("done"), terminal("touch b"), scripted.Say("mended")))
	w := sessiontest.New(t, set...)
	r, err := w.Run("", turn.Spec{Task: "task", Verify: []string{"test -f b"}}, newDriver(t, w))
	expect.NoError(t, err)
	expect.Equal(t, "the check", *r.Verified, store.Verified{Passed: true, Attempts: 2})
}

func TestThePromptHasTheRepositorysInstructionsAndFollowsNoLink(t *testing.T) {
	t.Parallel()
	model, set := sessiontest.Serve(t, scripted.Steps(scripted.Say("done")))
	w := sessiontest.New(t, set...)
	elsewhere := t.TempDir()
	sessiontest.Write(t, elsewhere, "diary", "Dear diary")
	expect.NoError(t, os.Symlink(filepath.Join(elsewhere, "diary"), filepath.Join(w.Opener.Dir, "AGENTS.md")))
	sessiontest.Write(t, w.Opener.Dir, "CLAUDE.md", "Indent with tabs")
	_, err := w.Run("", turn.Spec{Task: "task", Toolsets: []string{"file"}}, newDriver(t, w))
	expect.NoError(t, err)

	request := model.Requests()[0]
	expect.Contains(t, request.System, "Indent with tabs")
	expect.Lacks(t, request.System, "Dear diary")
	expect.Contains(t, fmt.Sprint(request.Tools), "read_file")
	expect.Lacks(t, fmt.Sprint(request.Tools), "terminal")
}

func TestAMessageThatComesAtALimitWaitsForTheNextTurn(t *testing.T) {
	t.Parallel()
	var w *sessiontest.World
	model, set := sessiontest.Serve(t, func(request scripted.Request) scripted.Reply {
		if request.Step() == 0 {
			sessions, _ := w.Book.Store.Newest("", 1)
			_ = w.Book.Tell(sessions[0].ID, "a late word") // the test looks for it
		}
		return scripted.Say("done")
	})
	w = sessiontest.New(t, append(set, "agent.max_turns=1")...)
	r, err := w.Run("", turn.Spec{Task: "task", Verify: []string{"false"}}, newDriver(t, w))
	expect.NoError(t, err)
	expect.Equal(t, "unheard", fmt.Sprint(r.StopReason, w.Book.Unheard(r), w.Book.Listening(r.ID)), "max_turns[a late word] false")

	r, err = w.Run(r.ID, turn.Spec{Task: "go on", Verify: []string{"true"}}, newDriver(t, w))
	expect.NoError(t, err)
	expect.Contains(t, lastMessage(model), "a late word\n\ngo on")
	expect.Equal(t, "what is left", fmt.Sprint(r.Pending, w.Book.Unheard(r)), "[]")
}
