package compress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/agent/model"
)

// Outcome says what a compression came to.
type Outcome string

// The outcomes.
const (
	// Summarised and Digested replaced the middle: by the summariser's words, or by a list of its steps.
	Summarised Outcome = "summarised"
	Digested   Outcome = "digested"
	// Cut shortened messages, since there was no middle.
	Cut Outcome = "cut"
	// Unchanged is a summariser that failed, for a request that still fits.
	Unchanged Outcome = "unchanged"
)

// Report describes one compression. Its sizes are in tokens.
type Report struct {
	Outcome                        Outcome
	Before, After, Trigger, Window int
	// Usage has an entry for each answer of the summariser, and Err says why it gave no summary.
	Usage []model.Usage
	Err   error
	// State is nil if nothing has changed.
	State *State
}

// Target is the model that the next request goes to, and what a compression for it needs.
type Target struct {
	Window     *Window
	Summariser *Summariser
	// Records returns what Berth itself knows of the work. No summary is trusted with that.
	Records func() string
	// Waiting hears that the summariser is being asked, and Alive that it is answering.
	Waiting func(part, parts int)
	Alive   func()
}

// Fit compresses the conversation if it is past the trigger. It returns no
// report if there was nothing to do. It fails only when ctx ends, or with a
// [model.Error] if no request at all can fit the window.
func (c *Conversation) Fit(ctx context.Context, target Target) (*Report, error) {
	if !c.options.Enabled {
		return nil, nil
	}
	r := &Report{Before: c.Tokens(), After: c.Tokens(), Outcome: Cut}
	r.Window = target.Window.size(ctx, r.Before)
	r.Trigger = c.options.Trigger(r.Window, target.Window.Output)
	if r.Before < r.Trigger {
		return nil, nil
	}
	limit := largest(r.Window, target.Window.Output)
	room := room{trigger: c.unscale(r.Trigger) - c.fixed, limit: c.unscale(limit) - c.fixed}
	p, fits := c.split(room), r.Before <= limit
	// While the request fits, a small middle is not worth a call and the loss of the provider's cache.
	if fits && (target.Summariser.rest.Resting() || sizeOf(p.news()...) < (c.fixed+c.size)/10) {
		return nil, nil
	}
	summary := c.summarise(ctx, p.news(), room.summary(), target, r)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case fits && r.Err != nil:
		r.Outcome = Unchanged
		return r, nil
	}
	messages := p.join(summary, clip(target.Records(), room.records()))
	if messages = room.squeeze(messages); sizeOf(messages...) > room.limit {
		return nil, &model.Error{Kind: model.Overflow, Hint: "use a model with a larger window, correct model.context_length, or shorten AGENTS.md",
			Message: fmt.Sprintf("a window of %d tokens is too small: the system prompt and the tools alone take about %d", r.Window, c.scale(c.fixed))}
	}
	c.Restore(State{Messages: messages, Summary: summary, Density: c.state.Density})
	r.After, r.State = c.Tokens(), &State{Messages: slices.Clone(messages), Summary: summary, Density: c.state.Density}
	return r, nil
}

var errResting = errors.New("it failed a short while ago, and was not asked again")

// summarise returns the earlier summary with the news in it, by the summariser or else without.
func (c *Conversation) summarise(ctx context.Context, news []model.Message, tokens int, target Target, r *Report) string {
	if len(news) == 0 {
		return clip(c.state.Summary, tokens)
	}
	r.Err = errResting
	if s := target.Summariser; !s.rest.Resting() {
		ctx, cancel := within(ctx, c.options.Ceiling, "compression.context_total_ceiling_seconds")
		defer cancel()
		// A digest that is added later cuts the last third only.
		job := job{Summariser: s, target: target, task: task(c.state.Messages), summary: c.state.Summary, tokens: tokens * 2 / 3}
		r.Err = job.run(ctx, news)
		r.Usage = job.usage
		if r.Err == nil {
			r.Outcome = Summarised
			return job.summary
		}
	}
	r.Outcome = Digested
	return digest(c.state.Summary, news, tokens)
}

func within(ctx context.Context, limit time.Duration, setting string) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("no summary within %s (%s)", limit, setting))
}
