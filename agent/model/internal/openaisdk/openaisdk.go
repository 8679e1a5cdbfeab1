// Package openaisdk sends the requests of both OpenAI formats through the
// official SDK.
package openaisdk

import (
	"cmp"
	"context"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

// NewClient returns a client for e that speaks the named format.
func NewClient(format string, e model.Endpoint) *wire.Client {
	e.BaseURL = cmp.Or(e.BaseURL, "https://api.openai.com/v1")
	// Not openai.NewClient, which reads keys and headers from the environment.
	sdk := &openai.Client{Options: []option.RequestOption{
		option.WithBaseURL(e.BaseURL),
		option.WithAPIKey(e.APIKey),
		option.WithHTTPClient(wire.HTTP{}),
		option.WithMaxRetries(0),
	}}
	for name, value := range e.Headers {
		sdk.Options = append(sdk.Options, option.WithHeader(name, value))
	}
	return wire.NewClient(format, e, func(ctx context.Context, method, path string, body any) (*http.Response, error) {
		var res *http.Response
		err := sdk.Execute(ctx, method, path, body, &res)
		return res, err
	})
}
