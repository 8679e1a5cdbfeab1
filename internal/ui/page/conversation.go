package page

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

const (
	// entriesAtOnce is how many entries one page of a conversation has.
	entriesAtOnce = 200
	// outputAtOnce is how many bytes of an output come with the page.
	outputAtOnce = 8 << 10
)

// An entry is one thing in a conversation.
type entry struct {
	// Number is that of its first event, from 1.
	Number int
	Time   time.Time
	// Kind is user, model, berth, call, checkpoint or event.
	Kind string
	// Text is a message's text, or a call's arguments. Row words anything else.
	Text string
	Row  view.Row
	// Output is that of a call, a hook or a check. If it is cut, Whole is the number of the event that has it.
	Output  string
	Whole   int
	Pending bool
	Failed  bool
	// Checkpoint is the change that a call has made, or that has come from elsewhere.
	Checkpoint *agent.Checkpoint
	// Child is the session that the entry is about.
	Child string

	call agent.ToolCall
}

// A transcript makes entries of events, and keeps the last of them.
type transcript struct {
	Entries []*entry
	// Earlier says that entries have been dropped from the beginning. Later says that the events go on after the last entry.
	Earlier, Later bool
	events         int
	// answered is the call whose result was the latest event.
	answered *entry
}

var errEnough = errors.New("enough events")

func (t *transcript) add(record agent.Record) {
	t.events++
	next := &entry{Number: t.events, Time: record.Time.Local(), Kind: "event", Row: view.Event(record, width)}
	answered := t.answered
	t.answered = nil
	switch e := record.Event.(type) {
	case agent.Message:
		next.setMessage(e)
	case agent.ToolCall:
		next.Kind, next.call, next.Pending = "call", e, true
		next.Row = view.Call(e, agent.ToolResult{}, width)
		next.Text = argumentsOf(e)
	case agent.ToolResult:
		t.addResult(e)
		return
	case agent.Checkpoint:
		if answered != nil && e.Reason == "work" {
			answered.Checkpoint = &e
			return
		}
		next.Kind, next.Checkpoint = "checkpoint", &e
	case agent.Verify:
		next.setVerdict(e.Output, !e.Passed)
	case agent.Hook:
		next.setVerdict(e.Output, !e.Passed)
	case agent.ChildStarted:
		next.Child = e.Child
	case agent.ChildFinished:
		next.Child = e.Child
	}
	if next.Row == nil {
		return
	}
	place := len(t.Entries)
	// The starting checkpoint can be recorded during the first call, but it has the files from before that call.
	for next.Checkpoint != nil && next.Checkpoint.Reason == "start" && place > 0 && t.Entries[place-1].Pending {
		place--
	}
	t.Entries = slices.Insert(t.Entries, place, next)
	if len(t.Entries) > entriesAtOnce {
		dropped := t.Entries[0].Number
		t.Entries = slices.DeleteFunc(t.Entries, func(e *entry) bool { return e.Number <= dropped })
		t.Earlier = true
	}
}

// complete takes an event from after the last entry, if it is the result or the change of a call among the entries.
// It returns errEnough once no call waits for anything.
func (t *transcript) complete(record agent.Record) error {
	_, isResult := record.Event.(agent.ToolResult)
	checkpoint, _ := record.Event.(agent.Checkpoint)
	if isResult || t.answered != nil && checkpoint.Reason == "work" {
		t.add(record)
		return nil
	}
	t.events++
	t.answered = nil
	t.Later = true
	if !slices.ContainsFunc(t.Entries, func(e *entry) bool { return e.Pending }) {
		return errEnough
	}
	return nil
}

func (e *entry) setMessage(message agent.Message) {
	e.Text = message.Text
	for _, image := range message.Images {
		e.Text += "\n[picture: " + image.String() + "]"
	}
	switch {
	case message.Role != model.User:
		e.Kind = "model"
	case strings.HasPrefix(message.Text, "[Berth]"):
		e.Kind = "berth"
	default:
		e.Kind = "user"
	}
}

// setVerdict shows a check or a hook as a call is shown. The row loses the end of the output, which the terminal prints.
func (e *entry) setVerdict(output string, failed bool) {
	e.Kind, e.Failed = "call", failed
	e.Row = e.Row[:2]
	e.setOutput(output, e.Number)
}

func (e *entry) setOutput(output string, event int) {
	e.Output = output
	if len(output) > outputAtOnce {
		e.Output, e.Whole = display.WholeRunes(output[:outputAtOnce]), event
	}
}

// addResult gives a result to the latest call that waits for it. The user's own commands have no ids.
func (t *transcript) addResult(result agent.ToolResult) {
	for _, e := range slices.Backward(t.Entries) {
		if e.Pending && e.call.ID == result.ID {
			e.Pending, e.Failed = false, result.Failed
			e.Row = view.Call(e.call, result, width)
			e.setOutput(result.Output, t.events)
			t.answered = e
			return
		}
	}
}

// argumentsOf returns a call's arguments, each on its own lines, unless its summary says it all.
func argumentsOf(call agent.ToolCall) string {
	var text strings.Builder
	arguments := gjson.ParseBytes(call.Arguments)
	arguments.ForEach(func(name, value gjson.Result) bool {
		shown := value.String()
		if len(shown) > outputAtOnce {
			shown = display.WholeRunes(shown[:outputAtOnce]) + "… (cut, of " + size(int64(len(shown))) + ")"
		}
		if !strings.Contains(display.OneLine(view.CallSummary(call), width/2), shown) {
			fmt.Fprintf(&text, "%s: %s\n", name, shown)
		}
		return true
	})
	return text.String()
}

func (s *server) conversation(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	before, _ := strconv.Atoi(r.FormValue("before")) // without a number, the page has the latest entries
	t := &transcript{}
	err := s.Client.Log(r.Context(), review.Session, false, func(record agent.Record) error {
		if before > 0 && t.events+1 >= before {
			return t.complete(record)
		}
		t.add(record)
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return s.showSession(w, r, review, "conversation", t)
}

// output serves the whole output of one event, as plain text.
func (s *server) output(w http.ResponseWriter, r *http.Request) error {
	number, _ := strconv.Atoi(r.PathValue("n")) // no event has the number 0
	var text string
	err := s.Client.Log(r.Context(), r.PathValue("id"), false, func(record agent.Record) error {
		if number--; number != 0 {
			return nil
		}
		switch e := record.Event.(type) {
		case agent.ToolResult:
			text = e.Output
		case agent.Verify:
			text = e.Output
		case agent.Hook:
			text = e.Output
		}
		return errEnough
	})
	if !errors.Is(err, errEnough) {
		return errNoSuchPage
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, display.Inert(text)) //nolint:gosec // it is served as plain text
	return nil
}
