package wire

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/berth/berth/agent/model"
)

// Piece is one part of an assistant's message, ready to be sent back. A list
// of them is the Data of a [model.Reasoning]: it keeps the order of thoughts,
// texts and calls, and leaves the last two to the message itself.
type Piece struct {
	Kind Kind `json:"kind"`
	// Size is a text's length in bytes.
	Size  int            `json:"size,omitempty"`
	Extra map[string]any `json:"extra,omitempty"`

	Text string `json:"-"`
	// Call has a name and arguments that every format accepts.
	Call model.Call `json:"-"`
}

// With returns the piece's extra fields together with the given ones.
func (p Piece) With(fields map[string]any) map[string]any {
	maps.Copy(fields, p.Extra)
	return fields
}

// reasoning returns what must be kept beside the text and the calls, if anything.
func (d *Draft) reasoning(source string) *model.Reasoning {
	var pieces []Piece
	needed := d.Reasoned
	for _, p := range d.parts {
		if p.Field != "" {
			p.Extra[p.Field] = p.Body()
		}
		piece := Piece{Kind: p.Kind, Extra: p.Extra}
		if p.Kind == Text {
			piece.Size = p.body.Len()
		}
		if p.Kind != Thought || len(p.Extra) > 0 {
			pieces = append(pieces, piece)
		}
		needed = needed || len(p.Extra) > 0
	}
	if !needed {
		return nil
	}
	return &model.Reasoning{Source: source, Data: Marshal(pieces)}
}

// Wrote reports whether m carries reasoning from this endpoint and model.
func (c *Client) Wrote(m model.Message) bool {
	return m.Reasoning != nil && m.Reasoning.Source == c.Source
}

// Replay takes an assistant's message apart, in the order that it arrived in.
// Another source's reasoning is left out, and so is blank text, which some
// providers refuse. There is always a text or a call.
func (c *Client) Replay(m model.Message) []Piece {
	text, calls := ValidText(m.Text), m.Calls
	if len(calls) == 0 {
		text = NonBlank(text)
	}
	var pieces []Piece
	for _, p := range c.layout(m, len(text)) {
		switch p.Kind {
		case Text:
			p.Text, text = text[:p.Size], text[p.Size:]
		case Call:
			p.Call, calls = sendable(calls[0]), calls[1:]
		}
		if p.Kind != Text || !Blank(p.Text) {
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// layout returns pieces that add up to m's text and calls. If those were
// edited after they arrived, only the thoughts remain of the stored ones.
func (c *Client) layout(m model.Message, textSize int) []Piece {
	var stored, rebuilt []Piece
	if c.Wrote(m) && json.Unmarshal(m.Reasoning.Data, &stored) != nil {
		stored = nil
	}
	size, calls, sane := 0, 0, true
	for _, p := range stored {
		switch p.Kind {
		case Text:
			size += p.Size
			sane = sane && p.Size >= 0 && p.Size <= textSize
		case Call:
			calls++
		case Thought:
			rebuilt = append(rebuilt, p)
		}
	}
	if sane && size == textSize && calls == len(m.Calls) {
		return stored
	}
	rebuilt = append(rebuilt, Piece{Kind: Text, Size: textSize})
	for range m.Calls {
		rebuilt = append(rebuilt, Piece{Kind: Call})
	}
	return rebuilt
}

// sendable mends a call that would make a provider refuse the whole history.
// The call's result tells the model what was wrong with it.
func sendable(c model.Call) model.Call {
	const longestName = 64
	if c.Name = identifier(c.Name, longestName); c.Name == "" {
		c.Name = "unnamed"
	}
	c.Arguments = ValidText(c.Arguments)
	if !strings.HasPrefix(strings.TrimSpace(c.Arguments), "{") || !json.Valid([]byte(c.Arguments)) {
		c.Arguments = "{}"
	}
	return c
}
