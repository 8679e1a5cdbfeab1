package main

import (
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/markdown"
	"github.com/berth/berth/session"
)

// mostEditRows is how much of one step's patch is shown.
const mostEditRows = 30

// chatView shows a chat at the terminal: what a run shows, with the answers as Markdown and the edits as patches.
type chatView struct {
	*live
	answer *markdown.Renderer
	output commandOutput
	// held is a carriage return whose newline may come with the next text.
	held string

	// The progress's lock guards these, which the status line is made of.
	status session.Status
	files  int
}

func newChatView(p *progress) *chatView {
	return &chatView{live: newLive(p), output: commandOutput{progress: p}}
}

func (v *chatView) greet(status session.Status) {
	s := v.screen
	v.status = status
	if v.compact.Load() {
		v.lines(s.style(bold, "Berth") + " " + s.style(dim, "/help lists the commands") + "\n")
		return
	}
	where := "It works on a copy until you /merge."
	if status.InPlace {
		where = "It works in this folder itself."
	} else if status.NoRepository {
		where = "This folder is in no git repository, so it works apart from your files."
	}
	if status.Session != "" {
		where = "This goes on with " + status.Session + ". " + where
	}
	v.lines(renderAnswer(s, "**Berth** with `"+inert(status.Model)+"` on `"+status.Backend+"`. "+where) +
		s.style(dim, "/help lists the commands. Ctrl-C stops a step, and Ctrl-D leaves.") + "\n")
}

func (v *chatView) show(record agent.Record) {
	if message, ok := record.Event.(agent.Message); ok && message.Usage != nil {
		v.count(*message.Usage, record.Session == v.session)
	}
	if v.session != "" && record.Session != v.session {
		v.live.show(record)
		return
	}
	switch e := record.Event.(type) {
	case agent.SessionStarted:
		if v.session = record.Session; !v.compact.Load() {
			v.live.show(record)
		}
	case agent.Text:
		v.stream(string(e))
	case agent.Saved:
		v.lines(savedLine(v.screen, e))
	case agent.Edits:
		if !v.compact.Load() {
			v.lines(renderPatch(v.screen, string(e), mostEditRows))
		}
	case agent.ToolCall:
		v.showOwn(e.ID, record)
	case agent.ToolResult:
		v.showOwn(e.ID, record)
	case agent.Message, agent.ModelRetry, agent.ModelFallback:
		v.endAnswer()
		v.live.show(record)
	default:
		v.live.show(record)
	}
}

// showOwn leaves out the user's commands, whose output speaks for itself.
func (v *chatView) showOwn(id string, record agent.Record) {
	if id != "" {
		v.live.show(record)
	}
}

func (v *chatView) stream(text string) {
	if v.answer == nil {
		v.answer = markdown.New(func() int { return v.screen.columns() - 1 }, v.screen.colour)
		if !v.compact.Load() {
			v.lines("\n")
		}
	}
	v.streamed.WriteString(text)
	text = v.held + text
	whole := strings.TrimSuffix(text, "\r")
	v.held = text[len(whole):]
	v.advance(v.answer.Write(inert(whole)), v.answer.Pending())
}

func (v *chatView) endAnswer() {
	if v.answer != nil {
		v.advance(v.answer.Flush(), nil)
		v.answer, v.held = nil, ""
	}
}

// conclude says how a message has ended, unless that was as it should.
func (v *chatView) conclude(info session.Info) {
	v.endAnswer()
	v.noteFiles(info)
	reason := *info.StopReason
	if reason == agent.Completed {
		return
	}
	if info.Answer != v.said && reason != agent.Interrupted && info.Error == "" { // Berth's own summary
		v.lines(renderAnswer(v.screen, info.Answer))
	}
	v.lines(stopLine(v.screen, reason))
}

func stopLine(s *screen, reason agent.StopReason) string {
	return s.style(endings[reason].style, "the turn "+endings[reason].words) + s.style(dim, "; the session goes on") + "\n"
}

func (v *chatView) count(usage model.Usage, own bool) {
	v.update(func() {
		if v.status.Usage = v.status.Usage.Plus(usage); own {
			v.status.Tokens = usage.Input + usage.Output
		}
	})
}

// noteFiles may be called on a nil view.
func (v *chatView) noteFiles(info session.Info) {
	if v != nil && info.Session != "" {
		v.update(func() { v.files = len(info.ChangedFiles) })
	}
}

func (v *chatView) settle(status session.Status) { v.update(func() { v.status = status }) }

func (v *chatView) statusLine() string {
	s, cost := v.status, "cost unknown"
	if s.Usage.Cost != nil {
		cost = fmt.Sprintf("$%.4f", *s.Usage.Cost)
	} else if s.Usage.Input == 0 {
		cost = "$0"
	}
	name := s.Model[strings.LastIndexByte(s.Model, '/')+1:]
	parts := []string{oneLine(name, 24), s.Backend, fmt.Sprintf("%s/%s (%d%%)", thousands(s.Tokens), thousands(s.Window), 100*s.Tokens/max(s.Window, 1)), cost}
	if v.files > 0 {
		parts = append(parts, plural(v.files, "file"))
	}
	return strings.Join(parts, " · ")
}

func thousands(n int) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 10_000:
		return fmt.Sprintf("%.1fk", float64(n)/1000)
	}
	return fmt.Sprintf("%dk", n/1000)
}

// commandOutput shows inert text line by line, and its unfinished end in place.
type commandOutput struct {
	*progress
	rest string
}

func (o *commandOutput) Write(p []byte) (int, error) {
	const longest = 64 << 10
	lines := strings.Split(o.rest+string(p), "\n")
	for i, line := range lines { // a progress bar has overwritten what is before its last return
		lines[i] = line[strings.LastIndexByte(strings.TrimRight(line, "\r"), '\r')+1:]
	}
	if o.rest = lines[len(lines)-1]; len(o.rest) > longest {
		lines, o.rest = append(lines, ""), ""
	}
	var pending []string
	if o.rest != "" {
		pending = []string{oneLine(strings.TrimRight(o.rest, "\r"), o.screen.columns()-1)}
	}
	o.advance(lines[:len(lines)-1], pending)
	return len(p), nil
}

func (o *commandOutput) flush() {
	if o.rest != "" {
		_, _ = o.Write([]byte("\n"))
	}
}
