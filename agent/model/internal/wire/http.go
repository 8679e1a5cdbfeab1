package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
)

const (
	maxErrorBody   = 64 << 10
	errorBodyGrace = time.Second
	maxRedirects   = 5
)

// One pool of connections serves all endpoints.
var httpClient = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		// Without pings, a retry would be sent down the same dead connection.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     90 * time.Second,
	},
	CheckRedirect: sameOrigin,
}

// lastSleep has the end of the latest sleep that the pool has been told of.
var lastSleep atomic.Value

// sameOrigin follows only redirects that keep the key with its server and the
// request whole.
func sameOrigin(req *http.Request, via []*http.Request) error {
	first := via[0]
	if req.URL.Scheme != first.URL.Scheme || req.URL.Host != first.URL.Host ||
		req.Method != first.Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// do sends req. It returns a response only for a status of success, and
// otherwise a *model.Error.
func do(req *http.Request) (*http.Response, error) {
	res, err := roundTrip(httpClient, req)
	if err != nil || res.StatusCode < http.StatusMultipleChoices {
		return res, err
	}
	defer func() { _ = res.Body.Close() }()
	_, failure := readFailure(res)
	return nil, failure
}

// roundTrip returns a response of any status, or a *model.Error.
func roundTrip(client *http.Client, req *http.Request) (*http.Response, error) {
	// llama.cpp closes a connection after a stream, though it has promised to keep it. This empty header is not
	// sent. It lets the transport repeat a request at once if a reused connection ends before any answer.
	if req.Header.Get("Idempotency-Key") == "" {
		req.Header["Idempotency-Key"] = nil
	}
	if woke := awake.Woke(); !woke.IsZero() && lastSleep.Swap(woke) != any(woke) {
		client.CloseIdleConnections() // they may have died in silence
	}
	res, err := client.Do(req)
	if err != nil {
		return nil, dialError(err)
	}
	return res, nil
}

// readFailure returns the body of a response without a status of success, and the failure that it describes.
func readFailure(res *http.Response) ([]byte, *model.Error) {
	if to, err := res.Location(); err == nil && res.StatusCode < http.StatusBadRequest {
		return nil, &model.Error{Kind: model.Refused, Status: res.StatusCode,
			Message: "redirects to " + to.Scheme + "://" + to.Host + to.Path,
			Hint:    "if that address should have your key, name it in base_url"}
	}
	// The status is the news; its explanation is not worth a long wait.
	timer := time.AfterFunc(errorBodyGrace, func() { _ = res.Body.Close() })
	defer timer.Stop()
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBody))
	failure := statusError(res.StatusCode, string(body))
	failure.RetryAfter = cmp.Or(retryAfter(res.Header), failure.RetryAfter)
	return body, failure
}

// dialError describes a request that got no HTTP answer.
func dialError(err error) *model.Error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // without the URL, which may hold a secret
	}
	failure := &model.Error{Kind: model.Unreachable, Message: "no answer: " + err.Error()}
	if errors.Is(err, syscall.ECONNREFUSED) {
		failure.Message = "connection refused"
		failure.Hint = "start the model server, or correct base_url"
	} else if dns, ok := errors.AsType[*net.DNSError](err); ok {
		failure.Message = "cannot look up the host: " + dns.Err
		failure.Hint = "check base_url and the network"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		failure.Kind, failure.Message = model.Refused, err.Error()
		failure.Hint = "check base_url, or add the server's certificate authority to the system's"
	} else if errors.Is(err, http.ErrSchemeMismatch) {
		failure.Kind, failure.Message = model.Refused, err.Error()
		failure.Hint = "begin base_url with http://"
	}
	return failure
}
