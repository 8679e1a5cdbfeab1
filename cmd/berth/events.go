package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/session"
)

// live shows a run as it happens: the model's text, and one line for each tool call.
type live struct {
	*progress
	tree    *tree
	session string
	// streamed is the text of the reply that is arriving, and said that of the last whole one.
	streamed strings.Builder
	said     string
	call     agent.ToolCall
	// started is the last banner. A chat starts its session anew for each message.
	started agent.SessionStarted
}

func newLive(p *progress) *live { return &live{progress: p, tree: &tree{progress: p}} }

func (l *live) show(record agent.Record) {
	if l.tree.show(record) {
		return
	}
	// A child that is not in the tree is just starting, or being tidied up after.
	if _, isNotice := record.Event.(agent.Notice); l.session != "" && record.Session != l.session && !isNotice {
		return
	}
	switch e := record.Event.(type) {
	case agent.Verify:
		l.lines(verifyLine(l.screen, e))
	case agent.SessionStarted:
		l.session = record.Session
		l.busy("")
		line := banner(l.screen, record.Session, e)
		if e.Resumed, e.Summariser = false, ""; e != l.started {
			l.started = e
			l.lines(line)
		}
	case agent.Text:
		l.streamed.WriteString(string(e))
		l.text(inert(string(e)))
	case agent.Message:
		if e.Role == model.Assistant {
			l.said = l.streamed.String()
			l.streamed.Reset()
			l.busy("")
			l.lines("")
		}
	case agent.ModelRetry, agent.ModelFallback:
		l.streamed.Reset()
		l.lines(incidentLine(l.screen, e))
	case agent.Compression, agent.Guardrail:
		l.lines(incidentLine(l.screen, e))
	case agent.ToolCall:
		l.call = e
		// On a terminal the spinner shows the call, and its line comes with the result.
		if l.screen.terminal {
			l.busy(callText(e))
		} else {
			l.busy("")
			l.showCall(agent.ToolResult{}, !l.compact.Load())
		}
	case agent.ToolResult:
		l.busy("")
		l.showCall(e, e.ID == l.call.ID && (e.Failed && l.compact.Load() || l.screen.terminal && !l.compact.Load()))
	default:
		l.notices(record)
	}
}

func (l *live) showCall(result agent.ToolResult, wanted bool) {
	if wanted {
		l.lines(callLine(l.screen, l.call, result))
	}
}

func banner(s *screen, id string, e agent.SessionStarted) string {
	details := []string{e.Backend, confinement(e.Confined), "network " + e.Network, fmt.Sprintf("from %.8s", e.Base)}
	if e.Model != "" {
		details = append([]string{inert(e.Model)}, details...)
	}
	if e.Resumed {
		details = append(details, "resumed")
	}
	return s.style(bold, id) + " " + s.style(dim, "("+strings.Join(details, ", ")+")") + "\n"
}

func confinement(confined bool) string {
	if confined {
		return "confined"
	}
	return "not confined"
}

// callText returns a tool's name with the arguments that say most about a call.
func callText(call agent.ToolCall) string {
	var a struct {
		Command, Path, Pattern, Action, Goal, Query, Name string
		URLs                                              []string
		SessionID                                         string `json:"session_id"`
		Todos, Tasks                                      []any
	}
	_ = json.Unmarshal(call.Arguments, &a) // as much as can be read
	text := strings.TrimSpace(cmp.Or(a.Command, a.Goal, a.Query, strings.Join(a.URLs, " "), a.Pattern+" "+a.Path+a.Action+" "+a.SessionID+a.Name))
	if len(a.Todos) > 0 {
		text = plural(len(a.Todos), "item")
	} else if len(a.Tasks) > 0 {
		text = plural(len(a.Tasks), "task")
	}
	return call.Tool + " " + text
}

func callLine(s *screen, call agent.ToolCall, result agent.ToolResult) string {
	mark, why := s.style(cyan, "›"), ""
	if result.Failed {
		// A command's result ends with its status, and an error begins with its cause.
		output, _, _ := strings.Cut(result.Output, "\n\n[Berth] Warning: ")
		lines := strings.Split(output, "\n")
		why = lines[len(lines)-1]
		if strings.HasPrefix(result.Output, "Error: ") {
			why = lines[0]
		}
		if call.Tool == "delegate_task" && !strings.HasPrefix(result.Output, "Error: ") {
			why = "nothing was merged"
		}
		mark, why = s.style(red, "✗"), "  "+oneLine(why, s.columns()/2)
	}
	return mark + " " + oneLine(callText(call), s.columns()-3-len(why)) + s.style(dim, why) + "\n"
}

// logLines returns a stored event as `berth log` prints it.
func logLines(s *screen, record agent.Record) string {
	var text string
	switch e := record.Event.(type) {
	case agent.SessionStarted:
		text = banner(s, record.Session, e)
	case agent.Message:
		if e.Text == "" {
			return ""
		}
		text = s.style(bold, string(e.Role)+":") + " " + inert(e.Text)
	case agent.ToolCall:
		text = s.style(cyan, "›") + " " + inert(callText(e))
	case agent.ToolResult:
		text = "  " + strings.ReplaceAll(inert(lastLines(e.Output, 8)), "\n", "\n  ")
	case agent.Checkpoint:
		text = s.style(dim, "checkpoint "+checkpointText(e))
	case agent.ApprovalRequested:
		text = s.style(yellow, "request "+e.ID+":") + " " + inert(e.Command)
	case agent.Approval:
		text = approvalLine(s, e)
	case agent.Verify:
		text = verifyLine(s, e)
	case agent.ChildStarted:
		text = childStartLine(s, e)
	case agent.ChildFinished:
		text = childLine(s, e)
	case agent.Saved:
		text = savedLine(s, e)
	case agent.Notice:
		text = noticeLine(s, string(e))
	case agent.Reset:
		text = s.style(bold, "a fresh conversation") + " (" + e.By + ")"
	case agent.LastChance:
		text = s.style(dim, "the model has had a last chance to save to its memory")
	case agent.Step:
		if text = stepLine(s, e); text == "" {
			return ""
		}
	case agent.SessionFinished:
		text = s.style(bold, "finished: "+string(e.StopReason)) + " " + inert(e.StopDetail)
	default:
		text = incidentLine(s, e)
	}
	text = strings.ReplaceAll(strings.TrimRight(text, " \n"), "\n", "\n         ")
	return s.style(dim, record.Time.Local().Format("15:04:05")) + " " + text + "\n"
}

func noticeLine(s *screen, text string) string {
	return s.style(yellow, "note:") + " " + inert(text) + "\n"
}

// printNotices is for a user who has not seen them as they came.
func printNotices(s *screen, info session.Info) {
	for _, notice := range info.Notices {
		s.printf("%s", noticeLine(s, notice))
	}
}

func lastLines(text string, most int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if extra := len(lines) - most; extra > 0 {
		lines = append([]string{"(" + plural(extra, "line") + " before; --json has all)"}, lines[extra:]...)
	}
	return strings.Join(lines, "\n")
}

func checkpointText(c agent.Checkpoint) string {
	shown := c.Paths[:min(len(c.Paths), 3)]
	text := fmt.Sprintf("%d  %.8s  %-5s  %s", c.Number, c.Commit, c.Reason, oneLine(strings.Join(shown, ", "), 100))
	if c.Files > len(shown) {
		text += fmt.Sprintf(" and %d more", c.Files-len(shown))
	}
	return strings.TrimSpace(text)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
