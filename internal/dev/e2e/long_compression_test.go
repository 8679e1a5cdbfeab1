package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

var plan = scripted.Use("todo", args{"todos": []args{
	{"content": "Read the parser", "status": "completed"}, {"content": "Mend the printer", "status": "in_progress"},
}})

func TestAUsersRuleOutlivesCompressions(t *testing.T) {
	t.Parallel()
	const rule = "Never touch vendor/, and spell \"colour\" with a u."
	inEachFormat(t, func(w *world) {
		model := w.serveWindow(16_000, inTurn(append(thenDone(printings(1, 3, 10)), thenDone(printings(4, 110, 300))...)...))
		w.berth("run", "the task").want(0)
		w.berth("run", "-c", rule).want(0)
		w.wantNoRefusals(model)
		expect.Equal(w, "three compressions or more", len(w.events("compression")) >= 3, true)
		expect.Contains(w, userText(lastRequest(model)), "the task\n", rule)
	})
}

func TestACompressedSessionGoesOnFromBerthsRecords(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		work := []scripted.Reply{printing(0, 10), plan, terminal("echo new > added.txt; rm greeting.txt")}
		model := w.serveWindow(16_000, inTurn(thenDone(work, printings(1, 20, 700))...))
		w.serveSummariser(0, scripted.Steps(scripted.Say("The first notes.")))
		w.configure("compression.protect_last_n=4", "skills.creation_nudge_interval=0")
		w.berth("run", "the task").want(0)
		records := []string{"[completed] Read the parser", "[in_progress] Mend the printer", "added.txt", "greeting.txt"}
		before := lastRequest(model)
		expect.Contains(w, userText(before), append(records, "The first notes.")...)

		model = w.serveWindow(16_000, inTurn(thenDone([]scripted.Reply{scripted.Use("todo", nil)}, printings(21, 40, 700))...))
		summariser := w.serveSummariser(0, scripted.Steps(scripted.Say("The later notes.")))
		w.berth("run", "-c", "more").want(0)
		w.wantNoRefusals(model, summariser)
		resumed := model.Requests()[1].Messages
		expect.Equal(w, "the conversation", fmt.Sprint(resumed[:len(before.Messages)]), fmt.Sprint(before.Messages))
		expect.Contains(w, resumed[len(resumed)-1].Text, records[:2]...)
		expect.Contains(w, userText(summariser.Requests()[0]), "The first notes.")
		expect.Contains(w, userText(lastRequest(model)), append(records, "The later notes.")...)
		expect.Lacks(w, userText(lastRequest(model)), "The first notes.")

		results := w.events("tool_result")
		expect.Equal(w, "results in the log", len(results), 44)
		for _, e := range results {
			if step := stepIn(e.Output); step > 0 {
				expect.Equal(w, "a result in the log", e.Output, fmt.Sprintf("%02800d step-%d\n[exit code 0]", 0, step))
			}
		}
	})
}

func TestACompressionDuringSetupKnowsTheChangedFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.play(slices.Concat(printings(1, 1, 10), terminals("touch added.txt"), printings(2, 20, 600)))
	model := w.serveWindow(12_000, inTurn(terminal("true")))
	w.serveSummariser(0, scripted.Steps(scripted.Say("The notes.")))
	run := w.spawn("run", "-c", "--setup", "sleep 600")
	w.until("the request", func() bool { return len(model.Requests()) > 0 })
	expect.NoError(t, run.cmd.Process.Signal(os.Interrupt))
	run.wait().want(130)
	expect.Contains(t, userText(lastRequest(model)), "The notes.", `added "added.txt"`)
}

// withSummariser is a user's file for a summariser with a key of its own.
const withSummariser = `auxiliary:
  compression:
    base_url: %s
    api_key: ${SUMMARISER_KEY}
    model: small-and-quick
`

