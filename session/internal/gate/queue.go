package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/usage"
)

// A Request waits for a person's approval. Its JSON form is part of the store's format, and the session package describes its fields.
type Request struct {
	ID      string    `json:"id"`
	Session string    `json:"session"`
	Above   []string  `json:"above,omitempty"`
	Command string    `json:"command"`
	Reason  string    `json:"reason"`
	Where   string    `json:"where"`
	Created time.Time `json:"created"`
	Always  []string  `json:"always,omitempty"`
	Setting string    `json:"setting,omitempty"`
	File    string    `json:"file,omitempty"`
}

func (r Request) number() int64 {
	number, _ := strconv.ParseInt(r.ID, 10, 64) // the id was made of a number
	return number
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

// A Queue holds the requests of all sessions in the store, where any process can answer them.
type Queue struct {
	Book     *ledger.Book
	Settings *config.Config
	// Prompt asks the person at the terminal. It is nil if there is nobody.
	Prompt func(context.Context, Request) (Answer, error)
	// Forward gives an answer to the machine that drives the request's session. For this machine it does nothing.
	Forward func(ctx context.Context, session string, number int64, answer Answer) error
}

// Waiting returns the requests that wait, in all repositories, oldest first.
func (q *Queue) Waiting() (requests []Request, err error) {
	err = q.Book.Store.Requests(func(number int64, text []byte) error {
		var request Request
		err := json.Unmarshal(text, &request)
		request.ID = strconv.FormatInt(number, 10)
		requests = append(requests, request)
		return err
	})
	return slices.DeleteFunc(requests, func(r Request) bool { return !q.Book.Driven(r.Session) }), err
}

// Answer replies to the request with that id, and returns the request.
func (q *Queue) Answer(ctx context.Context, id string, answer Answer) (Request, error) {
	requests, err := q.Waiting()
	if err != nil {
		return Request{}, err
	}
	i := slices.IndexFunc(requests, func(r Request) bool { return r.ID == id })
	if i < 0 {
		return Request{}, notWaiting(id)
	}
	if answer.Allow && answer.Scope == Always && len(requests[i].Always) == 0 {
		return Request{}, usage.Errorf("no narrow rule can allow request %s", id).Hint("approve it once, or for the session")
	}
	return requests[i], q.store(ctx, requests[i], answer)
}

func notWaiting(id string) error {
	return usage.Errorf("no request %q is waiting; it may have been answered, or its session has ended", id).
		Hint("`berth approvals` lists them")
}

// keepRules adds a request's rules to the settings, and reports whether it could.
func (q *Queue) keepRules(request Request) bool {
	if len(request.Always) == 0 {
		return false
	}
	err := config.Append(config.Options{File: request.File}, request.Setting, request.Always)
	if err != nil {
		q.Book.Notify(fmt.Sprintf("the approval holds for this session only, since its rule cannot be saved: %v", err))
	}
	return err == nil
}

// store puts an answer where the waiting session finds it.
func (q *Queue) store(ctx context.Context, request Request, answer Answer) error {
	answer.Scope = cmp.Or(answer.Scope, Once)
	answer.Message = q.Book.Mask.Text(answer.Message)
	if !slices.Contains([]Scope{Once, ForSession, Always}, answer.Scope) {
		return usage.Errorf("an approval has no scope %q", answer.Scope).Hint("choose once, session or always")
	}
	if q.Forward != nil {
		if err := q.Forward(ctx, request.Session, request.number(), answer); err != nil {
			return err
		}
	}
	if answer.Allow && answer.Scope == Always && !q.keepRules(request) {
		answer.Scope = ForSession
	}
	taken, err := q.Book.Store.Answer(request.number(), answer)
	if record, _ := q.Book.Lookup(request.Session); err == nil && !taken && !record.IsAway() { // news from there may have withdrawn it just now
		return notWaiting(request.ID)
	}
	return err
}

// awaitAnswer returns the stored answer to a request. When ctx ends, it withdraws
// the request before it gives up, so that no answer is accepted and then lost.
func (q *Queue) awaitAnswer(ctx context.Context, number int64) (answer Answer, err error) {
	db := q.Book.Store
	for {
		if found, err := db.Answered(number, &answer); found || err != nil {
			return answer, err
		}
		if ledger.Pause(ctx) != nil {
			break
		}
	}
	if withdrawn, err := db.Answer(number, Answer{}); withdrawn || err != nil {
		return Answer{}, context.Cause(ctx)
	}
	_, err = db.Answered(number, &answer)
	return answer, err
}

// prompt asks at the terminal, and stores the answer. It takes the question back, with no
// error, when ctx ends or when another process has answered the request.
func (q *Queue) prompt(ctx context.Context, request Request) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	watching.Go(func() {
		for ledger.Pause(ctx) == nil {
			if !q.Book.Store.Unanswered(request.number()) {
				withdraw()
			}
		}
	})
	q.Book.AwaitObserver(ctx) // the events that lead to the question are shown first
	answer, err := q.Prompt(ctx, request)
	if err == nil {
		return q.store(context.WithoutCancel(ctx), request, answer)
	}
	if ctx.Err() != nil {
		err = nil
	}
	return err
}

// PromptFor asks at the terminal about each request of a session and of its children, whichever process drives them, until ctx ends.
func (q *Queue) PromptFor(ctx context.Context, id string) {
	for ctx.Err() == nil {
		requests, _ := q.Waiting() // whoever follows the session's events reports a failure
		i := slices.IndexFunc(requests, func(r Request) bool { return r.Session == id || slices.Contains(r.Above, id) })
		if i < 0 {
			_ = ledger.Pause(ctx) // the loop looks at ctx
			continue
		}
		if err := q.prompt(ctx, requests[i]); err != nil && !usage.Is(err) { // a usage error means that the answer came too late
			q.Book.Notify("cannot ask: " + hint.OneLine(err))
			return
		}
	}
}
