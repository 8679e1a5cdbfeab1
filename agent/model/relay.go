package model

import (
	"context"
	"io"
	"net/http"
)

// A Relay passes on requests that another program has encoded, and follows their replies as a [Model] would.
// It is safe for concurrent use.
type Relay interface {
	// Forward sends a request once, and follows no redirect. It returns nil if the receiver has got the
	// endpoint's answer to its end, be that a reply or a refusal.
	Forward(ctx context.Context, req Relayed, to Receiver) error
}

// Relayed is a request in an endpoint's own format.
type Relayed struct {
	// Suffix follows the path of the format's replies, as in "/compact" or "?beta=true".
	Suffix string
	// Header has no credentials. The endpoint's key and headers go on top of it.
	Header http.Header
	Body   []byte
	// Tokens is the request's rough size, for an endpoint that gives no count.
	Tokens int
	// Streamed says that the request asks for a stream.
	Streamed bool
	// Query says that the answer is one piece of JSON that is no model's reply, such as a count of tokens.
	Query bool
}

// A Receiver takes an endpoint's answer to a relayed request.
type Receiver interface {
	// Screen may change the response before any of it is read.
	Screen(*http.Response) error
	// Begin comes before the first Write, which gets the body's bytes as they are.
	Begin(*http.Response)
	io.Writer
	// Progress is called whenever more of the reply has arrived.
	Progress()
	// Done is called exactly once, before the end of the answer is written. The failure is nil, an [*Error] or
	// the context's error. The usage is zero if the endpoint has not worked on the request.
	Done(usage Usage, failure error)
}
