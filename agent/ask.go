package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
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
		reply, err = a.askWithin(ctx, route, textOnly)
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

// askWithin sends one model a request that fits its window.
func (a *Agent) askWithin(ctx context.Context, route Route, textOnly bool) (model.Reply, error) {
	for overflows := 0; ; overflows++ {
		if err := a.fit(ctx, route); err != nil {
			return model.Reply{}, err
		}
		reply, err := a.send(ctx, route, textOnly)
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || failure.Kind != model.Overflow || overflows == maxOverflows || !a.Conversation.Overflowed(ctx, route.Window, failure) {
			return reply, err
		}
		a.Journal.Emit(ModelRetry{Attempt: overflows + 1, Error: failure.Message})
	}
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

func (a *Agent) fit(ctx context.Context, route Route) error {
	s := route.Summariser
	r, err := a.Conversation.Fit(ctx, compress.Target{
		Window: route.Window, Summariser: s, Records: a.records,
		Alive: a.pulse(Waiting{For: "compressing: the summariser is answering", Silent: "compressing: waiting for more from the summariser", Limit: s.Silence}),
		Waiting: func(part, parts int) {
			what := "compressing: waiting for the summariser"
			if parts > 1 {
				what += fmt.Sprintf(", part %d of %d", part, parts)
			}
			a.Journal.Emit(Waiting{For: what, Limit: s.Silence})
		},
	})
	if r == nil {
		return err
	}
	event := Compression{Outcome: string(r.Outcome), Before: r.Before, After: r.After, Trigger: r.Trigger, Window: r.Window, Summariser: s.Name, State: r.State}
	if r.Err != nil {
		event.Error = r.Err.Error()
	}
	for _, usage := range r.Usage {
		a.Budget.Spend(&usage, false)
		event.Usage = event.Usage.Plus(usage)
	}
	a.Journal.Emit(event)
	return err
}

// records returns what is known of the work without asking any model.
func (a *Agent) records() string {
	var text strings.Builder
	if plan := a.Tools.Plan(); plan != "" {
		text.WriteString("## The todo list\n" + plan + "\n")
	}
	if a.Journal.Settle() != nil { // the next call reports that
		return text.String()
	}
	const most = 200
	if files := a.Workspace.Changed(); len(files) > 0 {
		text.WriteString("## Files changed in this session\n" + strings.Join(files[:min(len(files), most)], "\n") + "\n")
		if len(files) > most {
			fmt.Fprintf(&text, "and %d more\n", len(files)-most)
		}
	}
	return text.String()
}
