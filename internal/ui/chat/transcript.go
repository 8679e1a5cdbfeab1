package chat

import (
	"cmp"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/markdown"
	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// mostEditRows is how much of one step's patch is shown.
const mostEditRows = 30

// A transcript shows a chat at the terminal: what a run shows, with the answers as Markdown and the edits as patches.
type transcript struct {
	progress *terminal.Progress
	live     *terminal.Live
	session  string
	answer   *markdown.Renderer
	output   commandOutput
	// held is a carriage return whose newline may come with the next text.
	held string

	// The status line is made of these, so they change only in [terminal.Progress.Update].
	status session.Status
	files  int
	// mode and question are empty unless the chat is in a mode, or has asked a question that still stands.
	mode, question string
}

func (t *transcript) greet(status session.Status) {
	t.setStatus(status)
	if t.progress.Compact() {
		t.progress.Show(view.Row{view.Strong.Text("Berth"), view.Faint.Text(" /help lists the commands")})
		return
	}
	t.progress.ShowMarkdown(view.Greeting(status))
	t.progress.Show(view.Remark(view.ChatKeys))
}

func (t *transcript) show(record agent.Record) {
	if message, ok := record.Event.(agent.Message); ok && message.Usage != nil {
		t.count(*message.Usage, record.Session == t.session)
	}
	if request, ok := record.Event.(agent.ModelRequest); ok {
		t.count(request.Usage, record.Session == t.session && !request.Failed)
	}
	if t.session != "" && record.Session != t.session {
		t.live.Show(record)
		return
	}
	switch e := record.Event.(type) {
	case agent.SessionStarted:
		t.session = record.Session
		if !t.progress.Compact() {
			t.live.Show(record)
		}
	case agent.Text:
		t.stream(string(e))
	case agent.Saved:
		t.progress.ShowEvent(record)
	case agent.Edits:
		if !t.progress.Compact() {
			t.progress.Show(view.Patch(string(e), mostEditRows, t.progress.Screen().Columns())...)
		}
	case agent.ToolCall:
		t.showCall(e.ID, record)
	case agent.ToolResult:
		t.showCall(e.ID, record)
		if e.ID != "" {
			t.progress.Show(view.FailedOutput(e, t.progress.Screen().Columns())...)
		}
	case agent.Message, agent.ModelRetry, agent.ModelFallback, agent.ReplyDiscarded:
		t.endAnswer()
		t.live.Show(record)
	default:
		t.live.Show(record)
	}
}

// showCall leaves out the user's commands, whose output speaks for itself.
func (t *transcript) showCall(id string, record agent.Record) {
	if id != "" {
		t.live.Show(record)
	}
}

func (t *transcript) stream(text string) {
	if t.answer == nil {
		t.answer = t.progress.Screen().Markdown()
		if !t.progress.Compact() {
			t.progress.Lines("\n")
		}
	}
	t.live.NoteText(text)
	text = t.held + text
	whole := strings.TrimSuffix(text, "\r")
	t.held = text[len(whole):]
	t.progress.Advance(t.answer.Write(display.Inert(whole)), t.answer.Pending())
}

func (t *transcript) endAnswer() {
	if t.answer != nil {
		t.progress.Advance(t.answer.Flush(), nil)
		t.answer = nil
		t.held = ""
	}
}

// conclude says how a message has ended, unless that was as it should.
func (t *transcript) conclude(info session.Info) {
	t.endAnswer()
	t.noteFiles(info)
	reason := *info.StopReason
	if reason == agent.Completed {
		return
	}
	if info.Answer != t.live.Said() && reason != agent.Interrupted && info.Error == "" { // Berth's own summary
		t.progress.ShowMarkdown(info.Answer)
	}
	t.progress.Show(view.TurnStopped(reason))
}

func (t *transcript) count(usage model.Usage, own bool) {
	t.progress.Update(func() {
		t.status.Usage = t.status.Usage.Plus(usage)
		if own {
			t.status.Tokens = usage.Input + usage.Output
		}
	})
}

// noteFiles updates the count of changed files. It may be called on a nil transcript.
func (t *transcript) noteFiles(info session.Info) {
	if t != nil && info.Session != "" {
		t.progress.Update(func() { t.files = len(info.ChangedFiles) })
	}
}

func (t *transcript) setStatus(status session.Status) {
	t.progress.Update(func() { t.status = status })
}

// setMode and setQuestion may be called on a nil transcript.
func (t *transcript) setMode(mode string) {
	if t != nil {
		t.progress.Update(func() { t.mode = mode })
	}
}

func (t *transcript) setQuestion(question string) {
	if t != nil {
		t.progress.Update(func() { t.question = question })
	}
}

func (t *transcript) statusLine(width int) view.Row {
	return view.StatusLine(t.mode, cmp.Or(t.question, view.ChatStatus(t.status, t.files)), width)
}

// recall shows the end of a conversation that goes on.
func (t *transcript) recall(exchanges []session.Exchange) {
	const most, messageLines, answerLines, lastAnswerLines = 3, 4, 8, 40
	width := t.progress.Screen().Columns()
	if earlier := len(exchanges) - most; earlier > 0 {
		t.progress.Show(view.Row{}, view.Remark("`berth log "+t.status.Session+"` shows the earlier messages"))
		exchanges = exchanges[earlier:]
	}
	for i, exchange := range exchanges {
		message, remark := view.FirstLines(exchange.Message, messageLines, width)
		t.progress.Show(append(view.Said(message), remark...)...)
		if exchange.Answer == "" {
			continue
		}
		lines := answerLines
		if i == len(exchanges)-1 {
			lines = lastAnswerLines
		}
		answer, remark := view.FirstLines(exchange.Answer, lines, width)
		t.progress.Lines("\n")
		t.progress.ShowMarkdown(answer)
		t.progress.Show(remark...)
	}
}

// commandOutput shows inert text line by line, and its unfinished end in place.
type commandOutput struct {
	progress *terminal.Progress
	rest     string
}

func (o *commandOutput) Write(p []byte) (int, error) {
	const longest = 64 << 10
	lines := strings.Split(o.rest+string(p), "\n")
	for i, line := range lines { // a progress bar has overwritten what is before its last return
		lines[i] = line[strings.LastIndexByte(strings.TrimRight(line, "\r"), '\r')+1:]
	}
	o.rest = lines[len(lines)-1]
	if len(o.rest) > longest {
		lines = append(lines, "")
		o.rest = ""
	}
	var pending []string
	if o.rest != "" {
		pending = []string{display.OneLine(strings.TrimRight(o.rest, "\r"), o.progress.Screen().Columns()-1)}
	}
	o.progress.Advance(lines[:len(lines)-1], pending)
	return len(p), nil
}

func (o *commandOutput) flush() {
	if o.rest != "" {
		_, _ = o.Write([]byte("\n"))
	}
}
