// Package acpclient drives an agent over the Agent Client Protocol. The agent is not trusted: it is served
// no files and no terminals, and what it may send is bounded.
//
// The connection is not the SDK's, which cannot slow a peer down: that one hangs up when 1,024
// updates wait, and starts a goroutine for each request.
package acpclient

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"
)

const (
	maxLine = 16 << 20
	// maxBytes and maxLines bound what an agent sends between two calls of [Client.Renew].
	maxBytes = 256 << 20
	maxLines = 200_000
	// maxUnread bounds the messages that wait for the agent to read them.
	maxUnread = 1024
)

// ErrFlood says that the agent has sent more than any work explains.
var ErrFlood = errors.New("it sends without end, and asks its model nothing")

// A Client is the connection to one agent. Its methods may be called at the same time.
type Client struct {
	observe func(Update) error
	outbox  chan []byte
	// alive ends with the connection, and its cause says why.
	alive context.Context
	end   context.CancelCauseFunc

	lastID       atomic.Int64
	bytes, lines atomic.Int64
	// waiting has a channel for each request without an answer, by the request's id.
	waiting sync.Map
}

// A message is one line of JSON-RPC.
type message struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id,omitempty"`
	Method  string            `json:"method,omitempty"`
	Params  json.RawMessage   `json:"params,omitempty"`
	Result  json.RawMessage   `json:"result,omitempty"`
	Error   *acp.RequestError `json:"error,omitempty"`
}

// New talks to an agent until its output ends. Observe gets each update in order, before any later answer.
// The agent waits while observe runs, and an error of observe's ends the connection.
func New(fromAgent io.Reader, toAgent io.Writer, observe func(Update) error) *Client {
	c := &Client{observe: observe, outbox: make(chan []byte, maxUnread)}
	c.alive, c.end = context.WithCancelCause(context.Background())
	go func() { c.end(c.read(fromAgent)) }()
	go c.write(toAgent)
	return c
}

// Err returns why the connection has ended, or nil. It is [io.EOF] if the agent has closed its output.
func (c *Client) Err() error { return context.Cause(c.alive) }

// Renew lets the agent send as much again, since it has shown that it is at work.
func (c *Client) Renew() {
	c.bytes.Store(0)
	c.lines.Store(0)
}

func (c *Client) read(fromAgent io.Reader) error {
	lines := bufio.NewScanner(fromAgent)
	lines.Buffer(nil, maxLine)
	for lines.Scan() && c.Err() == nil {
		if c.bytes.Add(int64(len(lines.Bytes()))) > maxBytes || c.lines.Add(1) > maxLines {
			return ErrFlood
		}
		if err := c.handle(bytes.TrimSpace(lines.Bytes())); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("it has sent a line of over %d MiB", maxLine>>20)
	case err != nil:
		return err
	}
	return io.EOF
}

func (c *Client) handle(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	var m message
	if json.Unmarshal(line, &m) != nil || m.ID == nil && m.Method == "" {
		return fmt.Errorf("it does not speak the Agent Client Protocol, but has written %.200q", line)
	}
	switch {
	case m.Method == "":
		answer, found := c.waiting.LoadAndDelete(string(m.ID))
		if !found {
			return fmt.Errorf("it has answered a request that was never made: %.200q", line)
		}
		answer.(chan message) <- m
	case m.ID != nil:
		c.send(answerTo(m))
	case m.Method == acp.ClientMethodSessionUpdate:
		return c.observe(parseUpdate(m.Params))
	}
	return nil
}

func (c *Client) write(toAgent io.Writer) {
	for {
		select {
		case line := <-c.outbox:
			_, _ = toAgent.Write(line) // an agent that has gone ends its output too
		case <-c.alive.Done():
			return
		}
	}
}

func (c *Client) send(m message) {
	m.Version = "2.0"
	line, err := json.Marshal(m)
	if err != nil {
		c.end(err)
		return
	}
	select {
	case c.outbox <- append(line, '\n'):
	default:
		c.end(errors.New("it sends requests, and does not read the answers"))
	}
}

// call makes a request. A result that is not nil gets the answer.
func (c *Client) call(ctx context.Context, method string, params, result any) error {
	encoded, err := json.Marshal(params)
	if err != nil {
		return err
	}
	id, answer := strconv.FormatInt(c.lastID.Add(1), 10), make(chan message, 1)
	c.waiting.Store(id, answer)
	c.send(message{ID: json.RawMessage(id), Method: method, Params: encoded})
	var m message
	select {
	case m = <-answer:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.alive.Done():
		if len(answer) == 0 {
			return c.Err()
		}
		m = <-answer // the agent has answered, and then left
	}
	if m.Error != nil {
		return &Refusal{Method: method, Text: fmt.Sprintf("%.1000s %.1000s", m.Error.Message, m.Error.Data)}
	}
	if result != nil && json.Unmarshal(m.Result, result) != nil {
		return fmt.Errorf("its answer to %s makes no sense: %.200q", method, m.Result)
	}
	return nil
}

// A Refusal is the error with which an agent has answered a request. The connection goes on.
type Refusal struct{ Method, Text string }

func (r *Refusal) Error() string {
	return fmt.Sprintf("it has answered %s with an error: %s", r.Method, strings.Join(strings.Fields(r.Text), " "))
}
