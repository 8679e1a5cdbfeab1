package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/internal/hint"
)

// errStale is a request that was turned away unread, as by a server that has restarted.
var errStale = errors.New("it no longer knows this session")

// statusError is a failure of one request, which leaves the session as it was.
type statusError string

func (e statusError) Error() string { return "it answers " + string(e) }

func (o Options) overHTTP(listing *recorder) mcp.Transport {
	return &mcp.StreamableClientTransport{
		Endpoint: o.URL, HTTPClient: &http.Client{Transport: carrier{o, listing}},
		// Nothing is wanted that a server says unasked.
		DisableStandaloneSSE: true, MaxRetries: 2, MaxEventSize: maxMessage,
	}
}

// carrier adds the headers, and sends nothing to any other origin than the server's.
type carrier struct {
	Options
	listing *recorder
}

func (c carrier) RoundTrip(request *http.Request) (*http.Response, error) {
	if own, err := url.Parse(c.URL); err != nil || request.URL.Scheme != own.Scheme || request.URL.Host != own.Host {
		return nil, hint.Errorf("it redirects to %s://%s", request.URL.Scheme, request.URL.Host).
			Hint("if you trust that address, put it into mcp_servers.%s.url", c.Name)
	}
	request = request.Clone(request.Context())
	for name, value := range c.Headers {
		request.Header.Set(name, value)
	}
	if request.Method == http.MethodDelete { // a goodbye must not hold up Berth's end
		ctx, cancel := context.WithTimeout(request.Context(), 2*grace)
		defer cancel()
		request = request.WithContext(ctx)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	if err := c.judge(request, response); err != nil {
		_ = response.Body.Close() // it was only read
		return nil, err
	}
	response.Body = c.listing.tap(response.Body)
	return response, nil
}

// judge returns nil for a response that is the SDK's to read.
func (c carrier) judge(request *http.Request, response *http.Response) error {
	status, inSession := response.StatusCode, request.Header.Get("Mcp-Session-Id") != ""
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return hint.For(statusError(response.Status)).
			Hint("put a valid token into mcp_servers.%s.headers; Berth does not log in by OAuth", c.Name)
	case status < http.StatusBadRequest, request.Method != http.MethodPost, !inSession && status < http.StatusTooManyRequests:
		return nil
	}
	body, _ := io.ReadAll(response.Body) // the status says enough
	// The protocol says 404. The reference servers say 400, as others do for a wrong argument.
	if inSession && (status == http.StatusNotFound || status == http.StatusBadRequest && bytes.Contains(bytes.ToLower(body), []byte("session"))) {
		return fmt.Errorf("%w (%s)", errStale, response.Status)
	}
	return statusError(fmt.Sprintf("%.300s", strings.Join(strings.Fields(response.Status+" "+c.Mask(string(body))), " ")))
}
