// Package model is what the loop knows of a language model: a conversation
// goes in and one reply comes out. Each wire format has a folder below this one.
package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"time"
)

// Model answers one request. An error means that there is no reply at all:
// a broken or empty answer is never returned as a finished one.
type Model interface {
	Complete(ctx context.Context, req Request) (Reply, error)
}

// Role says who wrote a message.
type Role string

// The roles of a conversation. The system prompt is not a message.
const (
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "tool"
)

// Origin marks a message that has the user's role, but is Berth's.
type Origin string

// The origins.
const (
	FromBerth Origin = "berth"
	// Recap stands for the messages that a compression has taken out.
	Recap Origin = "recap"
)

// Message is one entry of a conversation, in no provider's format. Sessions
// are stored in its JSON form. A message never changes once it has been sent.
type Message struct {
	Role   Role   `json:"role"`
	Text   string `json:"text,omitempty"`
	Origin Origin `json:"origin,omitempty"`
	// Images belong to the user's message, or to a tool's result.
	Images []Image `json:"images,omitempty"`

	// Calls, Reasoning and Tokens belong to an assistant's message. The last is
	// the provider's count of the request that it answers, or zero.
	Tokens    int        `json:"tokens,omitempty"`
	Calls     []Call     `json:"calls,omitempty"`
	Reasoning *Reasoning `json:"reasoning,omitempty"`

	// CallID and Failed belong to a tool's result.
	CallID string `json:"call_id,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Call is a model's request to run a tool.
type Call struct {
	// ID is unique in the conversation and valid in every wire format.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the model's own text, which may not be JSON.
	Arguments string `json:"arguments"`
	// OwnID is the id as it came, if some format would refuse that. It goes back in place of ID to Source
	// alone, which is named as in [Reasoning].
	OwnID  string `json:"own_id,omitempty"`
	Source string `json:"source,omitempty"`
}

// Reasoning is what a provider wants back with the message that it came with.
type Reasoning struct {
	// Source names the format, endpoint and model. No other is sent Data.
	Source string          `json:"source"`
	Data   json.RawMessage `json:"data"`
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Request is a conversation that waits for its next reply.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	// TextOnly asks for an answer without tool calls.
	TextOnly bool
	// CacheKey is the same for all requests that share a prefix.
	CacheKey string

	// OnText, if set, receives the answer's text as it arrives.
	OnText func(text string)
	// OnToken, if set, is called whenever anything of the reply has arrived, reasoning and calls too.
	OnToken func()
	// OnThought, if set, is called in place of OnToken while the model is reasoning.
	OnThought func()
	// OnRetry, if set, hears of a failed attempt that is followed by another.
	// The text received until then is void.
	OnRetry func(attempt int, cause error, wait time.Duration)
	// OnAttempt, if set, is called when that wait is over.
	OnAttempt func()
	// OnNotice, if set, hears that a refused request is mended and sent again, and that a picture of the user's is not sent.
	OnNotice func(text string)
}

// Reply is a model's complete answer.
type Reply struct {
	Message Message
	Usage   Usage
	// Truncated says that the model ran into its limit on output.
	Truncated bool
	// Window is the context window that the server has run the model with, if it is a server that cuts a longer
	// prompt without a word. Otherwise it is zero.
	Window int
}

// Usage counts tokens. Input includes Cached and CacheWrites.
type Usage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
	Cached int `json:"cached_tokens"`
	// CacheWrites are the tokens that were put in the cache, and HourWrites those of them that stay there for an hour.
	CacheWrites int `json:"cache_write_tokens,omitempty"`
	HourWrites  int `json:"-"`
	// Cost is in dollars, and nil where it is not known.
	Cost *float64 `json:"cost_usd,omitempty"`
}

// Plus returns the sum of both.
func (u Usage) Plus(other Usage) Usage {
	sum := Usage{
		Input:       u.Input + other.Input,
		Output:      u.Output + other.Output,
		Cached:      u.Cached + other.Cached,
		CacheWrites: u.CacheWrites + other.CacheWrites,
		HourWrites:  u.HourWrites + other.HourWrites,
		Cost:        cmp.Or(u.Cost, other.Cost),
	}
	if u.Cost != nil && other.Cost != nil {
		sum.Cost = new(*u.Cost + *other.Cost)
	}
	return sum
}

// EstimateTokens returns the rough number of tokens in so many bytes of text.
func EstimateTokens(size int) int {
	const bytesPerToken = 4
	return size/bytesPerToken + 1
}

// Marshal encodes a value as JSON for a model to read. It leaves <, > and & as they are, since a model would
// copy their escapes into its next calls.
func Marshal(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(data.Bytes(), []byte("\n")), err
}
