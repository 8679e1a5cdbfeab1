package ledger

import (
	"github.com/berth/berth/agent"
	"github.com/berth/berth/session/internal/summary"
)

const maxLogSize = 10 << 20

// log writes a line for an event to agent.log, without the text of
// messages or of tool calls. A log that cannot be written stops nothing.
func (b *Book) log(record agent.Record) {
	name, details := record.Event.Type(), []any(nil)
	switch e := record.Event.(type) {
	case agent.SessionStarted:
		details = []any{"model", e.Model, "backend", e.Backend, "confined", e.Confined, "network", e.Network, "base", e.Base, "summariser", e.Summariser}
	case agent.Message:
		details = []any{"role", e.Role}
		if len(e.Images) > 0 {
			details = append(details, "images", len(e.Images))
		}
		if e.Usage != nil {
			details = append(details, "input", e.Usage.Input, "cached", e.Usage.Cached, "output", e.Usage.Output)
		}
	case agent.ToolCall:
		details = []any{"tool", e.Tool}
	case agent.ToolResult:
		details = []any{"tool", e.Tool, "failed", e.Failed, "bytes", len(e.Output)}
		if len(e.Images) > 0 {
			details = append(details, "images", len(e.Images))
		}
	case agent.ReplyDiscarded:
		details = []any{"input", e.Usage.Input, "cached", e.Usage.Cached, "output", e.Usage.Output}
	case agent.ModelRequest:
		details = []any{"model", e.Model, "input", e.Usage.Input, "cached", e.Usage.Cached, "output", e.Usage.Output}
	case agent.ModelRetry:
		details = []any{"attempt", e.Attempt, "error", e.Error}
	case agent.ModelFallback:
		details = []any{"from", e.From, "to", e.To, "provider", e.ToProvider, "error", e.Error}
	case agent.Compression:
		details = []any{"outcome", e.Outcome, "tokens", e.Before, "after", e.After, "trigger", e.Trigger, "window", e.Window, "summariser", e.Summariser, "error", e.Error}
	case agent.Guardrail:
		details = []any{"rule", e.Rule, "action", e.Action, "tool", e.Tool, "count", e.Count}
	case agent.ApprovalRequested:
		details = []any{"id", e.ID, "reason", e.Reason}
	case agent.Approval:
		details = []any{"command", summary.Title(e.Command), "decision", e.Decision, "by", e.By, "reason", e.Reason}
	case agent.Checkpoint:
		details = []any{"number", e.Number, "reason", e.Reason, "files", e.Files}
	case agent.Hook:
		details = []any{"name", e.Name, "passed", e.Passed, "attempt", e.Attempt}
	case agent.Verify:
		details = []any{"passed", e.Passed, "attempt", e.Attempt, "command", summary.Title(e.Command)}
	case agent.ChildStarted:
		details = []any{"child", e.Child, "backend", e.Backend, "step", e.Step}
	case agent.ChildFinished:
		details = []any{"child", e.Child, "reason", e.StopReason, "files", e.Files, "merged", e.Merged}
	case agent.Saved:
		details = []any{"kind", e.Kind, "name", e.Name, "action", e.Action}
	case agent.Reset:
		details = []any{"by", e.By}
	case agent.Step:
		details = []any{"step", e.Step, "state", e.State, "reason", e.Reason}
	case agent.SessionFinished:
		details = []any{"reason", e.StopReason, "detail", e.StopDetail}
	case agent.Notice:
		details = []any{"text", string(e)}
	}
	if name != "" && record.Session != "" {
		b.logger.Info(name, append([]any{"session", record.Session}, details...)...)
	}
}
