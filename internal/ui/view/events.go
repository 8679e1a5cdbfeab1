package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/ui/display"
)

// Event returns the wording of an event, or nil if there is nothing to say about the event.
func Event(record agent.Record, width int) Row {
	switch e := record.Event.(type) {
	case agent.SessionStarted:
		return banner(record.Session, e)
	case agent.Message:
		for _, image := range e.Images {
			e.Text += fmt.Sprintf("\n[picture: %s]", image)
		}
		if e.Text != "" {
			return Labelled(Strong.Textf("%s:", e.Role), display.Inert(e.Text))
		}
	case agent.Told:
		return Remark("left for the next step: " + e.Text)
	case agent.ToolCall:
		return Labelled(Accent.Text("›"), display.Inert(CallSummary(e)))
	case agent.ToolResult:
		return Rowf("%s", outputTail(e.Output))
	case agent.Checkpoint:
		return Row{Faint.Text("checkpoint " + checkpoint(e))}
	case agent.ApprovalRequested:
		return Labelled(Warning.Textf("request %s:", e.ID), display.Inert(e.Command))
	case agent.Approval:
		return decision(e)
	case agent.Hook:
		return hookResult(e)
	case agent.Verify:
		return checkResult(e)
	case agent.ChildStarted:
		return Labelled(Accent.Text("+"), stepPrefix(e.Step, e.Item)+e.Child+": "+display.OneLine(e.Title, 80))
	case agent.ChildFinished:
		return childEnd(e, width)
	case agent.Step:
		return stepEnd(e)
	case agent.Saved:
		return saved(e)
	case agent.Attached:
		return attached(e, width)
	case agent.Notice:
		return Note(string(e))
	case agent.Reset:
		return Labelled(Strong.Text("a fresh conversation"), fmt.Sprintf("(%s)", e.By))
	case agent.LastChance:
		return Remark("the model has had a last chance to save to its memory")
	case agent.ReplyDiscarded:
		return Remark(fmt.Sprintf("a reply was discarded, after %d tokens in and %d out", e.Usage.Input, e.Usage.Output))
	case agent.ModelRetry:
		return warning(fmt.Sprintf("attempt %d failed:", e.Attempt), fmt.Sprintf("%s; trying again in %.0f s", firstLine(e.Error), e.WaitSeconds))
	case agent.ModelFallback:
		return warning("fallback:", fallback(e))
	case agent.Compression:
		return warning("compression:", compression(e))
	case agent.Guardrail:
		return warning("guardrail:", fmt.Sprintf("%s (%s)", e.Text, e.Rule))
	case agent.SessionFinished:
		return Labelled(Strong.Textf("finished: %s", e.StopReason), display.Inert(e.StopDetail))
	}
	return nil
}

// LogEntry returns an event behind its time of day, with any further lines indented to match.
func LogEntry(record agent.Record, width int) Rows {
	event := Event(record, width)
	if event == nil {
		return nil
	}
	last := &event[len(event)-1]
	last.Text = strings.TrimRight(last.Text, " \n")
	entry := Labelled(Faint.Text(record.Time.Local().Format(time.TimeOnly)), "")
	for _, span := range event {
		entry = append(entry, span.Style.Text(strings.ReplaceAll(span.Text, "\n", "\n         ")))
	}
	return Rows{entry}
}

// Note returns something that the user should know.
func Note(text string) Row { return warning("note:", text) }

// Remark returns an aside, which is less important than a note.
func Remark(text string) Row { return Row{Faint.Text(display.Inert(text))} }

func warning(label, text string) Row { return Labelled(Warning.Text(label), display.Inert(text)) }

// CallSummary returns a tool's name, and what the tool says about the call's arguments. The text is not inert.
func CallSummary(call agent.ToolCall) string {
	return call.Tool + " " + tools.Summary(call.Tool, call.Arguments)
}

// Call returns a tool call on one line, with the cause if its result is a failure.
func Call(call agent.ToolCall, result agent.ToolResult, width int) Row {
	mark, cause := Accent.Text("›"), ""
	if result.Failed {
		mark = Bad.Text("✗")
		cause = "  " + display.OneLine(result.Cause, width/2)
	}
	return append(Labelled(mark, display.OneLine(CallSummary(call), width-3-len(cause))), Faint.Text(cause))
}

func banner(id string, e agent.SessionStarted) Row {
	details := fmt.Sprintf("%s, %s, network %s, from %.8s", e.Backend, confinement(e.Confined), e.Network, e.Base)
	if e.Model != "" {
		details = display.Inert(e.Model) + ", " + details
	}
	if e.Agent != "" {
		details = display.Inert(e.Agent) + " with " + details
	}
	if e.Resumed {
		details += ", resumed"
	}
	if e.Network == "open" {
		details += "; the broker is off"
	}
	return append(Labelled(Strong.Text(id), ""), Faint.Textf("(%s)", details))
}

func checkpoint(c agent.Checkpoint) string {
	paths, _ := first(c.Paths, 3)
	text := fmt.Sprintf("%d  %.8s  %-5s  %s", c.Number, c.Commit, c.Reason, display.OneLine(strings.Join(paths, ", "), 100))
	if c.Files > len(paths) {
		text += fmt.Sprintf(" and %d more", c.Files-len(paths))
	}
	return strings.TrimSpace(text)
}

func checkResult(e agent.Verify) Row {
	command := display.OneLine(e.Command, 100)
	if e.Passed {
		return Labelled(Good.Text("check passed:"), command)
	}
	return append(Labelled(Bad.Textf("check %d failed:", e.Attempt), command+"\n"), Faint.Text(outputTail(e.Output)))
}

func hookResult(e agent.Hook) Row {
	detail := display.OneLine(e.Name, 100)
	if len(e.Changed) > 0 {
		detail += ", which has changed " + display.OneLine(strings.Join(e.Changed, ", "), 200)
	}
	if e.Passed {
		return Labelled(Good.Text("hook passed:"), detail)
	}
	return append(Labelled(Bad.Text("hook failed:"), detail+"\n"), Faint.Text(outputTail(e.Output)))
}

func saved(e agent.Saved) Row {
	what := fmt.Sprintf("%s %s", e.Kind, display.OneLine(e.Name, 200))
	text := fmt.Sprintf("%s, %s: %s", strings.TrimSpace(what), e.Action, display.OneLine(e.Text, 10_000))
	row := Labelled(Warning.Text("saved:"), strings.TrimSuffix(text, ": "))
	if e.Scope == "repository" {
		row = append(row, Faint.Textf(" (for this repository only, in %s)", display.OneLine(e.Path, 1000)))
	}
	return row
}

func fallback(e agent.ModelFallback) string {
	if e.Error == "" {
		return fmt.Sprintf("%s (%s) answers again", e.To, e.ToProvider)
	}
	return fmt.Sprintf("%s; going on with %s (%s)", firstLine(e.Error), e.To, e.ToProvider)
}

func compression(e agent.Compression) string {
	text := fmt.Sprintf("%s, from %d to %d tokens of %d", e.Outcome, e.Before, e.After, e.Window)
	if e.Outcome == string(compress.Restored) {
		text = "taken back, since the smaller request got no answer either"
	} else if e.Before == e.After {
		text = fmt.Sprintf("%d tokens of %d go as they are", e.Before, e.Window)
	}
	if e.Error != "" {
		text += "; the summariser gave nothing: " + firstLine(e.Error)
	}
	return text
}
