package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// lastWord is what these tests' models say when they are asked to sum up.
const lastWord = "Got this far."

// event has the fields of every type of event.
type event struct {
	Session                               string
	Type, Role, Text, Output, Error       string
	Outcome, Rule, Action, Commit, Reason string
	From, To, Summariser                  string
	Failed                                bool
	Count, Trigger, Window                int
	Before                                int `json:"tokens_before"`
	After                                 int `json:"tokens_after"`
	Arguments                             struct{ Command string }
	Usage                                 usage
}

// events returns those of the newest session that have one of the types.
func (w *world) events(types ...string) []event {
	w.Helper()
	return w.parseEvents(w.berth("log", "--json", "last").want(0).stdout, types...)
}

func (w *world) parseEvents(lines string, types ...string) (events []event) {
	w.Helper()
	for line := range strings.Lines(lines) {
		var e event
		expect.NoError(w, json.Unmarshal([]byte(line), &e))
		if slices.Contains(types, e.Type) {
			events = append(events, e)
		}
	}
	return events
}

// configure takes KEY=VALUE pairs, for all later commands.
func (w *world) configure(settings ...string) {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		w.env = append(w.env, "BERTH_"+strings.ToUpper(strings.ReplaceAll(key, ".", "_"))+"="+value)
	}
}

// settings replaces Berth's config.yaml.
func (w *world) settings(format string, values ...any) {
	w.Helper()
	w.write(w.berthHome+"/config.yaml", fmt.Sprintf(format, values...))
}

// serveWindow sets up a main model that refuses a request of more than so many tokens.
func (w *world) serveWindow(window int, script scripted.Script) *scripted.Server {
	model := scripted.New(script)
	model.Window = window
	return w.serveModel(model)
}

// serveSummariser sets up one at an address of its own.
func (w *world) serveSummariser(window int, script scripted.Script) *scripted.Server {
	summariser := scripted.New(script)
	summariser.Window = window
	w.configure("auxiliary.compression.model="+scripted.Model, "auxiliary.compression.base_url="+w.listen(summariser))
	return summariser
}

func (w *world) wantNoRefusals(models ...*scripted.Server) {
	w.Helper()
	for _, model := range models {
		expect.Equal(w, "refused requests", strings.Join(model.Refusals(), "\n"), "")
	}
}

// wantStop checks that a run ended at a limit, such as "budget max_seconds", and left the file kept on its branch.
func (w *world) wantStop(run result, reason string) info {
	w.Helper()
	session := run.want(3).info()
	if session.StopDetail == nil || session.Branch == nil || session.Answer == "" {
		w.Fatalf("a stop needs a reason, a branch and a summary: %s", run.stdout)
	}
	expect.Equal(w, "reason", *session.StopReason+" "+*session.StopDetail, reason)
	expect.Equal(w, "the work", w.onBranch(session, "kept"), "kept")
	expect.Contains(w, run.stderr, "note: stopping.", "("+*session.StopDetail+")", "berth run -r "+session.Session)
	return session
}

// keep is the work that wantStop looks for.
var keep = terminal("echo kept > kept")

// inTurn gives each reply once, and then the last one again. Unlike
// [scripted.Steps], it is not put back by a compression. It sums up when it is offered no tools.
func inTurn(replies ...scripted.Reply) scripted.Script {
	var given atomic.Int32
	return summingUp(func(scripted.Request) scripted.Reply { return replies[min(int(given.Add(1)), len(replies))-1] })
}

func summingUp(script scripted.Script) scripted.Script {
	return func(request scripted.Request) scripted.Reply {
		if len(request.Tools) == 0 {
			return scripted.Say(lastWord)
		}
		return script(request)
	}
}

// printing is a call whose result has about so many tokens, and ends with its step's number.
func printing(step, tokens int) scripted.Reply {
	return terminal(fmt.Sprintf("printf '%%0%dd step-%d\\n' 0", 4*tokens, step))
}

func printings(first, last, tokens int) (calls []scripted.Reply) {
	for step := first; step <= last; step++ {
		calls = append(calls, printing(step, tokens))
	}
	return calls
}

var stepNumber = regexp.MustCompile(`step-(\d+)`)

// stepIn returns the number of the step that a command or a result belongs to, or zero.
func stepIn(text string) (step int) {
	if match := stepNumber.FindStringSubmatch(text); match != nil {
		step, _ = strconv.Atoi(match[1])
	}
	return step
}

// lastStep returns the number of the newest call that the model can see.
func lastStep(request scripted.Request) int {
	for _, message := range slices.Backward(request.Messages) {
		if len(message.Calls) > 0 {
			return stepIn(message.Calls[0].Arguments)
		}
	}
	return 0
}

func together(replies ...scripted.Reply) (all scripted.Reply) {
	for _, reply := range replies {
		all.Calls = append(all.Calls, reply.Calls...)
	}
	return all
}

func thenDone(calls ...[]scripted.Reply) []scripted.Reply {
	return append(slices.Concat(calls...), scripted.Say("done"))
}

func lastRequest(model *scripted.Server) scripted.Request {
	requests := model.Requests()
	return requests[len(requests)-1]
}

// userText returns all that a request says in the user's role, which includes Berth's own words.
func userText(request scripted.Request) string {
	var text strings.Builder
	for _, message := range request.Messages {
		if message.Role == "user" {
			text.WriteString(message.Text + "\n")
		}
	}
	return text.String()
}

// tokensIn counts as the scripted server does.
func tokensIn(request scripted.Request) int { return len(request.Body) / 4 }
