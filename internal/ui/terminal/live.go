package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
)

// Live shows a run as it happens: the model's text, one line for each tool call, and the children at work.
// Its methods serve one goroutine at a time.
type Live struct {
	progress *Progress
	tree     view.Tree
	session  string
	// streamed is the text of the reply that is arriving, and said that of the last whole reply.
	streamed strings.Builder
	said     string
	// calls are those that have no result yet. Calls that only read run side by side.
	calls []agent.ToolCall
	// started is the last banner. A chat starts its session anew for each message.
	started agent.SessionStarted
}

// NewLive returns a view of a run that has not started yet.
func NewLive(progress *Progress) *Live { return &Live{progress: progress} }

// Reset readies the view for another session.
func (l *Live) Reset() { *l = Live{progress: l.progress} }

// Said returns the model's last whole reply, as it was shown.
func (l *Live) Said() string { return l.said }

// NoteText counts a piece of the model's reply that the caller has shown in a way of its own.
func (l *Live) NoteText(text string) { l.streamed.WriteString(text) }

// Show shows an event of the session, or of a session below it.
func (l *Live) Show(record agent.Record) {
	if l.tree.Update(record) {
		l.showChild(record)
		l.progress.setActivities(l.tree.Activities())
		return
	}
	// A child that is not in the tree is just starting, or being tidied up after.
	if _, isNotice := record.Event.(agent.Notice); l.session == "" || record.Session == l.session || isNotice {
		l.showOwn(record)
	}
}

// showChild gives a line that stays to a child or a step that has ended. One that is at work has a row that is redrawn.
func (l *Live) showChild(record agent.Record) {
	switch e := record.Event.(type) {
	case agent.Step:
		l.progress.ShowEvent(record)
	case agent.ChildStarted:
		if !l.progress.screen.terminal {
			l.progress.ShowEvent(record)
		}
	case agent.ChildFinished:
		if e.Step == "" || e.Item != "" { // else the step's own line follows
			l.progress.ShowEvent(record)
		}
	case agent.Notice:
		l.progress.Note(record.Session + ": " + string(e))
	case agent.ApprovalRequested, agent.Approval:
		l.progress.Notices(record)
	}
}

func (l *Live) showOwn(record agent.Record) {
	p := l.progress
	switch e := record.Event.(type) {
	case agent.Hook, agent.Verify, agent.Compression, agent.Guardrail, agent.Attached:
		p.ShowEvent(record)
	case agent.Tail:
		p.setTail(string(e))
	case agent.SessionStarted:
		l.session = record.Session
		l.calls = nil
		p.Busy("")
		e.Resumed = false
		e.Summariser = ""
		if e != l.started {
			l.started = e
			p.ShowEvent(record)
		}
	case agent.Text:
		l.NoteText(string(e))
		p.Text(display.Inert(string(e)))
	case agent.Message:
		if e.Role == model.Assistant {
			l.said = l.streamed.String()
			l.streamed.Reset()
			p.Busy("")
			p.Lines("")
		}
	case agent.ModelRetry, agent.ModelFallback, agent.ReplyDiscarded:
		l.streamed.Reset()
		p.ShowEvent(record)
	case agent.ToolCall:
		l.startCall(e)
	case agent.ToolResult:
		l.endCall(e)
	default:
		p.Notices(record)
	}
}

// startCall has the spinner show a call on a terminal, where the call's line comes with its result.
func (l *Live) startCall(call agent.ToolCall) {
	l.calls = append(l.calls, call)
	if l.progress.screen.terminal {
		summary := view.CallSummary(call)
		if len(l.calls) > 1 {
			summary = fmt.Sprintf("%d calls: %s", len(l.calls), summary)
		}
		l.progress.Busy(summary)
		return
	}
	l.progress.Busy("")
	if !l.progress.Compact() {
		l.progress.Show(view.Call(call, agent.ToolResult{}, l.progress.screen.Columns()))
	}
}

func (l *Live) endCall(result agent.ToolResult) {
	l.progress.Busy("")
	wanted := l.progress.screen.terminal
	if l.progress.Compact() {
		wanted = result.Failed
	}
	i := slices.IndexFunc(l.calls, func(call agent.ToolCall) bool { return call.ID == result.ID })
	if wanted && i >= 0 {
		l.progress.Show(view.Call(l.calls[i], result, l.progress.screen.Columns()))
	}
	if i >= 0 {
		l.calls = slices.Delete(l.calls, i, i+1)
	}
}
