package loop_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

func TestAnOutageIsWaitedOut(t *testing.T) {
	const forGood = 1000
	down := model.Error{Kind: model.Unavailable, Message: "overloaded"}
	limited := func(wait time.Duration) model.Error { return model.Error{Kind: model.Unavailable, RetryAfter: wait} }
	for name, test := range map[string]struct {
		failure       model.Error
		times         int
		neverAnswered bool
		budget        time.Duration
		want          agent.StopReason
		// The turn takes at least from, and less than to, by the bubble's clock.
		from, to time.Duration
	}{
		"that ends":                     {failure: down, times: 12, want: agent.Completed, from: 5 * time.Minute, to: 12 * time.Minute},
		"that lasts":                    {failure: down, times: forGood, want: agent.ProviderError, from: 30 * time.Minute, to: 31 * time.Minute},
		"of the network":                {failure: model.Error{Kind: model.Unreachable}, times: 5, want: agent.Completed, to: 3 * time.Minute},
		"for as long as it asks":        {failure: limited(20 * time.Minute), times: 1, want: agent.Completed, from: 20 * time.Minute, to: 21 * time.Minute},
		"within the budget":             {failure: down, times: forGood, budget: 5 * time.Minute, want: agent.Budget, from: 5 * time.Minute, to: 6 * time.Minute},
		"not if it asks for a day":      {failure: limited(24 * time.Hour), times: 1, want: agent.ProviderError, to: time.Second},
		"not beyond the budget":         {failure: limited(20 * time.Minute), times: 1, budget: 5 * time.Minute, want: agent.ProviderError, to: time.Second},
		"not before the first answer":   {failure: down, times: forGood, neverAnswered: true, want: agent.ProviderError, to: 10 * time.Second},
		"not after a refusal":           {failure: model.Error{Kind: model.BadKey}, times: forGood, want: agent.ProviderError, to: time.Second},
		"not for replies that are paid": {failure: model.Error{Kind: model.BadReply}, times: forGood, want: agent.ProviderError, to: 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(done)
				r.Routes[0].Patience = 30 * time.Minute
				r.Routes[0].Answered = new(atomic.Bool)
				if !test.neverAnswered {
					r.Turn(t.Context(), "first")
				}
				r.Budget = guard.NewBudget(guard.Amount{Time: test.budget}, guard.Amount{}, guard.Price{})
				r.main.script = failing(test.times, test.failure, inTurn(done))
				began := time.Now()
				expect.Equal(t, "the stop reason", r.Turn(t.Context(), "second").Reason, test.want)
				if took := time.Since(began); took < test.from || took >= test.to {
					t.Errorf("the turn took %s, want from %s to %s", took, test.from, test.to)
				}
			})
		})
	}
}

func TestAFallbackComesBeforeTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.main.script = failing(1000, model.Error{Kind: model.Unavailable}, nil)
		r.route("spare", inTurn(done))
		r.Routes[0].Patience = 30 * time.Minute
		r.Routes[0].Answered = new(atomic.Bool)
		r.Routes[0].Answered.Store(true)
		expect.Equal(t, "the stop reason", r.Turn(t.Context(), "task").Reason, agent.Completed)
		expect.Equal(t, "the requests to the main model", len(r.main.requests), 1+r.Retries)
	})
}

func TestOnlyARouteThatIsDownIsAskedDuringAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.main.script = failing(10, model.Error{Kind: model.Unavailable}, inTurn(done))
		mute := r.route("mute", failing(1000, model.Error{Kind: model.NoAnswer}, nil))
		limited := r.route("limited", failing(1000, model.Error{Kind: model.Unavailable, RetryAfter: 20 * time.Minute}, nil))
		for i := range r.Routes {
			r.Routes[i].Patience = 30 * time.Minute
			r.Routes[i].Answered = new(atomic.Bool)
			r.Routes[i].Answered.Store(true)
		}
		expect.Equal(t, "the stop reason", r.Turn(t.Context(), "task").Reason, agent.Completed)
		expect.Equal(t, "the requests that are paid for", len(mute.requests), 1+r.Retries)
		expect.Equal(t, "the requests against a rate limit", len(limited.requests), 1)
		switches := eventsOf[agent.ModelFallback](r)
		expect.Equal(t, "the model in use", switches[len(switches)-1].To, "main")
	})
}