func TestTheSummariserIsLoggedAndItsKeyIsItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model, summariser := scripted.New(inTurn(thenDone(printings(1, 30, 1000))...)), scripted.New(scripted.Steps(scripted.Say("The notes.")))
	model.Window, model.Key, summariser.Key = 32_000, "key-of-the-model", "key-of-the-summariser"
	w.serveModel(model)
	address := w.listen(summariser)
	w.settings(withSummariser, address)
	w.env = append(w.env, "SUMMARISER_KEY="+summariser.Key, "BERTH_MODEL_API_KEY="+model.Key)
	run := w.berth("run", "--json", "the task").want(0)

	w.wantNoRefusals(model, summariser)
	expect.Lacks(t, fmt.Sprint(lastRequest(model).Header), summariser.Key)
	expect.Lacks(t, fmt.Sprint(lastRequest(summariser).Header), model.Key)
	expect.Equal(t, "the summariser's model", lastRequest(summariser).Model, "small-and-quick")

	log, e := w.read(w.berthHome+"/logs/agent.log"), w.events("compression")[0]
	name := fmt.Sprintf(`summariser="small-and-quick at %s"`, address)
	expect.Contains(t, regexp.MustCompile(`.*msg=session_started.*`).FindString(log), name)
	expect.Contains(t, log, fmt.Sprintf("outcome=summarised tokens=%d after=%d trigger=27200 window=32000 %s", e.Before, e.After, name))
	store, err := os.ReadFile(w.berthHome + "/berth.db")
	expect.NoError(t, err)
	expect.Lacks(t, log+run.stdout+run.stderr+string(store), "key-of-the")

	spent := 0
	for _, e := range w.events("message", "compression") {
		spent += e.Usage.Input
	}
	expect.Equal(t, "the summariser's tokens count", e.Usage.Input > 0 && spent == run.info().Usage.Input, true)
}

func TestAnUnsetVariableForTheSummariserIsANotice(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model, summariser := w.serveWindow(16_000, inTurn(thenDone(printings(1, 30, 600))...)), scripted.New(inTurn(scripted.Say("The notes.")))
	w.settings(withSummariser, w.listen(summariser))
	run := w.berth("run", "the task").want(0)
	w.wantNoRefusals(model)
	notice, _, _ := strings.Cut(run.stderr, "›")
	expect.Contains(t, notice, "note: ", "without a summariser", "SUMMARISER_KEY")
	expect.Contains(t, run.stderr, "compression: digested")
	expect.Equal(t, "requests without the key", len(summariser.Requests()), 0)
}

func TestTheSummarisersLimitsEachEndItsWait(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"compression.context_timeout_seconds", "compression.context_total_ceiling_seconds", "auxiliary.compression.timeout"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.serveWindow(16_000, inTurn(thenDone(printings(1, 20, 600))...))
			w.serveSummariser(0, scripted.Steps(scripted.Reply{Text: "Half of the notes", Stall: true}))
			w.configure("compression.context_timeout_seconds=0", setting+"=1")
			run := w.berth("run", "the task").want(0)
			expect.Contains(t, run.stderr, "the summariser gave nothing", setting)
			expect.Lacks(t, run.stderr, "Half of the notes")
		})
	}
}

func TestCtrlCWhileCompressingLosesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serveWindow(16_000, inTurn(thenDone(printings(1, 20, 600))...))
	summariser := w.serveSummariser(0, scripted.Steps(scripted.Reply{Stall: true}))
	run := w.spawn("run", "the task")
	w.until("the summariser's request", func() bool { return len(summariser.Requests()) > 0 })
	expect.NoError(t, run.cmd.Process.Signal(os.Interrupt))
	run.wait().want(130)
	expect.Contains(t, w.berth("log", "--json", "last").want(0).stdout, `"outcome":"unchanged"`)

	summariser = w.serveSummariser(0, scripted.Steps(scripted.Say("The notes.")))
	w.berth("run", "-c").want(0)
	w.wantNoRefusals(model)
	expect.Contains(t, userText(summariser.Requests()[0]), "step-2\n")
	expect.Equal(t, "results", len(w.events("tool_result")), 20)
}
