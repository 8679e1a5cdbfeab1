package gateway

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
)

const (
	// maxBody is the size of the largest request, which is also Anthropic's limit.
	maxBody = 32 << 20
	// allBodies bounds the bodies of all requests under way. Each counts as at least leastBody, which bounds their number.
	allBodies = 4 * maxBody
	leastBody = allBodies / 32
	// uploadLimit is the time that a client has to send a body.
	uploadLimit = 5 * time.Minute
)

// A refusal is the gateway's own objection to a request.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	g.serving.RLock()
	defer g.serving.RUnlock()
	if g.closed.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	client := newClient(ctx, cancel, w, g)
	route, known := g.format.routes[strings.TrimPrefix(r.URL.EscapedPath(), "/v1")]
	var err error
	switch {
	case !known && isProbe(r), known && r.Method == http.MethodGet:
		client.answerProbe(r, known)
	case !g.hasToken(r.Header):
		err = refuse(http.StatusUnauthorized, "the request lacks this session's stand-in key")
	case !known || r.Method != http.MethodPost:
		err = refuse(http.StatusNotFound, "%.10s %.80q is not passed on; this session's model answers POST /v1%s", r.Method, r.URL.Path, g.format.path)
	default:
		err = g.pass(ctx, client, route, r)
	}
	if err == nil || ctx.Err() != nil {
		return
	}
	status := http.StatusBadRequest
	if refused, ok := errors.AsType[*refusal](err); ok {
		status = refused.status
	}
	reason := g.options.Mask.Mask(err.Error())
	if g.options.Refused != nil {
		g.options.Refused(reason)
	}
	client.answerError(status, reason)
}

// isProbe reports whether a request only asks what is there: agents look for the server, and for a list of models.
func isProbe(r *http.Request) bool {
	path := strings.TrimPrefix(r.URL.Path, "/v1")
	return r.Method == http.MethodHead || r.Method == http.MethodGet && (path == "/" || path == "/api/hello" || strings.HasPrefix(path, "/models"))
}

func (g *Gateway) hasToken(header http.Header) bool {
	_, bearer, _ := strings.Cut(header.Get("Authorization"), " ")
	token := []byte(g.options.Token)
	return subtle.ConstantTimeCompare([]byte(bearer), token)|subtle.ConstantTimeCompare([]byte(header.Get("X-Api-Key")), token) == 1
}

// pass takes a request to the provider, and its answer to the client. It returns an error only if the gateway refuses the request.
func (g *Gateway) pass(ctx context.Context, client *client, route route, r *http.Request) error {
	// Some proxies take settings from the query.
	if query := r.URL.RawQuery; query != "" && query != "beta=true" {
		return refuse(http.StatusBadRequest, "the query %.80q is not passed on", query)
	}
	body, release, err := g.readBody(ctx, client, r)
	if err != nil {
		return err
	}
	defer release()
	inspected, err := g.inspector.inspect(ctx, body)
	if err != nil {
		return err
	}
	if !route.isQuery {
		if err := g.admit(ctx, inspected.Request); err != nil {
			client.answerError(http.StatusBadRequest, g.options.Mask.Mask(err.Error()))
			return nil // the refusal is Admit's, and not the gateway's
		}
		client.admitted = &inspected.Request
	}
	header := passedHeader(r.Header)
	header.Set("Accept-Encoding", "identity") // a compressor may hold events back
	header.Set("Content-Type", "application/json")
	relayed := model.Relayed{
		Suffix: route.suffix + "?" + r.URL.RawQuery, Header: header, Body: inspected.body,
		Tokens: inspected.Tokens, Streamed: inspected.streamed, Query: route.isQuery,
	}
	if err := g.relay.Forward(ctx, relayed, client); err != nil {
		client.answerFailure(err)
	}
	return nil
}

func (g *Gateway) admit(ctx context.Context, r Request) error {
	if g.options.Admit == nil {
		return nil
	}
	return g.options.Admit(ctx, r)
}

// readBody waits until there is room for a request's body, and reads it. Release gives the room back.
func (g *Gateway) readBody(ctx context.Context, client *client, r *http.Request) (body string, release func(), err error) {
	if coding := strings.Join(r.Header.Values("Content-Encoding"), ","); coding != "" && !strings.EqualFold(coding, "identity") {
		return "", nil, refuse(http.StatusUnsupportedMediaType, "a body with the Content-Encoding %.20q cannot be checked; send it uncompressed", coding)
	}
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the request is larger than %d MiB; shorten the conversation, or leave out pictures", maxBody>>20)
	if r.ContentLength > maxBody {
		return "", nil, tooLarge
	}
	reserved := max(r.ContentLength, leastBody)
	if r.ContentLength < 0 {
		reserved = maxBody
	}
	if err := g.room.Acquire(ctx, reserved); err != nil {
		return "", nil, err
	}
	var text strings.Builder
	text.Grow(int(max(r.ContentLength, 0)))
	timer := awake.AfterFunc(uploadLimit, func() { _ = client.conn.Close() })
	size, err := io.Copy(&text, io.LimitReader(r.Body, maxBody+1))
	timer.Stop()
	if err != nil || size > maxBody {
		g.room.Release(reserved)
		if err != nil {
			return "", nil, fmt.Errorf("cannot read the request: %w", err)
		}
		return "", nil, tooLarge
	}
	taken := max(size, leastBody)
	g.room.Release(reserved - taken)
	return text.String(), func() { g.room.Release(taken) }, nil
}
