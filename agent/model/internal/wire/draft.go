package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

const (
	maxReply = 16 << 20 // bytes of text, reasoning and arguments
	maxParts = 4096
)

func tooLarge(limit int, of string) error {
	return &model.Error{Kind: model.BadReply, Message: fmt.Sprintf("the reply is larger than any model's: it has more than %d %s", limit, of),
		Hint: "if this persists, check base_url, or set model.max_tokens"}
}

// Kind says what a part of a reply is.
type Kind string

// The kinds of part. They are stored with a session.
const (
	Text    Kind = "text"
	Call    Kind = "call"
	Thought Kind = "thought"
)

// Part is one piece of a reply while it arrives.
type Part struct {
	Kind     Kind
	ID, Name string // of a call
	// Extra holds the fields that the provider wants back with the part.
	// A thought without any is not kept.
	Extra map[string]any
	// Field, if set, is the key in Extra that receives the body.
	Field string

	body strings.Builder
}

// Body returns the text, reasoning or arguments so far.
func (p *Part) Body() string { return p.body.String() }

// Draft is a reply while it arrives.
type Draft struct {
	Usage     model.Usage
	Truncated bool
	// Finished says that the answer is whole, and Done that not even its
	// token counts are still to come.
	Finished, Done bool
	// Reasoned marks the message with its source even if nothing else is kept.
	Reasoned bool
	// Malformed says that the provider could not read a call that the model made.
	Malformed bool
	// CallAnnounced says that the server has given a call as the reason for the end.
	CallAnnounced bool
	// FromOllama says that the server has named itself as Ollama.
	FromOllama bool

	parts  []*Part
	size   int    // grows with every token
	unseen []byte // text that the caller has not been shown
	// thinking says that reasoning has begun, and that no text or call has followed it yet.
	thinking bool
	// retryAfter is what the response's header asks for, should its body fail.
	retryAfter time.Duration
}

// Add starts a part.
func (d *Draft) Add(kind Kind) *Part {
	p := &Part{Kind: kind}
	d.parts = append(d.parts, p)
	if kind != Text { // servers announce text that only comes after the reasoning
		d.thinking = kind == Thought
	}
	return p
}

// Reorder puts the parts in the given order, if that names them all.
func (d *Draft) Reorder(parts []*Part) {
	if len(parts) == len(d.parts) {
		d.parts = parts
	}
}

// Write adds tokens to a part's body.
func (d *Draft) Write(p *Part, tokens string) {
	p.body.WriteString(tokens)
	d.Count(tokens)
	if tokens != "" {
		d.thinking = p.Kind == Thought
	}
	if p.Kind == Text {
		d.unseen = append(d.unseen, tokens...)
	}
}

// Settle gives a part its whole body, some or all of which may have arrived
// already. An empty one changes nothing.
func (d *Draft) Settle(p *Part, whole string) {
	if rest, ok := strings.CutPrefix(whole, p.Body()); ok {
		d.Write(p, rest)
	} else if whole != "" {
		p.body.Reset()
		p.body.WriteString(whole)
	}
}

// Count notes tokens that are kept outside a body, as a sign of life and
// against the limit on size.
func (d *Draft) Count(tokens string) { d.size += len(tokens) }

// Empty reports whether no token has arrived.
func (d *Draft) Empty() bool { return d.size == 0 }

// message turns a whole draft into the message that continues history.
func (d *Draft) message(source string, history []model.Message) model.Message {
	msg := model.Message{Role: model.Assistant, Reasoning: d.reasoning(source), Tokens: believed(d.Usage.Input)}
	var text strings.Builder
	for i, p := range d.parts {
		switch p.Kind {
		case Text:
			text.WriteString(p.Body())
		case Call:
			args := p.Body()
			cutOff := d.Truncated && i == len(d.parts)-1
			if bare := strings.TrimSpace(args); bare == "null" || bare == "" && !cutOff {
				args = "{}"
			}
			msg.Calls = append(msg.Calls, model.Call{ID: p.ID, Name: p.Name, Arguments: args})
		}
	}
	msg.Text = text.String()
	repairIDs(msg.Calls, history, source)
	return msg
}

func (d *Draft) delay(err error) error {
	if failure, ok := errors.AsType[*model.Error](err); ok {
		failure.RetryAfter = cmp.Or(d.retryAfter, failure.RetryAfter)
	}
	return err
}

// Arguments returns a call's arguments as text, also if they came as JSON.
func Arguments(v gjson.Result) string {
	if v.Type == gjson.String || v.Type == gjson.Null {
		return v.Str
	}
	return v.Raw
}

// Content returns the text of a value that is a string or a list of parts.
func Content(v gjson.Result) string {
	if !v.IsArray() {
		return v.Str
	}
	var text strings.Builder
	for _, part := range v.Array() {
		text.WriteString(part.Get("text").Str)
		text.WriteString(part.Get("refusal").Str)
	}
	return text.String()
}

// Pick copies the named fields of an object, where they are not null.
func Pick(v gjson.Result, names ...string) map[string]any {
	fields := map[string]any{}
	for name, value := range v.ForEach {
		if value.Type != gjson.Null && slices.Contains(names, name.Str) {
			fields[name.Str] = value.Value()
		}
	}
	return fields
}
