package command_test

import (
	"cmp"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/turn"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

func TestTheUsersCommandKeepsItsOutputItsCodeAndItsFiles(t *testing.T) {
	t.Parallel()
	driver := sessiontest.Command("touch b; echo said; exit 3")
	r, err := sessiontest.New(t, `approvals.deny=["touch*"]`).Run("", turn.Spec{Task: "task"}, driver)
	expect.NoError(t, err)
	expect.Equal(t, "the output", driver.Output, "said\n")
	expect.Equal(t, "the exit code", *r.ExitCode, 3)
	expect.Equal(t, "the changes", sessiontest.Changes(r), "added b")
}

func TestTheUsersCommandTimesOut(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t, "terminal.timeout=1")
	r, err := w.Run("", turn.Spec{Task: "task"}, sessiontest.Command("sleep 60"))
	expect.NoError(t, err)
	expect.Equal(t, "the exit code", *r.ExitCode, 124)
	expect.Contains(t, w.Notices(r.ID), "timed out after 1s")
}

func TestACheckSeesOnlyWhatTheBranchHasAndLeavesNothing(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	w.Commit(".gitignore", "ignored\n")
	for check, code := range map[string]int{"test -f b": 0, "test -f ignored": 4} {
		driver := sessiontest.Command("touch b ignored")
		driver.Verify = true
		r, err := w.Run("", turn.Spec{Task: "task", Verify: []string{"touch by-check", check}}, driver)
		expect.NoError(t, err)
		expect.Equal(t, "the exit code for "+check, *r.ExitCode, code)
		expect.Equal(t, "passed", r.Passed(), code == 0)
		expect.Equal(t, "the changes", sessiontest.Changes(r), "added b")
		below, err := w.Book.Descendants(r.ID)
		expect.NoError(t, err)
		expect.Equal(t, "sessions of checks", len(below), 0)
	}
}

func TestHowAStepEnds(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"echo answer; echo noise >&2": "completed: answer",
		"echo oops >&2; exit 3":       "step_failed: exit code 3\noops",
		"touch b":                     "step_failed: its command was denied",
		"head -c 1048577 /dev/zero":   "step_failed: its output is over 1 MiB",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			w := sessiontest.New(t, `approvals.deny=["touch*"]`)
			r, _ := w.Run("", turn.Spec{Task: "task"}, command.Step{Script: store.Script{Lines: []string{line}}})
			expect.Contains(t, r.StopReason+": "+cmp.Or(r.Error, r.Answer), want)
			expect.Lacks(t, r.Answer, "noise", "oops")
		})
	}
}
