package session

import (
	"context"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/anthropic"
	"github.com/berth/berth/agent/model/chat"
	"github.com/berth/berth/agent/model/responses"
	"github.com/berth/berth/internal/config"
)

// formats has one line for each value of model.api_mode.
var formats = map[string]struct {
	open   func(model.Endpoint) model.Model
	window func(context.Context, model.Endpoint) (int, error)
}{
	"chat_completions":   {chat.New, chat.Window},
	"anthropic_messages": {anthropic.New, anthropic.Window},
	"codex_responses":    {responses.New, responses.Window},
}

func toEndpoint(e config.Endpoint) model.Endpoint {
	return model.Endpoint{
		Provider: e.Provider, Model: e.Model, BaseURL: e.BaseURL, APIKey: e.APIKey,
		ReasoningEffort: e.ReasoningEffort, CacheTTL: e.CacheTTL, MaxTokens: e.MaxTokens,
		Headers: e.Headers, ExtraBody: e.ExtraBody,
		FirstTokenTimeout: e.FirstTokenTimeout, StaleTimeout: e.StaleTimeout,
	}
}
