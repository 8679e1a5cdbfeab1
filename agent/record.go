package agent

import (
	"encoding/json"
	"fmt"
	"time"
)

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
		decodeAs[ModelRetry], decodeAs[ModelFallback], decodeAs[Compression], decodeAs[Guardrail],
		decodeAs[ApprovalRequested], decodeAs[Approval], decodeAs[Checkpoint], decodeAs[SessionFinished],
		decodeAs[Verify], decodeAs[ChildStarted], decodeAs[ChildFinished], decodeAs[Step], decodeAs[Saved], decodeAs[Reset], decodeAs[LastChance],
		decodeAs[Notice],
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
