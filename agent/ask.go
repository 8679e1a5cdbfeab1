package agent

import (
	"context"
	"errors"
	"time"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/fallback"
	"github.com/berth/berth/agent/model/retry"
)

// maxOverflows bounds how often one request is made smaller for one model.
const maxOverflows = 3

// Route is one way to a model.
type Route struct {
	// Provider and Name are what the user is shown.
	Provider, Name string
	// Model makes one attempt at a request, and waits FirstToken for its answer to begin, and Stale for it to go on.
	Model             model.Model
	FirstToken, Stale time.Duration
	Window            *compress.Window
	Summariser        *compress.Summariser
}

// ask gets the next reply. A failure that may pass is tried again, a request that
// is too large is made smaller, and any other failure goes to the next model.
func (a *Agent) ask(ctx context.Context, textOnly bool) (reply model.Reply, err error) {
	err = a.chain.Try(func(attempt fallback.Attempt) (err error) {
		route := a.Routes[attempt.Index]
		route.Model = retry.Wrap(route.Model, attempt.Retries, attempt.Patience)
		reply, err = a.askWithin(ctx, route, attempt.Index > 0, textOnly)
		return err
	}, a.switched)
	if err != nil {
		return reply, err
	}
	a.Budget.Spend(&reply.Usage, true)
	a.Conversation.Add(reply.Message)
	a.Journal.Emit(Message{Role: model.Assistant, Text: reply.Message.Text, Usage: &reply.Usage, Summary: textOnly, Entry: reply.Message})
	return reply, a.Budget.Blind()
}

func (a *Agent) switched(s fallback.Switch) {
	from, to := a.Routes[s.From], a.Routes[s.To]
	event := ModelFallback{From: from.Name, FromProvider: from.Provider, To: to.Name, ToProvider: to.Provider}
	if s.Cause != nil {
		event.Error = s.Cause.Error()
	}
	a.Journal.Emit(event)
}

// askWithin sends one model a request that fits its window. What was given up
// for a stand-in, or after an overflow, is taken back if no answer comes of it.
func (a *Agent) askWithin(ctx context.Context, route Route, standIn, textOnly bool) (reply model.Reply, err error) {
	before, window, changed := a.Conversation.State(), *route.Window, false
	overflows := 0
	for ; ; overflows++ {
		var compressed bool
		compressed, err = a.fit(ctx, route)
		changed = changed || compressed
		if err != nil {
			break
		}
		reply, err = a.send(ctx, route, textOnly)
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || failure.Kind != model.Overflow || overflows == maxOverflows || !a.Conversation.Overflowed(ctx, route.Window, failure) {
			break
		}
		a.Journal.Emit(ModelRetry{Attempt: overflows + 1, Error: failure.Message})
	}
	if err != nil && overflows > 0 {
		*route.Window = window
	}
	if err != nil && changed && (standIn || overflows > 0) {
		a.restore(before)
	}
	return reply, err
}

func (a *Agent) send(ctx context.Context, route Route, textOnly bool) (model.Reply, error) {
	waiting := Waiting{For: "waiting for " + route.Name, Limit: route.FirstToken}
	a.Journal.Emit(waiting)
	return route.Model.Complete(ctx, model.Request{
		System: a.System, Messages: a.Conversation.Messages(), Tools: a.Tools.Describe(), TextOnly: textOnly, CacheKey: a.CacheKey,
		OnToken: a.pulse(Waiting{For: route.Name + " is answering", Silent: "waiting for more from " + route.Name, Limit: route.Stale}),
		OnText:  func(text string) { a.Journal.Emit(Text(text)) },
		OnRetry: func(attempt int, cause error, wait time.Duration) {
			a.Journal.Emit(ModelRetry{Attempt: attempt, Error: cause.Error(), WaitSeconds: wait.Seconds()})
			a.Journal.Emit(Waiting{For: "waiting to try " + route.Name + " again", Limit: wait})
		},
		OnAttempt: func() { a.Journal.Emit(waiting) },
	})
}

// pulse returns a function that says now and then that tokens are arriving, which may be ones that nobody is shown.
func (a *Agent) pulse(w Waiting) func() {
	var last time.Time
	return func() {
		if time.Since(last) > 200*time.Millisecond {
			last = time.Now()
			a.Journal.Emit(w)
		}
	}
}
