package model

import "time"

// ThinkingPatience multiplies an endpoint's StaleTimeout while the model is reasoning.
const ThinkingPatience = 5

// Endpoint says where a model is served and how to call it. Only Model is
// required. Nothing is taken from the environment or from files.
type Endpoint struct {
	// Provider, such as "openrouter", selects that service's dialect of a
	// format. A well-known host in BaseURL does the same.
	Provider string
	Model    string
	// BaseURL defaults to the service that defined the format.
	BaseURL string
	APIKey  string

	// ReasoningEffort is none, minimal, low, medium, high, xhigh or max.
	// Empty leaves it to the provider.
	ReasoningEffort string
	// CacheTTL is how long Claude keeps a prompt: "5m" (the default), "1h" or "off".
	CacheTTL string
	// MaxTokens limits one reply.
	MaxTokens int
	// NoImages says that the model is known not to see images.
	NoImages bool

	// Headers and ExtraBody replace a request's own entries of the same name.
	// An empty header, or a nil value in ExtraBody, removes the entry.
	Headers   map[string]string
	ExtraBody map[string]any

	// FirstTokenTimeout bounds the wait for a reply's first token, and
	// StaleTimeout each silence after it. Zero means no limit.
	FirstTokenTimeout time.Duration
	StaleTimeout      time.Duration
	// PlainTimeout bounds a whole call that is answered without a stream, unless it is zero.
	PlainTimeout time.Duration
}

// Listed is a model in an endpoint's list of its models.
type Listed struct {
	Name string
	// Window is zero if the list does not say.
	Window int
}
