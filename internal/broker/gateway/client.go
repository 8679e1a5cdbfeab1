package gateway

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
)

// writeLimit is how long a client may leave a reply unread.
const writeLimit = time.Minute

// connKey is the key of the client's connection in a request's context.
type connKey struct{}

// A client is the sender of one request. It is the [model.Receiver] of the provider's answer.
type client struct {
	gateway *Gateway
	w       http.ResponseWriter
	control *http.ResponseController
	conn    net.Conn
	// leave ends the request's context.
	leave context.CancelFunc
	// admitted is set for a request whose end is reported.
	admitted *Request
	// begun says that the client has been given a status.
	begun bool
}

func newClient(ctx context.Context, leave context.CancelFunc, w http.ResponseWriter, g *Gateway) *client {
	return &client{gateway: g, w: w, control: http.NewResponseController(w), conn: ctx.Value(connKey{}).(net.Conn), leave: leave}
}

func (c *client) Screen(response *http.Response) error { return c.gateway.scrubbers.scrub(response) }

func (c *client) Begin(response *http.Response) {
	header := c.w.Header()
	header["Content-Type"] = nil // else one is guessed
	for name, values := range passedHeader(response.Header) {
		header[name] = values
	}
	c.w.WriteHeader(response.StatusCode)
	c.begun = true
	_, _ = c.Write(nil) // a failure ends the request
}

// Write sends bytes at once. A sandbox's connection takes no deadline for that, so it is closed if the client does not read.
func (c *client) Write(data []byte) (int, error) {
	timer := awake.AfterFunc(writeLimit, func() { _ = c.conn.Close() })
	defer timer.Stop()
	n, err := c.w.Write(data)
	if err == nil {
		err = c.control.Flush()
	}
	if err != nil {
		c.leave()
	}
	return n, err
}

func (c *client) Progress() {
	if progress := c.gateway.options.Progress; progress != nil {
		progress()
	}
}

func (c *client) Done(usage model.Usage, failure error) {
	if done := c.gateway.options.Done; done != nil && c.admitted != nil {
		done(*c.admitted, usage, failure)
	}
}

// answerFailure tells the client that the provider's answer is missing or cut.
func (c *client) answerFailure(err error) {
	failure, ok := errors.AsType[*model.Error](err)
	if c.begun || !ok {
		panic(http.ErrAbortHandler) // a cut answer must be seen as cut
	}
	status := http.StatusBadGateway
	if failure.Kind == model.Stalled {
		status = http.StatusGatewayTimeout
	} else if !failure.Retryable() {
		status = http.StatusBadRequest
	}
	c.answerError(status, c.gateway.scrubbers.all.ScrubText(failure.Message))
}

// answerProbe answers a request that needs no model. Codex takes status 426 as the word to do without a WebSocket.
func (c *client) answerProbe(r *http.Request, onRoute bool) {
	switch {
	case onRoute && r.Header.Get("Upgrade") != "":
		c.answerError(http.StatusUpgradeRequired, "the gateway takes no WebSocket; use POST")
	case r.Method == http.MethodHead:
		c.w.WriteHeader(http.StatusOK)
	default:
		c.answerError(http.StatusNotFound, "the gateway passes on only requests for a reply")
	}
}

// errorTypes has the types of error that both Anthropic's and OpenAI's clients understand, for statuses other than 400.
var errorTypes = map[int]string{
	http.StatusUnauthorized: "authentication_error", http.StatusNotFound: "not_found_error", http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusBadGateway: "api_error", http.StatusGatewayTimeout: "api_error",
}

// answerError answers with an error of the gateway's own, in the format's shape.
func (c *client) answerError(status int, message string) {
	kind := cmp.Or(errorTypes[status], "invalid_request_error")
	body, _ := model.Marshal(c.gateway.format.errorBody(kind, "berth: "+message)) // strings always have a JSON form
	c.w.Header().Set("Content-Type", "application/json")
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.w.WriteHeader(status)
	_, _ = c.Write(body) // nobody else is waiting for it
}
