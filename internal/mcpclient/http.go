package mcpclient

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// errStale is a request that was turned away unread, as by a server that has restarted.
var errStale = errors.New("it no longer knows this session")

func (o Options) overHTTP() mcp.Transport {
	return &mcp.StreamableClientTransport{
		Endpoint: o.URL, HTTPClient: &http.Client{Transport: carrier{o}},
		// Nothing is wanted that a server says unasked.
		DisableStandaloneSSE: true, MaxRetries: 2, MaxEventSize: maxMessage,
	}
}

// carrier adds the headers, and sends nothing to any other origin than the server's.
type carrier struct{ Options }

func (c carrier) RoundTrip(request *http.Request) (*http.Response, error) {
	if own, err := url.Parse(c.URL); err != nil || request.URL.Scheme != own.Scheme || request.URL.Host != own.Host {
		return nil, fmt.Errorf("it redirects to %s://%s\nhint: if you trust that address, put it into mcp_servers.%s.url", request.URL.Scheme, request.URL.Host, c.Name)
	}
	request = request.Clone(request.Context())
	for name, value := range c.Headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		err = fmt.Errorf("it answers %s\nhint: put a valid token into mcp_servers.%s.headers; Berth does not log in by OAuth", response.Status, c.Name)
	// The protocol says 404, and the reference servers say 400.
	case (status == http.StatusNotFound || status == http.StatusBadRequest) && request.Method == http.MethodPost && request.Header.Get("Mcp-Session-Id") != "":
		err = fmt.Errorf("%w (%s)", errStale, response.Status)
	default:
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
		return response, nil
	}
	_ = response.Body.Close() // it was only read
	return nil, err
}
