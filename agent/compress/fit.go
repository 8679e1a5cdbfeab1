package compress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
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
	// Unchanged is a request that still fits, with a summariser that failed or nothing for one to do.
	Unchanged Outcome = "unchanged"
	// Restored takes back what was done for a request that then got no answer.
	Restored Outcome = "restored"
)

// Report describes one compression. Its sizes are in tokens.
type Report struct {
	Outcome                        Outcome
	Before, After, Trigger, Window int
	// Usage has an entry for each answer of the summariser, and Err says why it gave no summary.
	Usage []model.Usage
	Err   error
	// CutSaid says that some of the user's own words had to go.
	CutSaid bool
	// LostImages names the user's own pictures that had to go.
	LostImages []string
	// State is nil if nothing has changed.
	State *State
}

// Target is the model that the next request goes to, and what a compression for it needs.
type Target struct {
	Window     *Window
	Summariser *Summariser
	// Records returns what Berth itself knows of the work. No summary is trusted with that.
	Records func() string
	// Before, if set, is called ahead of a summary, if the whole conversation still fits the window.
	Before func()
	// Waiting hears that the summariser is being asked, and Alive that it is answering.
	Waiting func(part, parts int)
	Alive   func()
}

// Fit compresses the conversation if it is past the trigger. It returns no
// report if there was nothing to do. It fails only when ctx ends, or with a
// [model.Error] if no request at all can fit the window; a report then says
// what the attempt has cost.
func (c *Conversation) Fit(ctx context.Context, target Target) (*Report, error) {
	if !c.options.Enabled {
		c.turnTo(target.Window)
		return nil, nil
	}
	r, room, fits := c.assess(ctx, target.Window)
	if r.Before < r.Trigger {
		return nil, nil
	}
	p := c.split(room, c.options)
	small := sizeOf(p.news()...) < c.worthSummary(room)
	switch hopeless := room.limit < 2*leastText; {
	case fits && (hopeless || small || target.Summariser.rest.Resting()):
		if c.left { // a request that goes as it is has been reported since the last change
			return nil, nil
		}
		r.Outcome, c.left = Unchanged, true
		return r, nil
	case hopeless:
		return nil, c.tooSmall(r.Window)
	case small && sizeOf(p.head...)+sizeOf(p.tail...) >= room.trigger: // their output is cut in any case
		if messages := room.cutOutput(slices.Clone(c.state.Messages)); sizeOf(messages...) < room.trigger {
			return c.become(messages, c.state.Summary, r), nil
		}
	}
	return c.recap(ctx, p, room, fits, target, r)
}

// Force summarises all but the first and the last message, also below the trigger.
// It returns no report if there is nothing between them that the summary lacks.
func (c *Conversation) Force(ctx context.Context, target Target) (*Report, error) {
	r, room, fits := c.assess(ctx, target.Window)
	p := c.split(room, Options{First: min(c.options.First, 1), Last: 1})
	if len(p.news()) == 0 {
		return nil, nil
	}
	return c.recap(ctx, p, room, fits, target, r)
}

// turnTo notes the window of the model that the next request goes to.
func (c *Conversation) turnTo(w *Window) {
	if c.window != nil && c.window != w {
		c.counted = 0 // another model has its own tokeniser, and is sent other reasoning
	}
	c.window = w
}

// assess begins the report on a request into a window. It also returns the room for the messages, and whether they fit.
func (c *Conversation) assess(ctx context.Context, w *Window) (r *Report, _ room, fits bool) {
	c.turnTo(w)
	r = &Report{Outcome: Cut, Before: c.Tokens(), After: c.Tokens(), Window: w.size(ctx, c.Tokens())}
	r.Trigger = c.options.Trigger(r.Window, w.Output)
	limit := largest(r.Window, w.Output)
	return r, room{trigger: c.unscale(r.Trigger) - c.fixed, limit: c.unscale(limit) - c.fixed}, r.Before <= limit
}

// worthSummary returns the size of a middle that repays a call, and the loss of
// the provider's cache. After the first time it is more, or a large tail would cost a call at every step.
func (c *Conversation) worthSummary(r room) int {
	request := c.fixed + min(c.size, r.limit)
	if c.state.Summary == "" {
		return request / 20
	}
	return request / 5
}

// recap replaces the middle, and cuts what is still too large.
func (c *Conversation) recap(ctx context.Context, p parts, room room, fits bool, target Target, r *Report) (*Report, error) {
	if fits && target.Before != nil {
		target.Before()
	}
	summary := c.summarise(ctx, p.news(), room.summary(), target, r)
	err := ctx.Err()
	if err == nil && (r.Err == nil || !fits) {
		messages := room.squeeze(p.join(summary, clip(target.Records(), room.records())))
		if sizeOf(messages...) <= room.limit {
			return c.become(messages, summary, r), nil
		}
		if !fits {
			err = c.tooSmall(r.Window)
		}
	}
	r.Outcome, c.left = Unchanged, true
	return r, err
}

func (c *Conversation) become(messages []model.Message, summary string, r *Report) *Report {
	r.CutSaid = slices.ContainsFunc(c.state.Messages, func(said model.Message) bool {
		return byUser(said) && !slices.ContainsFunc(messages, func(m model.Message) bool { return m.Text == said.Text })
	})
	r.LostImages = lostImages(c.state.Messages, messages)
	r.State = &State{Messages: messages, Summary: summary, Density: c.state.Density}
	c.Restore(*r.State)
	r.After = c.Tokens()
	return r
}

func (c *Conversation) tooSmall(window int) error {
	return &model.Error{Kind: model.Overflow, Hint: "use a larger window (for Ollama, raise OLLAMA_CONTEXT_LENGTH), correct model.context_length, or shorten AGENTS.md",
		Message: fmt.Sprintf("a window of %d tokens is too small: the system prompt and the tools alone take about %d", window, c.scale(c.fixed))}
}

var errResting = errors.New("it failed a short while ago, and was not asked again")

// summarise returns the earlier summary with the news in it, by the summariser or else without.
func (c *Conversation) summarise(ctx context.Context, news []model.Message, tokens int, target Target, r *Report) string {
	if len(news) == 0 {
		return clip(c.state.Summary, tokens)
	}
	r.Err = errResting
	if s := target.Summariser; !s.rest.Resting() || s.failedAtOnce {
		// A digest that is added later cuts the last third only.
		job := job{Summariser: s, target: target, task: task(c.state.Messages), summary: c.state.Summary, tokens: tokens * 2 / 3, unscale: c.unscale}
		r.Err = job.run(ctx, news, c.options.Ceiling)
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
	return awake.WithTimeoutCause(ctx, limit, fmt.Errorf("no summary within %s (%s)", limit, setting))
}
