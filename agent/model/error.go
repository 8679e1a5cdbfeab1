package model

import (
	"errors"
	"time"

	"github.com/berth/berth/internal/hint"
)

// Error is a failed call to an endpoint. It never holds a key.
type Error struct {
	Kind ErrorKind
	// Status is the HTTP status of the failure, or 0.
	Status int
	// RetryAfter is how long the endpoint asked to be left alone, or 0.
	RetryAfter time.Duration
	// Window, Tokens and Output are the figures that an Overflow gives for the
	// limit, for the request and for the room that its reply needs, or 0.
	// A NoAnswer has the Window that its [Reply] would have had.
	Window, Tokens, Output int
	// Usage is what the reply has used, for a NoAnswer. It is zero if the endpoint sent an error in its place.
	Usage Usage
	// Message is one line that names the host and the cause.
	Message string
	// Detail has the endpoint's code for the failure and the parameter that it blames, where it gives them.
	Detail string
	// Hint is the cure, where one is known.
	Hint string
}

// Error returns the message, with the hint on a second line.
func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + hint.Line(e.Hint)
}

// Hints returns the hint, if there is one.
func (e *Error) Hints() []string {
	if e.Hint == "" {
		return nil
	}
	return []string{e.Hint}
}

// ErrorKind sorts failures by what a caller can do about them.
type ErrorKind string

// The same request may succeed after these.
const (
	Unreachable ErrorKind = "unreachable" // no connection, or no HTTP answer on it
	Unavailable ErrorKind = "unavailable" // a rate limit or a fault of the service
	Stalled     ErrorKind = "stalled"     // no token within the endpoint's timeout
	BadReply    ErrorKind = "bad_reply"   // cut short or in another format
	NoAnswer    ErrorKind = "no_answer"   // a whole reply with neither words nor a usable call
)

// The same request would fail again after these.
const (
	BadKey   ErrorKind = "bad_key"   // the key is missing, wrong or lacks access
	NotFound ErrorKind = "not_found" // no such model or path
	Overflow ErrorKind = "overflow"  // the request does not fit the context window
	Refused  ErrorKind = "refused"   // any other objection to the request
)

// Retryable reports whether the same request may succeed later.
func (e *Error) Retryable() bool {
	return e.Kind == Unreachable || e.Kind == Unavailable || e.Kind == Stalled || e.Kind == BadReply || e.Kind == NoAnswer
}

// ErrUnlisted says that an endpoint's list of models has only others.
var ErrUnlisted = errors.New("the endpoint does not list this model")
