package loop

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/berth/berth/agent"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/fallback"
	"github.com/berth/berth/agent/model/retry"
)

// maxOverflows bounds how often one request is made smaller for one model.
const maxOverflows = 3

// A Route is one model at one endpoint, with what is known of its limits.
type Route struct {
	// Provider and Name are what the user is shown.
	Provider, Name string
	// Model makes one attempt at a request. It waits at most FirstToken for the reply to begin, and at most Stale
	// for each further token.
	Model             model.Model
	FirstToken, Stale time.Duration
	Window            *compress.Window
	Summariser        *compress.Summariser
	// Patience is how long an outage is waited out, once Answered says that the endpoint has answered in this
	// session. Answered may be nil only without Patience. Several routes and loops may share it.
	Patience time.Duration
	Answered *atomic.Bool
}

// ask gets the model's next reply and adds it to the conversation. After a passing failure it tries again,
// after a reply that is no answer it nudges, after an overflow it shortens the request, and after any
// other failure it turns to the next route. If all routes fail, it waits out an outage.
func (a *Agent) ask(ctx context.Context, textOnly bool) (model.Reply, error) {
	down := outage{}
	reply, err := a.askRoutes(ctx, textOnly, down)
	if err != nil && !textOnly { // a closing summary is not worth a wait
		reply, err = a.waitOut(ctx, down, err)
	}
	if err != nil {
		return reply, err
	}
	a.Budget.Spend(&reply.Usage, true)
	a.Conversation.Add(reply.Message)
	a.Journal.Emit(agent.Message{Role: model.Assistant, Text: reply.Message.Text, Usage: &reply.Usage, Summary: textOnly, Entry: reply.Message})
	return reply, a.Budget.Blind()
}

// askRoutes asks one route after another until one answers, and notes the routes that are down.
func (a *Agent) askRoutes(ctx context.Context, textOnly bool, down outage) (reply model.Reply, err error) {
	err = a.chain.Try(func(attempt fallback.Attempt) (err error) {
		route := a.Routes[attempt.Index]
		route.Model = retry.Wrap(route.Model, attempt.Retries, attempt.Patience)
		reply, err = a.askWithin(ctx, route, attempt.Retries, attempt.Index > 0, textOnly)
		down.note(attempt.Index, route, err)
		return err
	}, a.switched)
	return reply, err
}

func (a *Agent) switched(from, to int, cause error) {
	left, taken := a.Routes[from], a.Routes[to]
	event := agent.ModelFallback{From: left.Name, FromProvider: left.Provider, To: taken.Name, ToProvider: taken.Provider}
	if cause != nil {
		event.Error = cause.Error()
	}
	a.Journal.Emit(event)
}

// askWithin sends one model a request that fits its window. If the conversation was compressed for a fallback
// or after an overflow, and still no reply came, the compression is undone.
func (a *Agent) askWithin(ctx context.Context, route Route, nudges int, isFallback, textOnly bool) (reply model.Reply, err error) {
	before, window := a.Conversation.State(), *route.Window
	changed := false
	overflows := 0
	for ; ; overflows++ {
		var report *compress.Report
		report, err = a.compress(ctx, route, a.Conversation.Fit)
		changed = changed || report != nil && report.State != nil
		if err != nil {
			break
		}
		reply, err = a.sendUntilAnswered(ctx, route, nudges, textOnly)
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || failure.Kind != model.Overflow || overflows == maxOverflows || !a.Conversation.Overflowed(ctx, route.Window, failure) {
			break
		}
		a.Journal.Emit(agent.ModelRetry{Attempt: overflows + 1, Error: failure.Message})
	}
	if err != nil && overflows > 0 {
		*route.Window = window
	}
	if err != nil && changed && (isFallback || overflows > 0) {
		a.restore(before)
	}
	return reply, err
}

func (a *Agent) send(ctx context.Context, route Route, textOnly bool) (model.Reply, error) {
	waiting := agent.Waiting{For: "waiting for " + route.Name, Limit: route.FirstToken}
	answering := agent.Waiting{For: route.Name + " is answering", Silent: "waiting for more from " + route.Name, Limit: route.Stale}
	thinking := answering
	thinking.Limit *= model.ThinkingPatience
	a.Journal.Emit(waiting)
	reply, err := route.Model.Complete(ctx, model.Request{
		System: a.System, Messages: a.Conversation.Messages(), Tools: a.Tools.Describe(), TextOnly: textOnly, CacheKey: a.CacheKey,
		OnToken:   a.heartbeat(answering),
		OnThought: a.heartbeat(thinking),
		OnText:    func(text string) { a.Journal.Emit(agent.Text(text)) },
		OnRetry:   func(attempt int, cause error, wait time.Duration) { a.announceRetry(route, attempt, cause, wait) },
		OnAttempt: func() { a.Journal.Emit(waiting) },
		OnNotice:  a.notify,
	})
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Kind == model.NoAnswer {
		// A cut prompt may be why there is no answer, and then no nudge would help.
		err = cmp.Or(a.checkPrompt(route, model.Reply{Usage: failure.Usage, Window: failure.Window}), err)
	} else if err == nil {
		err = a.checkPrompt(route, reply)
	}
	if err != nil {
		return model.Reply{}, err
	}
	if route.Answered != nil {
		route.Answered.Store(true)
	}
	// In the Responses format, llama.cpp calls a reply completed that the end of the window has cut off.
	if route.Window.Tokens > 0 && reply.Usage.Input+reply.Usage.Output == route.Window.Tokens {
		reply.Truncated = true
	}
	return reply, nil
}

func (a *Agent) notify(text string) { a.Journal.Emit(agent.Notice(text)) }

// heartbeat returns a function to call for each token that arrives. It emits w a few times a second, so that a
// model which sends only hidden tokens is not taken for idle.
func (a *Agent) heartbeat(w agent.Waiting) func() {
	var last time.Time
	return func() {
		if time.Since(last) > 200*time.Millisecond {
			last = time.Now()
			a.Journal.Emit(w)
		}
	}
}
