package gateway

import (
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/anthropic"
	"github.com/berth/berth/agent/model/chat"
	"github.com/berth/berth/agent/model/responses"
)

// A format is what the gateway knows of a wire format.
type format struct {
	// path is that of replies. It and the keys of routes are without /v1.
	path     string
	routes   map[string]route
	newRelay func(model.Endpoint) model.Relay
	// errorBody returns an error in the shape that the format's clients read.
	errorBody func(kind, message string) any
}

// A route is a path that is passed on.
type route struct {
	// suffix is what the path has beyond that of replies.
	suffix string
	// isQuery says that no model runs, so that the request is neither admitted nor counted.
	isQuery bool
}

var formats = map[string]*format{
	"anthropic_messages": {
		path:     "/messages",
		routes:   map[string]route{"/messages": {}, "/messages/count_tokens": {suffix: "/count_tokens", isQuery: true}},
		newRelay: anthropic.NewRelay, errorBody: anthropicError,
	},
	"chat_completions": {
		path:     "/chat/completions",
		routes:   map[string]route{"/chat/completions": {}},
		newRelay: chat.NewRelay, errorBody: openAIError,
	},
	"codex_responses": {
		path: "/responses",
		routes: map[string]route{
			"/responses": {}, "/responses/compact": {suffix: "/compact"}, "/responses/input_tokens": {suffix: "/input_tokens", isQuery: true},
		},
		newRelay: responses.NewRelay, errorBody: openAIError,
	},
}

func anthropicError(kind, message string) any {
	return map[string]any{"type": "error", "error": map[string]any{"type": kind, "message": message}}
}

func openAIError(kind, message string) any {
	return map[string]any{"error": map[string]any{"type": kind, "message": message, "param": nil, "code": nil}}
}
