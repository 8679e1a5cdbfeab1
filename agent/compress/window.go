package compress

import (
	"cmp"
	"context"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
)

const (
	// DefaultWindow is assumed for a model of which nothing else is known.
	DefaultWindow = 128_000
	// Below smallRequest no window is in question, which spares a short session the listing.
	smallRequest = 3000
	listingLimit = 5 * time.Second
	// leastGuess is the room for messages below which no window is guessed.
	leastGuess = 1200
)

// Window is how many tokens a model takes. It serves one goroutine at a time.
type Window struct {
	// Tokens is zero while that is not known.
	Tokens int
	// Listed, if set, asks the endpoint for its own figure, and may return zero.
	Listed func(context.Context) (int, error)
	// Published is the figure that the model's provider has published, or zero. The endpoint's own figure beats it.
	Published int
	// Output is the limit on a reply that requests name, for which a provider demands room.
	Output int

	// fell says that a falling count has been reported.
	fell bool
}

// size returns the window for a request of so many tokens.
func (w *Window) size(ctx context.Context, request int) int {
	if w.Tokens == 0 && w.Listed != nil && request > smallRequest {
		ctx, cancel := awake.WithTimeout(ctx, listingLimit)
		defer cancel()
		w.Tokens, _ = w.Listed(ctx) // an overflow corrects the default
		w.Listed = nil
	}
	return w.Known()
}

// Known returns the window as far as that is known without asking.
func (w *Window) Known() int { return cmp.Or(w.Tokens, w.Published, DefaultWindow) }

// Loaded takes in the window that the server has run the model with, which beats a larger setting.
// It reports whether the window is smaller than was thought.
func (w *Window) Loaded(tokens int) (smaller bool) {
	smaller = tokens < w.Known()
	w.Tokens = min(cmp.Or(w.Tokens, tokens), tokens)
	return smaller
}

// largest returns the largest request that is sent into a window. The rest is
// for the reply, and for the error of an estimate.
func largest(window, output int) int { return window - max(window/20, min(output, window/2)) }

// learn takes in the figures of an overflow, and returns the window.
func (w *Window) learn(ctx context.Context, failure *model.Error) int {
	w.Tokens = w.size(ctx, smallRequest+1)
	w.Tokens, w.Output = min(w.Tokens, cmp.Or(failure.Window, w.Tokens)), max(w.Output, failure.Output)
	return w.Tokens
}

// Overflowed learns from the provider's refusal of the conversation as it is. Where
// the figures do not explain that, it guesses. It reports whether Fit will make it smaller.
func (c *Conversation) Overflowed(ctx context.Context, w *Window, failure *model.Error) bool {
	if !c.options.Enabled {
		return false
	}
	if failure.Tokens > c.Tokens() {
		c.calibrate(failure.Tokens)
	}
	if c.Tokens() > largest(w.learn(ctx, failure), w.Output) {
		return true
	}
	guess := max(c.Tokens()*3/4, c.scale(c.fixed+leastGuess))
	if c.Tokens() <= largest(guess, w.Output) {
		return false // so small a request has some other fault
	}
	w.Tokens = guess
	return true
}

// Exceeded reports whether the conversation, of which a server has counted so many tokens, was too large for that
// server's window. The count alone cannot tell, since it is of what was left after cutting.
func (c *Conversation) Exceeded(window, counted int) bool {
	return counted >= window || c.Tokens() > largest(window, 0)
}

// CountFell reports, once for each window, that a server's count of the conversation is below its earlier count,
// though the conversation has only grown. A server may leave reasoning out, and may round.
func (c *Conversation) CountFell(w *Window, counted int) bool {
	if w.fell || c.window != w || counted == 0 {
		return false
	}
	w.fell = counted < c.counted-c.scale(c.thoughts) && counted < c.Tokens()*9/10
	return w.fell
}
