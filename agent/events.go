// Package agent has the vocabulary of a session: the events that it emits, and the reasons why a turn stops.
// Together with package session, these names are Berth's public API. The packages below this one, which begin
// with the loop in agent/loop, are parts of the program and may change in any release.
package agent

import (
	"encoding/json"
	"time"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/policy"
)

// An Event is something that happened in a session. One stream of events feeds the terminal, the JSON output,
// the log and the store. An event that is stored must be listed in storedEvents.
type Event interface {
	// Type returns the event's name in JSON. It is empty for an event that is shown live and never stored.
	Type() string
}

// SessionStarted begins every turn, whether the session is new or resumed.
type SessionStarted struct {
	// Agent is empty for Berth's own agent.
	Agent    string `json:"agent,omitempty"`
	Model    string `json:"model,omitempty"`
	Backend  string `json:"backend"`
	Confined bool   `json:"confined"`
	Network  string `json:"network"`
	Base     string `json:"base"`
	Resumed  bool   `json:"resumed"`
	// Summariser names the model that would compress the conversation, and its endpoint.
	Summariser string `json:"summariser,omitempty"`
}

// Type implements [Event].
func (SessionStarted) Type() string { return "session_started" }

// Message is a message from the user or from the model.
type Message struct {
	Role model.Role `json:"role"`
	Text string     `json:"text"`
	// Images are the pictures that the user has sent. Their JSON has no data.
	Images []model.Image `json:"images,omitempty"`
	Usage  *model.Usage  `json:"usage,omitempty"`
	// Summary marks the reply that sums up the work after a limit. It does not count as a turn.
	Summary bool `json:"summary,omitempty"`
	// Entry is the message as the conversation holds it.
	Entry model.Message `json:"-"`
}

// Type implements [Event].
func (Message) Type() string { return "message" }

// Told is a message that the user has left for a running session. A [Message] follows when the model gets it.
type Told struct {
	Text string `json:"text"`
}

// Type implements [Event].
func (Told) Type() string { return "told" }

// ToolCall is a call that is about to be judged by the policy and, if allowed, run.
type ToolCall struct {
	// ID is empty for the user's own command.
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Arguments is an object, or a string if the model's text was not JSON.
	Arguments json.RawMessage `json:"arguments"`
}

// Type implements [Event].
func (ToolCall) Type() string { return "tool_call" }

// ToolResult is the result of a call, as the model gets it.
type ToolResult struct {
	ID     string `json:"id"`
	Tool   string `json:"tool"`
	Output string `json:"output"`
	Failed bool   `json:"failed"`
	// Images are the pictures in the result. Their JSON has no data.
	Images []model.Image `json:"images,omitempty"`
	// Cause tells a person in one line why the call failed.
	Cause string `json:"cause,omitempty"`
	// Entry is the result as the conversation holds it.
	Entry model.Message `json:"-"`
}

// Type implements [Event].
func (ToolResult) Type() string { return "tool_result" }

// ModelRequest is a request of a hosted agent's that has used tokens. Such an agent's messages have no usage of their own.
type ModelRequest struct {
	Model string      `json:"model"`
	Usage model.Usage `json:"usage"`
	// Failed marks a request that got no whole reply, and so does not count as a turn.
	Failed bool `json:"failed,omitempty"`
}

// Type implements [Event].
func (ModelRequest) Type() string { return "model_request" }

// ModelRetry is a failed request to the model that will be sent again.
type ModelRetry struct {
	Attempt     int     `json:"attempt"`
	Error       string  `json:"error"`
	WaitSeconds float64 `json:"wait_seconds"`
}

// Type implements [Event].
func (ModelRetry) Type() string { return "model_retry" }

// ReplyDiscarded is a reply that has used tokens, but was no answer or was made from a prompt that the server had cut.
type ReplyDiscarded struct {
	Usage model.Usage `json:"usage"`
}

// Type implements [Event].
func (ReplyDiscarded) Type() string { return "reply_discarded" }

// ModelFallback is a switch to another model. Without an Error, it is a return to a model that had failed.
type ModelFallback struct {
	From         string `json:"from"`
	FromProvider string `json:"from_provider"`
	To           string `json:"to"`
	ToProvider   string `json:"to_provider"`
	Error        string `json:"error,omitempty"`
}

// Type implements [Event].
func (ModelFallback) Type() string { return "model_fallback" }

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
	// State is the conversation after the compression. It is nil if nothing changed.
	State *compress.State `json:"-"`
}

