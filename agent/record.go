package agent

import (
	"encoding/json"
	"fmt"
	"time"
)

// storedEvents has a decoder for each type of event that is stored.
var storedEvents = []func(data []byte, name string) (Event, error){
	decodeAs[SessionStarted], decodeAs[SessionFinished], decodeAs[Notice],
	decodeAs[Message], decodeAs[Told], decodeAs[ModelRetry], decodeAs[ModelFallback], decodeAs[Compression],
	decodeAs[ToolCall], decodeAs[ToolResult], decodeAs[Guardrail], decodeAs[ApprovalRequested], decodeAs[Approval],
	decodeAs[Checkpoint], decodeAs[Hook], decodeAs[Verify], decodeAs[ChildStarted], decodeAs[ChildFinished], decodeAs[Step],
	decodeAs[Saved], decodeAs[Reset], decodeAs[LastChance], decodeAs[ReplyDiscarded], decodeAs[ModelRequest],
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

// MarshalJSON implements [json.Marshaler]. An event without a type is written without its fields.
func (r Record) MarshalJSON() ([]byte, error) {
	header, err := json.Marshal(recordHeader{r.Event.Type(), r.Session, r.Time})
	if err != nil || r.Event.Type() == "" {
		return header, err
	}
	fields, err := json.Marshal(r.Event)
	if err != nil {
		return nil, err
	}
	if string(fields) == "{}" {
		return header, nil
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
	for _, decode := range storedEvents {
		if r.Event, err = decode(data, header.Type); r.Event != nil {
			return err
		}
	}
	return fmt.Errorf("unknown type of event %q", header.Type)
}

// decodeAs decodes an event of the type E. It returns nil if name is the name of another type.
func decodeAs[E Event](data []byte, name string) (Event, error) {
	var event E
	if event.Type() != name {
		return nil, nil
	}
	err := json.Unmarshal(data, &event)
	return event, err
}
