package agent

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/berth/berth/agent/model"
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
	// Entry is the result as the conversation holds it.
	Entry model.Message `json:"-"`
}

// ModelRetry is a failed call to the model that will be made again.
type ModelRetry struct {
	Attempt     int     `json:"attempt"`
	Error       string  `json:"error"`
	WaitSeconds float64 `json:"wait_seconds"`
}

// Checkpoint is a state of the session's files that undo can go back to.
type Checkpoint struct {
	Number int    `json:"number"`
	Commit string `json:"commit"`
	// Reason is start, setup, work, edit or undo.
	Reason string `json:"reason"`
	// Files counts the files that changed, and Paths has the first of them.
	Files int      `json:"files"`
	Paths []string `json:"paths"`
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

// Notice is something that the user should know.
type Notice string

// Waiting says what the session is busy with, and how far that is if Total is
// set. With nothing in For, the wait is over.
type Waiting struct {
	For         string
	Done, Total int
	// Bytes says that those count bytes.
	Bytes bool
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
func (Checkpoint) Type() string { return "checkpoint" }

// Type implements [Event].
func (SessionFinished) Type() string { return "session_finished" }

// Type implements [Event].
func (Text) Type() string { return "" }

// Type implements [Event].
func (Notice) Type() string { return "" }

// Type implements [Event].
func (Waiting) Type() string { return "" }

func newToolCall(call model.Call) ToolCall {
	arguments := []byte(call.Arguments)
	if !json.Valid(arguments) {
		arguments, _ = json.Marshal(call.Arguments) // a string always encodes
	}
	return ToolCall{ID: call.ID, Tool: call.Name, Arguments: arguments}
}

// Record is an event with its session and time. In JSON it is one flat object.
type Record struct {
	Session string
	Time    time.Time
	Event   Event
}

type recordHeader struct {
	Type    string    `json:"type"`
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
}

// MarshalJSON implements [json.Marshaler], for an event that has a type.
func (r Record) MarshalJSON() ([]byte, error) {
	header, err := json.Marshal(recordHeader{r.Event.Type(), r.Session, r.Time})
	if err != nil || r.Event.Type() == "" {
		return header, err
	}
	fields, err := json.Marshal(r.Event)
	if err != nil {
		return nil, err
	}
	header[len(header)-1] = ','
	return append(header, fields[1:]...), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Record) UnmarshalJSON(data []byte) error {
	var header recordHeader
	err := json.Unmarshal(data, &header)
	if err != nil {
		return err
	}
	r.Session, r.Time = header.Session, header.Time
	for _, decode := range []func([]byte, string) (Event, error){
		decodeAs[SessionStarted], decodeAs[Message], decodeAs[ToolCall], decodeAs[ToolResult],
		decodeAs[ModelRetry], decodeAs[Checkpoint], decodeAs[SessionFinished],
	} {
		if r.Event, err = decode(data, header.Type); r.Event != nil {
			return err
		}
	}
	return fmt.Errorf("unknown type of event %q", header.Type)
}

// decodeAs returns nil if E is not the type with that name.
func decodeAs[E Event](data []byte, name string) (Event, error) {
	var event E
	if event.Type() != name {
		return nil, nil
	}
	err := json.Unmarshal(data, &event)
	return event, err
}
