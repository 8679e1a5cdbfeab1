package agent

import (
	"encoding/json"
	"time"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/policy"
)

// Event is something that happened in a session. One stream of them feeds the
// terminal, the JSON output, the log and the store.
type Event interface {
	// Type is the event's name in JSON. It is empty for an event that is
	// only shown as it happens, and not kept.
	Type() string
}

// SessionStarted begins a turn, also one that resumes a session.
type SessionStarted struct {
	Model    string `json:"model,omitempty"`
	Backend  string `json:"backend"`
	Confined bool   `json:"confined"`
	Network  string `json:"network"`
	Base     string `json:"base"`
	Resumed  bool   `json:"resumed"`
	// Summariser names the model that would compress the conversation, and its endpoint.
	Summariser string `json:"summariser,omitempty"`
}

// Message is a message of the user's or the model's.
type Message struct {
	Role  model.Role   `json:"role"`
	Text  string       `json:"text"`
	Usage *model.Usage `json:"usage,omitempty"`
	// Summary marks the reply that follows a limit, which is not a turn.
	Summary bool `json:"summary,omitempty"`
	// Entry is the message as the conversation holds it.
	Entry model.Message `json:"-"`
}

// ToolCall is a call that is about to be checked and run.
type ToolCall struct {
	// ID is empty for the user's own command.
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Arguments is an object, or a string if the model's text was not JSON.
	Arguments json.RawMessage `json:"arguments"`
}

// ToolResult is what the model is told of a call.
type ToolResult struct {
	ID     string `json:"id"`
	Tool   string `json:"tool"`
	Output string `json:"output"`
	Failed bool   `json:"failed"`
	// Cause tells a person in one line why the call failed.
	Cause string `json:"cause,omitempty"`
	// Entry is the result as the conversation holds it.
	Entry model.Message `json:"-"`
}

// ModelRetry is a failed call to the model that will be made again.
type ModelRetry struct {
	Attempt     int     `json:"attempt"`
	Error       string  `json:"error"`
	WaitSeconds float64 `json:"wait_seconds"`
}

// ModelFallback is a change to another model. Without an Error, it is back to one that had failed before.
type ModelFallback struct {
	From         string `json:"from"`
	FromProvider string `json:"from_provider"`
	To           string `json:"to"`
	ToProvider   string `json:"to_provider"`
	Error        string `json:"error,omitempty"`
}

// Compression is an attempt to make the conversation smaller. Its sizes are in tokens.
type Compression struct {
	// Outcome is summarised, digested (without a model), cut, unchanged or restored.
	Outcome string `json:"outcome"`
	Before  int    `json:"tokens_before"`
	After   int    `json:"tokens_after"`
	Trigger int    `json:"trigger"`
	Window  int    `json:"window"`

	Summariser string      `json:"summariser"`
	Usage      model.Usage `json:"usage"`
	// Error says why the summariser gave no summary.
	Error string `json:"error,omitempty"`
	// State is the conversation from now on, unless that is unchanged.
	State *compress.State `json:"-"`
}

// Guardrail is a rule that a tool call has met.
type Guardrail struct {
	Rule string `json:"rule"`
	// Action is warn, refuse or stop.
	Action string `json:"action"`
	Tool   string `json:"tool"`
	Count  int    `json:"count"`
	Text   string `json:"text"`
}

// ApprovalRequested is a question that has begun to wait for a person.
type ApprovalRequested struct {
	ID      string `json:"id"`
	Command string `json:"command"`
	Reason  string `json:"reason"`
	// Queued says that it is not put at the terminal.
	Queued bool `json:"queued"`
}

// Approval is a decision other than a plain allow.
type Approval struct {
	Command  string         `json:"command"`
	Decision policy.Verdict `json:"decision"`
	// By is user, policy, a setting's key, or why no answer came: unattended, timeout, interruption or error.
	By     string `json:"by"`
	Reason string `json:"reason"`
	// Scope is once, session or always, where a user has approved. Earlier says that this was of another call.
	Scope   string `json:"scope,omitempty"`
	Earlier bool   `json:"earlier,omitempty"`
}

// Checkpoint is a state of the session's files that undo can go back to.
type Checkpoint struct {
	Number int    `json:"number"`
	Commit string `json:"commit"`
	// Reason is start, setup, work, child, steps, edit or undo.
	Reason string `json:"reason"`
	// Files counts the files that changed, and Paths has the first of them.
	Files int      `json:"files"`
	Paths []string `json:"paths"`
}

// Saved is a write to memory or to a skill, which outlives the sandbox.
type Saved struct {
	// Kind is memory, user or skill. Name is a skill's, with the path of a file in it.
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Action string `json:"action"`
	// Text is a memory's entry, or a skill's description.
	Text string `json:"text,omitempty"`
	// Scope is shared, or repository if only that repository's sessions get it. Path is the file or folder on the host.
	Scope string `json:"scope,omitempty"`
	Path  string `json:"path,omitempty"`
}

// SessionFinished ends a turn.
type SessionFinished struct {
	StopReason StopReason `json:"stop_reason"`
	StopDetail string     `json:"stop_detail,omitempty"`
	Answer     string     `json:"answer"`
	Branch     string     `json:"branch,omitempty"`
}

// Text is the next piece of a reply that is arriving.
type Text string

// Waiting says what the session is busy with, and how far that is if Total is
// set. With nothing in For, the wait is over.
type Waiting struct {
	For         string
	Done, Total int
	// Bytes says that those count bytes.
	Bytes bool
	// Limit, unless it is zero, is the longest that the wait can take.
	Limit time.Duration
	// Silent is set on a wait that is announced again and again while it
	// advances. It names the wait since the last time, and Limit bounds only that.
	Silent string
	// Sandbox marks the sandbox's own work, which goes on beside the loop's.
	Sandbox bool
}

// Type implements [Event].
func (SessionStarted) Type() string { return "session_started" }

// Type implements [Event].
func (Message) Type() string { return "message" }

// Type implements [Event].
func (ToolCall) Type() string { return "tool_call" }

// Type implements [Event].
func (ToolResult) Type() string { return "tool_result" }

// Type implements [Event].
func (ModelRetry) Type() string { return "model_retry" }

// Type implements [Event].
func (ModelFallback) Type() string { return "model_fallback" }

// Type implements [Event].
func (Compression) Type() string { return "compression" }

// Type implements [Event].
func (Guardrail) Type() string { return "guardrail" }

// Type implements [Event].
func (ApprovalRequested) Type() string { return "approval_requested" }

// Type implements [Event].
func (Approval) Type() string { return "approval" }

// Type implements [Event].
func (Checkpoint) Type() string { return "checkpoint" }

// Type implements [Event].
func (Saved) Type() string { return "saved" }

// Type implements [Event].
func (SessionFinished) Type() string { return "session_finished" }

// Type implements [Event].
func (Text) Type() string { return "" }

// Type implements [Event].
func (Waiting) Type() string { return "" }

func newToolCall(call model.Call) ToolCall {
	arguments := []byte(call.Arguments)
	if !json.Valid(arguments) {
		arguments, _ = json.Marshal(call.Arguments) // a string always encodes
	}
	return ToolCall{ID: call.ID, Tool: call.Name, Arguments: arguments}
}
