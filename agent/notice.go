package agent

import "encoding/json"

// Notice is a sentence that the user should read.
type Notice string

type noticeFields struct {
	Text string `json:"text"`
}

// Type implements [Event].
func (Notice) Type() string { return "notice" }

// MarshalJSON implements [json.Marshaler]. Like every event, a notice is an object.
func (n Notice) MarshalJSON() ([]byte, error) { return json.Marshal(noticeFields{string(n)}) }

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Notice) UnmarshalJSON(data []byte) error {
	var fields noticeFields
	err := json.Unmarshal(data, &fields)
	*n = Notice(fields.Text)
	return err
}
