// Package provider works out from the settings how to reach a model: its address, its key, its wire format and its timeouts.
//
// A key is sent only to the server that it was given for.
package provider

import (
	"time"

	"github.com/berth/berth/internal/config/provider/catalogue"
	"github.com/berth/berth/internal/config/setting"
)

// Route names a model and the way to it.
type Route struct {
	Provider, Model, BaseURL, APIKey, APIMode string
}

// Fallback is a model that stands in for the main one. A reference to an unset
// variable, or what Berth lacks, stays as written, so that it stops no other.
type Fallback struct {
	Route
	// KeyEnv names the variable that holds its key, unless APIKey is set.
	KeyEnv string
}

// Model is the main model as the user wrote it. Config.Endpoint resolves it.
type Model struct {
	Default, Provider, BaseURL, APIKey, KeyEnv, APIMode string
	DefaultHeaders, ExtraHeaders                        map[string]string
	ExtraBody                                           map[string]any
	MaxTokens, ContextLength                            int
	SupportsVision                                      string
	Streaming                                           bool
	Price                                               catalogue.Price
}

// Provider is one of the user's own, or changes to a known one.
type Provider struct {
	Name, BaseURL, APIKey, KeyEnv, APIMode, DefaultModel string
	Enabled                                              bool
	ExtraHeaders                                         map[string]string
	ExtraBody                                            map[string]any
}

// Summariser is the model that compresses.
type Summariser struct {
	Route
	Timeout       time.Duration
	ContextLength int
}

// APIMode is the kind of the settings that name a wire format.
var APIMode = setting.OneOf(
	chatCompletions+"|openai_chat|openai|chat|chat-completions|openai-completions|openai_compatible",
	anthropicMessages+"|anthropic|anthropic-messages|messages",
	openAIResponses+"|responses|openai_responses|openai-responses",
).Lacking("bedrock_converse", "codex_app_server")

// Sections are the parts of the settings that are only about reaching models.
type Sections struct {
	Model                            Model
	Providers                        map[string]Provider
	FallbackProviders, FallbackModel []Fallback
	Bedrock                          struct{ Region string }
	PromptCaching                    struct{ CacheTTL string }
	Auxiliary                        struct{ Compression Summariser }
}

// An Environment answers what the entries alone cannot.
type Environment interface {
	// FirstVariable returns the first of the named variables that has a value.
	FirstVariable(names ...string) (setting.Value, bool)
	// IsInFile reports whether a variable has its value from a .env file, and not from the shell.
	IsInFile(name string) bool
	// Expand replaces the references to variables in a text.
	Expand(text string) (string, error)
	// Default returns the entry that the setting at a path has if no source sets it, or nil.
	Default(path []string) *setting.Entry
}

// A Resolver turns the routes in the settings into endpoints.
type Resolver struct {
	settings Sections
	entries  setting.Entries
	env      Environment
}

// NewResolver returns the resolver for the entries in force, from which the sections were decoded.
func NewResolver(sections Sections, entries setting.Entries, env Environment) *Resolver {
	return &Resolver{settings: sections, entries: entries, env: env}
}
