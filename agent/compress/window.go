package compress

import (
	"cmp"
	"context"
	"time"

	"github.com/berth/berth/agent/model"
)

const (
	// DefaultWindow is assumed for a model of which nothing else is known.
	DefaultWindow = 128_000
	// Below smallRequest no window is in question, which spares a short session the listing.
	smallRequest = 3000
	listingLimit = 5 * time.Second
)

// Window is how many tokens a model takes. It serves one goroutine at a time.
type Window struct {
	// Tokens is zero while that is not known.
	Tokens int
	// Listed, if set, asks the endpoint for its own figure, and may return zero.
	Listed func(context.Context) (int, error)
	// Output is the limit on a reply that requests name, for which a provider demands room.
	Output int
}

// size returns the window for a request of so many tokens.
func (w *Window) size(ctx context.Context, request int) int {
	if w.Tokens == 0 && w.Listed != nil && request > smallRequest {
		ctx, cancel := context.WithTimeout(ctx, listingLimit)
		defer cancel()
		w.Tokens, _ = w.Listed(ctx) // an overflow corrects the default
		w.Listed = nil
	}
	return cmp.Or(w.Tokens, DefaultWindow)
}

// largest returns the largest request that is sent into a window. The rest is
// for the reply, and for the error of an estimate.
func largest(window, output int) int { return window - max(window/20, min(output, window/2)) }

// lower learns from a request of so many tokens that did not fit. Where the
// provider's figures do not explain that, it guesses, but not below least.
func (w *Window) lower(ctx context.Context, request, least int, failure *model.Error) {
	w.Tokens = w.size(ctx, smallRequest+1)
	if failure.Window > 0 {
		w.Tokens = min(w.Tokens, failure.Window)
	}
	if request <= largest(w.Tokens, w.Output) {
		w.Tokens = min(w.Tokens, max(request*3/4, least))
	}
}

// Overflowed learns from the provider's refusal of the conversation as it is, so that Fit
// makes it smaller. It returns false if compression is off.
func (c *Conversation) Overflowed(ctx context.Context, w *Window, failure *model.Error) bool {
	if !c.options.Enabled {
		return false
	}
	if failure.Tokens > c.Tokens() {
		c.calibrate(failure.Tokens)
	}
	w.lower(ctx, c.Tokens(), c.scale(c.fixed+smallRequest), failure)
	return true
}
