package wire

import (
	"context"
	"fmt"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
)

// A watchdog cancels a call that has been silent for too long. It belongs to
// the goroutine that makes the call.
type watchdog struct {
	cancel       context.CancelCauseFunc
	stale, plain time.Duration
	begun        time.Time
	timer        *awake.Timer
}

// watch starts the wait for the first token. When a limit runs out, the
// context's cause is the stall.
func watch(ctx context.Context, e model.Endpoint) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watchdog{cancel: cancel, stale: e.StaleTimeout, plain: e.PlainTimeout, begun: awake.Now()}
	w.arm(e.FirstTokenTimeout, 0, "no first token within %v", "request_timeout_seconds")
	return ctx, w
}

// feed starts the wait for the next token.
func (w *watchdog) feed() { w.allow(w.stale) }

// feedThinking starts a longer wait, since a model may hide its reasoning or sum it up only now and then.
func (w *watchdog) feedThinking() {
	w.allow(model.ThinkingPatience * w.stale)
}

// feedPlain starts the wait for more within a reply that is no stream, where any byte counts, but not for ever.
func (w *watchdog) feedPlain() {
	if spent := awake.Since(w.begun); w.plain > 0 && (w.stale == 0 || w.plain-spent <= w.stale) {
		w.arm(w.plain, spent, "no whole reply within %v", "request_timeout_seconds")
	} else {
		w.feed()
	}
}

// allow ends the call after limit, unless it is fed before.
func (w *watchdog) allow(limit time.Duration) {
	w.arm(limit, 0, "no further token for %v", "stale_timeout_seconds")
}

func (w *watchdog) arm(limit, spent time.Duration, format, setting string) {
	w.pause()
	if limit <= 0 {
		return
	}
	w.timer = awake.AfterFunc(limit-spent, func() {
		w.cancel(&model.Error{Kind: model.Stalled, Message: "stalled: " + fmt.Sprintf(format, limit),
			Hint: "if the model is only slow, raise the provider's " + setting})
	})
}

func (w *watchdog) pause() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (w *watchdog) stop() {
	w.pause()
	w.cancel(nil)
}
