package gateway

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

// An inspector reads the bodies of requests.
type inspector struct{}

// inspected is a request that may go on.
type inspected struct {
	Request
	body     []byte
	streamed bool
}

func newInspector(*format, Options) (*inspector, error) { return &inspector{}, nil }

func (*inspector) inspect(_ context.Context, body string) (inspected, error) {
	request := Request{Model: gjson.Get(body, "model").Str, Tokens: model.EstimateTokens(len(body))}
	return inspected{Request: request, body: []byte(body), streamed: gjson.Get(body, "stream").Bool()}, nil
}
