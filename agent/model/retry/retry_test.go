package retry_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/retry"
)

// flaky fails a number of times and then answers.
type flaky struct {
	err             error
	failures, calls int
}

func (f *flaky) Complete(context.Context, model.Request) (model.Reply, error) {
	if f.calls++; f.calls <= f.failures {
		return model.Reply{}, f.err
	}
	return model.Reply{Message: model.Message{Text: "ok"}}, nil
}

func TestBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &flaky{err: &model.Error{Kind: model.Unavailable}, failures: 100}
		start, total, waits := time.Now(), time.Duration(0), map[time.Duration]bool{}
		reply, err := retry.Wrap(m, 100, time.Minute).Complete(t.Context(), model.Request{
			OnRetry: func(attempt int, cause error, wait time.Duration) {
				least := []time.Duration{2, 4, 8, 16, 32, 48}[min(attempt-1, 5)] * time.Second
				if attempt != m.calls || !errors.Is(cause, m.err) || wait < least || wait > least*5/4 {
					t.Errorf("after call %d: attempt %d, cause %v, wait %v", m.calls, attempt, cause, wait)
				}
				total += wait
				waits[wait] = true
			},
		})
		if err != nil || reply.Message.Text != "ok" {
			t.Errorf("got %v, %v", reply, err)
		}
		if waited := time.Since(start); waited != total || len(waits) < 50 {
			t.Errorf("waited %v and announced %v, in %d different waits", waited, total, len(waits))
		}
	})
}

func TestAttempts(t *testing.T) {
	for _, c := range []struct {
		err            error
		retries, calls int
	}{
		{&model.Error{Kind: model.Unavailable}, 0, 1},
		{&model.Error{Kind: model.Unavailable}, 3, 4},
		{&model.Error{Kind: model.Unreachable}, 1, 2},
		{&model.Error{Kind: model.Stalled}, 1, 2},
		{&model.Error{Kind: model.BadReply}, 1, 2},
		{&model.Error{Kind: model.Unavailable, RetryAfter: time.Hour}, 3, 1},
		{&model.Error{Kind: model.BadKey}, 3, 1},
		{&model.Error{Kind: model.NotFound}, 3, 1},
		{&model.Error{Kind: model.Overflow}, 3, 1},
		{&model.Error{Kind: model.Refused}, 3, 1},
		{context.Canceled, 3, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := &flaky{err: c.err, failures: 10}
			_, err := retry.Wrap(m, c.retries, 10*time.Minute).Complete(t.Context(), model.Request{})
			if !errors.Is(err, c.err) || m.calls != c.calls {
				t.Errorf("%#v: got %v after %d calls, want %d calls", c.err, err, m.calls, c.calls)
			}
		})
	}
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		m := &flaky{err: &model.Error{Kind: model.Unavailable, RetryAfter: 90 * time.Second}, failures: 1}
		if _, err := retry.Wrap(m, 1, 90*time.Second).Complete(t.Context(), model.Request{}); err != nil || time.Since(start) != 90*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestCancelWhileWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := retry.Wrap(&flaky{err: &model.Error{Kind: model.Stalled}, failures: 1}, 3, time.Minute).Complete(ctx, model.Request{})
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