// Type implements [Event].
func (Compression) Type() string { return "compression" }

// Guardrail says that a tool call has triggered one of the guardrails' rules.
type Guardrail struct {
	Rule string `json:"rule"`
	// Action is warn, refuse or stop.
	Action string `json:"action"`
	Tool   string `json:"tool"`
	Count  int    `json:"count"`
	Text   string `json:"text"`
}

// Type implements [Event].
func (Guardrail) Type() string { return "guardrail" }

// ApprovalRequested is a question that has begun to wait for a person.
type ApprovalRequested struct {
	ID      string `json:"id"`
	Command string `json:"command"`
	Reason  string `json:"reason"`
	// Queued says that the question waits in the queue, and is not asked at the terminal.
	Queued bool `json:"queued"`
}

// Type implements [Event].
func (ApprovalRequested) Type() string { return "approval_requested" }

// Approval is a decision of the gate, other than a plain allow.
type Approval struct {
	Command  string         `json:"command"`
	Decision policy.Verdict `json:"decision"`
	// By says who or what decided: user, policy, or a setting's key. If no answer came, it says why: unattended,
	// timeout, interruption or error.
	By     string `json:"by"`
	Reason string `json:"reason"`
	// Scope is how far a user's approval reaches: once, session or always. Earlier says that the user gave the
	// approval for an earlier call.
	Scope   string `json:"scope,omitempty"`
	Earlier bool   `json:"earlier,omitempty"`
}

// Type implements [Event].
func (Approval) Type() string { return "approval" }

// Checkpoint is a state of the session's files that undo can go back to.
type Checkpoint struct {
	Number int    `json:"number"`
	Commit string `json:"commit"`
	// Reason is start, setup, work, child, steps, edit, undo or sync.
	Reason string `json:"reason"`
	// Files counts the files that changed. Paths names some or all of them.
	Files int      `json:"files"`
	Paths []string `json:"paths"`
}

// Type implements [Event].
func (Checkpoint) Type() string { return "checkpoint" }

// Saved is a write to memory or to a skill, which outlives the sandbox.
type Saved struct {
	// Kind is memory, user or skill. Name is the skill's name, followed by the path of a file in the skill.
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Action string `json:"action"`
	// Text is the memory's entry, or the skill's description.
	Text string `json:"text,omitempty"`
	// Scope is shared, or repository if only that repository's sessions get it. Path is the file or folder on the host.
	Scope string `json:"scope,omitempty"`
	Path  string `json:"path,omitempty"`
}

// Type implements [Event].
func (Saved) Type() string { return "saved" }

// SessionFinished ends a turn.
type SessionFinished struct {
	StopReason StopReason `json:"stop_reason"`
	StopDetail string     `json:"stop_detail,omitempty"`
	Answer     string     `json:"answer"`
	Branch     string     `json:"branch,omitempty"`
}

// Type implements [Event].
func (SessionFinished) Type() string { return "session_finished" }

// Text is the next piece of a reply that is being streamed.
type Text string

// Type implements [Event].
func (Text) Type() string { return "" }

// Waiting says what the session is busy with. If Total is set, Done says how far it is. An empty For means
// that the wait is over.
type Waiting struct {
	For         string
	Done, Total int
	// Bytes says that Done and Total count bytes.
	Bytes bool
	// Limit, unless it is zero, is the longest that the wait can take.
	Limit time.Duration
	// Silent is set for a wait that is announced again each time that it advances, such as a streamed reply. It
	// describes the silence since the last announcement, and Limit then applies to that silence.
	Silent string
	// Sandbox marks the sandbox's own work, such as its setup, which runs at the same time as the loop.
	Sandbox bool
}

// Type implements [Event].
func (Waiting) Type() string { return "" }

// Reset begins a fresh conversation on the same files.
type Reset struct {
	// By is user, or the rule of session_reset: idle or daily.
	By string `json:"by"`
}

// Type implements [Event].
func (Reset) Type() string { return "reset" }

// LastChance says that the model was asked to save to its memory before its conversation was shortened.
type LastChance struct {
	Usage model.Usage `json:"usage"`
}

// Type implements [Event].
func (LastChance) Type() string { return "last_chance" }

// Edits is the beginning of a patch that shows what a step has changed. Only a chat emits it.
type Edits string

// Type implements [Event].
func (Edits) Type() string { return "" }
