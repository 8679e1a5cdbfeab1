package session

import (
	"context"
	"time"

	"github.com/berth/berth/session/internal/detach"
	"github.com/berth/berth/session/internal/gate"
)

// Request is something that waits for a person's approval.
type Request struct {
	ID      string `json:"id"`
	Session string `json:"session"`
	// Above has the session's parent, and so on to the top.
	Above []string `json:"above,omitempty"`
	// Command is a shell line, a tool with its path, or "connect to HOST:PORT".
	Command string `json:"command"`
	Reason  string `json:"reason"`
	// Where names the sandbox and the directory.
	Where   string    `json:"where"`
	Created time.Time `json:"created"`
	// Always holds the rules that the scope [Always] adds to the list in Setting. Without any, there is no such choice.
	Always  []string `json:"always,omitempty"`
	Setting string   `json:"setting,omitempty"`
	// File is the session's own settings file, if it was given one.
	File string `json:"file,omitempty"`
}

// Scope says for how long an approval holds.
type Scope string

// The scopes.
const (
	Once       Scope = "once"
	ForSession Scope = "session"
	Always     Scope = "always"
)

// Answer is a person's reply to a [Request]. The zero value denies it.
type Answer struct {
	Allow bool `json:"allow"`
	// Scope is [Once] if it is empty.
	Scope Scope `json:"scope,omitempty"`
	// Message goes to the model with a denial.
	Message string `json:"message,omitempty"`
}

func (a Answer) internal() gate.Answer {
	return gate.Answer{Allow: a.Allow, Scope: gate.Scope(a.Scope), Message: a.Message}
}

// promptWith returns [Options.Approve] as the gate calls it.
func promptWith(approve func(context.Context, Request) (Answer, error)) func(context.Context, gate.Request) (gate.Answer, error) {
	if approve == nil {
		return nil
	}
	return func(ctx context.Context, request gate.Request) (gate.Answer, error) {
		answer, err := approve(ctx, Request(request))
		return answer.internal(), err
	}
}

// Approvals returns the requests that wait, in all repositories, oldest first.
func (c *Client) Approvals(ctx context.Context) ([]Request, error) {
	c.hosts.FetchAll(ctx, detach.Glance)
	waiting, err := c.queue.Waiting()
	return describeEach(waiting, func(request gate.Request) Request { return Request(request) }), err
}

// Answer replies to the request with that id, and returns the request. [Options.Observe] may call it.
func (c *Client) Answer(ctx context.Context, id string, answer Answer) (Request, error) {
	request, err := c.queue.Answer(ctx, id, answer.internal())
	return Request(request), publicError(err)
}
