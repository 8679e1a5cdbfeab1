package detach

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/detach/protocol"
)

// maxAnswer bounds an answer in JSON. The host sends events in far smaller parts, but one event may be large.
const maxAnswer = 128 << 20

// A link is a connection to `berth host`. Its methods may be called at the same time.
type link struct {
	host   string
	stream io.Closer
	conn   *http.ClientConn
}

// greet makes a link of the stream to a program that has just started.
func greet(ctx context.Context, host string, stream io.ReadWriteCloser) (*link, error) {
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	greeting := make([]byte, len(protocol.Greeting))
	if _, err := io.ReadFull(stream, greeting); err != nil || string(greeting) != protocol.Greeting {
		_ = stream.Close()
		err = cmp.Or(ctx.Err(), err, errors.New("it is of another version"))
		return nil, hint.Errorf("Berth on %s does not answer: %w", host, err).Hint("if you have installed it there, update it: %s", installLine())
	}
	transport := &http.Transport{
		Protocols: protocol.Protocols(), HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 20 * time.Second},
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return protocol.Conn(stream, stream), nil
		},
	}
	conn, err := transport.NewClientConn(ctx, "http", "host:80")
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return &link{host: host, stream: stream, conn: conn}, nil
}

func (l *link) close() {
	_ = l.stream.Close() // the host does without a goodbye
	_ = l.conn.Close()
}

func (l *link) isBroken() bool { return l.conn.Err() != nil }

// lost returns the error of a request whose answer has not come, so that its effect is unknown.
func (l *link) lost(ctx context.Context, err error) error {
	return &backends.UnavailableError{Err: fmt.Errorf("the connection to %s has ended: %w", l.host, cmp.Or(context.Cause(ctx), err))}
}

func (l *link) post(ctx context.Context, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://host"+path, body)
	if err != nil {
		return nil, err
	}
	response, err := l.conn.RoundTrip(request)
	if err != nil {
		return nil, l.lost(ctx, err)
	}
	return response, nil
}

// call sends a request as JSON, and reads the result. The result may be nil.
func (l *link) call(ctx context.Context, path string, request, result any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return l.upload(ctx, path, bytes.NewReader(body), result)
}

func (l *link) upload(ctx context.Context, path string, body io.Reader, result any) error {
	response, err := l.post(ctx, path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return l.lost(ctx, err)
	}
	var failure protocol.Failure
	if response.StatusCode != http.StatusOK {
		result = &failure
	}
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(text, result); err != nil {
		return fmt.Errorf("cannot read the answer from %s: %w", l.host, err)
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("on %s, %w", l.host, failure.Err())
	}
	return nil
}

// shell returns a function that runs lines on the host for a session.
func (l *link) shell(session string) func(ctx context.Context, line string, stdout io.Writer) error {
	return func(ctx context.Context, line string, stdout io.Writer) error {
		body, _ := json.Marshal(protocol.Line{Session: session, Line: line}) // strings always encode
		response, err := l.post(ctx, protocol.PathShell, bytes.NewReader(body))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if _, err := io.Copy(stdout, response.Body); err != nil && (l.isBroken() || ctx.Err() != nil) {
			return l.lost(ctx, err)
		} else if err != nil {
			return err
		}
		if failure := response.Trailer.Get(protocol.ErrorTrailer); failure != "" {
			return fmt.Errorf("on %s: %.1000s", l.host, failure)
		}
		return nil
	}
}
