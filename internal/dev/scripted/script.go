// Package scripted is a model server that follows a script, for tests, the
// demo and benchmarks. It speaks Chat Completions, Anthropic Messages and
// OpenAI Responses, and refuses the requests that the real services refuse.
// It shares no code with the clients, so that their mistakes are not its own.
package scripted

import (
	"encoding/json"
	"net/http"
	"time"
)

// The values of Request.Format.
const (
	Chat      = "chat"
	Anthropic = "anthropic"
	Responses = "responses"
)

// Script decides the reply to a valid request. It is called concurrently.
type Script func(Request) Reply

// Request is what a client sent, in no format's shape.
type Request struct {
	Format string
	Body   []byte
	Header http.Header

	Model    string
	System   string
	Messages []Message
	// Tools names those that the model may call.
	Tools []string
}

// Message is one entry of a request's conversation.
type Message struct {
	Role string // "user", "assistant" or "tool"
	Text string
	// Images belong to the user's message, or to a tool's result.
	Images []Image

	// Calls and Reasoning belong to an assistant's message.
	Calls     []Call
	Reasoning string

	// CallID belongs to a tool's result.
	CallID string
}

// Call is a request to run a tool.
type Call struct {
	Name      string
	Arguments string
	// ID is made up for a reply that leaves it empty.
	ID string
}

// Reply is the model's answer, or the way in which it fails.
type Reply struct {
	Text      string
	Calls     []Call
	Reasoning string
	// Truncated reports that the limit on output was reached.
	Truncated bool

	// Status makes the reply an HTTP error, with Text as its message.
	Status int
	// RetryAfter is the value of that header.
	RetryAfter string
	// Raw is sent as the body, in place of the format's own.
	Raw string

	// These three send the content, if any, and never the end of the stream.
	Stall bool   // keep-alives follow until the client leaves
	Cut   bool   // the body ends
	Error string // an error event follows

	// Drip is a pause before each event.
	Drip time.Duration
	// Plain answers with one JSON value although a stream was asked for.
	Plain bool
	// NoUsage leaves out the token counts.
	NoUsage bool
	// Cost, in dollars, goes with those counts as OpenRouter sends it, unless it is zero.
	Cost float64
	// Sloppy gives every call index 0 and no id but Call.ID, and reports an
	// ordinary stop beside calls.
	Sloppy bool
}

// Say returns an answer in words.
func Say(text string) Reply { return Reply{Text: text} }

// Use returns one call of a tool. It panics if args cannot be JSON.
func Use(tool string, args map[string]any) Reply {
	if args == nil {
		args = map[string]any{}
	}
	return Reply{Calls: []Call{{Name: tool, Arguments: string(marshal(args))}}}
}

// Steps gives the replies in turn, and then the last one again. It counts the
// assistant's messages in the request, so it serves any number of
// conversations, and a failed attempt gets the same reply again.
func Steps(replies ...Reply) Script {
	return func(req Request) Reply {
		if len(replies) == 0 {
			return Reply{}
		}
		return replies[min(req.Step(), len(replies)-1)]
	}
}

// Step returns how many times the model has answered in this conversation.
func (r Request) Step() int {
	n := 0
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			n++
		}
	}
	return n
}

type object = map[string]any

func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic("scripted: " + err.Error())
	}
	return data
}
