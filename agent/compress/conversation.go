// Package compress keeps a conversation within a model's window. Past a trigger
// it has the middle summarised, and keeps the opening, the user's own words and
// the recent tail as they are. Whatever becomes of the summariser, the next
// request fits.
package compress

import (
	"slices"
	"time"

	"github.com/berth/berth/agent/model"
)

// Options are the settings under compression.
type Options struct {
	Enabled bool
	// Threshold is the share of the window that triggers a compression, and
	// ThresholdTokens, unless it is zero, an upper bound on that.
	Threshold       float64
	ThresholdTokens int
	// TailShare is the share of the trigger that is kept as the recent tail.
	TailShare float64
	// First and Last count the messages that are kept as they are.
	First, Last int
	// Ceiling limits one whole compression, unless it is zero.
	Ceiling time.Duration
}

// Trigger returns the size of a request, in tokens, at which it is
// compressed. Output is the limit on a reply that requests name, if any.
func (o Options) Trigger(window, output int) int {
	share := o.Threshold
	if window < 512_000 {
		share = max(share, 0.75)
	}
	trigger := min(max(int(share*float64(window)), 64_000), window*85/100, largest(window, output))
	if o.ThresholdTokens > 0 {
		return min(trigger, o.ThresholdTokens)
	}
	return trigger
}

// State is a conversation after a compression. Sessions store its JSON form.
type State struct {
	Messages []model.Message `json:"messages"`
	// Summary stands for all that has been taken out so far.
	Summary string `json:"summary,omitempty"`
	// Density is the provider's count of tokens for each one that is estimated.
	Density float64 `json:"density,omitempty"`
}

// Conversation is the messages that go with the next request. It serves one goroutine at a time.
type Conversation struct {
	options Options
	state   State
	// fixed estimates the system prompt and the tools, and size the messages.
	fixed, size int
	// thoughts is the part of size that a provider may leave out of its count: reasoning, and pictures that its model does not see.
	thoughts int
	// counted is the provider's count at a time when size was countedAt, or zero.
	counted, countedAt int
	// window is that of the model to which the last request went.
	window *Window
	// left says that a request past the trigger has gone as it was.
	left bool
}

// New returns an empty conversation, for requests with that system prompt and those tools.
func New(options Options, system string, tools []model.Tool) *Conversation {
	c := &Conversation{options: options, fixed: requestFrame + estimate(system)}
	for _, t := range tools {
		c.fixed += messageFrame + estimate(t.Name, t.Description) + len(t.Schema)/bytesPerToken
	}
	return c
}

// Messages returns the conversation, which the caller must not change.
func (c *Conversation) Messages() []model.Message { return c.state.Messages }

// Add appends a message. The count that a reply carries corrects the estimates.
func (c *Conversation) Add(m model.Message) {
	// Some servers count only what they have not cached, or what is left after cutting the prompt.
	// A gateway may add a prompt of its own, but not one that no window would have taken.
	size, window := c.fixed+c.size, DefaultWindow
	if c.window != nil {
		window = c.window.Known()
	}
	if m.Tokens >= (size-c.thoughts)/2 && m.Tokens <= max(size*maxDensity, window*3/2) {
		c.calibrate(m.Tokens)
	}
	c.append(m)
}

func (c *Conversation) append(m model.Message) {
	c.state.Messages = append(c.state.Messages, m)
	c.size += sizeOf(m)
	c.thoughts += thoughtsIn(m) + imagesIn(m)
}

func (c *Conversation) calibrate(tokens int) {
	c.counted, c.countedAt = tokens, c.size
	c.state.Density = float64(tokens) / float64(c.fixed+c.size)
}

// State returns the conversation as it is now. What it returns never changes.
func (c *Conversation) State() State {
	state := c.state
	state.Messages = slices.Clip(state.Messages)
	return state
}

// Restore replaces the conversation.
func (c *Conversation) Restore(state State) {
	c.state = State{Summary: state.Summary, Density: state.Density}
	c.size, c.thoughts, c.counted, c.left = 0, 0, 0, false
	for _, m := range state.Messages {
		c.append(m)
	}
}

// Tokens returns the size of the next request: the provider's last count, and an estimate of what has come since.
func (c *Conversation) Tokens() int {
	if c.counted == 0 {
		return c.scale(c.fixed + c.size)
	}
	return c.counted + c.scale(c.size-c.countedAt)
}

// Counted reports whether Tokens rests on a count of the provider's.
func (c *Conversation) Counted() bool { return c.state.Density > 0 }

// density never makes an estimate smaller, since the next text may be of another kind.
func (c *Conversation) density() float64 { return min(max(c.state.Density, 1), maxDensity) }

// scale turns an estimate into the provider's tokens, and unscale does the reverse.
func (c *Conversation) scale(estimate int) int { return int(float64(estimate) * c.density()) }
func (c *Conversation) unscale(tokens int) int { return int(float64(tokens) / c.density()) }
