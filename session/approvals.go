package session

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/config"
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

// Approvals returns the requests that wait, in all repositories, oldest first.
func (c *Client) Approvals(context.Context) ([]Request, error) {
	requests := []Request{}
	err := c.store.Requests(func(number int64, text []byte) error {
		var request Request
		err := json.Unmarshal(text, &request)
		request.ID = strconv.FormatInt(number, 10)
		requests = append(requests, request)
		return err
	})
	return slices.DeleteFunc(requests, func(r Request) bool { return !locked(c.sessionDir(r.Session)) }), err
}

// Answer replies to the request with that id, and returns it.
func (c *Client) Answer(ctx context.Context, id string, answer Answer) (Request, error) {
	requests, err := c.Approvals(ctx)
	if err != nil {
		return Request{}, err
	}
	i := slices.IndexFunc(requests, func(r Request) bool { return r.ID == id })
	if i < 0 {
		return Request{}, notWaiting(id)
	}
	if answer.Allow && answer.Scope == Always && len(requests[i].Always) == 0 {
		return Request{}, usage("no narrow rule can allow request %s\nhint: approve it once, or for the session", id)
	}
	return requests[i], c.answer(requests[i], answer)
}

func notWaiting(id string) error {
	return usage("no request %q is waiting; it may have been answered, or its session has ended\nhint: `berth approvals` lists them", id)
}

func (c *Client) answer(request Request, answer Answer) error {
	answer.Scope, answer.Message = cmp.Or(answer.Scope, Once), c.mask.text(answer.Message)
	if !slices.Contains([]Scope{Once, ForSession, Always}, answer.Scope) {
		return usage("an approval has no scope %q\nhint: choose once, session or always", answer.Scope)
	}
	if answer.Allow && answer.Scope == Always && !c.keepRules(request) {
		answer.Scope = ForSession
	}
	number, _ := strconv.ParseInt(request.ID, 10, 64) // it was made of one
	taken, err := c.store.Answer(number, answer)
	if err == nil && !taken {
		return notWaiting(request.ID)
	}
	return err
}

// keepRules adds a request's rules to the settings, and reports whether it could.
func (c *Client) keepRules(request Request) bool {
	if len(request.Always) == 0 {
		return false
	}
	err := config.Append(config.Options{File: request.File}, request.Setting, request.Always)
	if err != nil {
		c.show("", agent.Notice(fmt.Sprintf("the approval holds for this session only, since its rule cannot be saved: %v", err)))
	}
	return err == nil
}
