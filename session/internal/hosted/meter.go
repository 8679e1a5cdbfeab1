package hosted

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/broker/gateway"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/models"
)

var errNoPrompt = errors.New("the model takes requests only while the agent works on a message")

// A meter hears of every request at the gateway. It counts what the requests use, and holds them to the limits.
type meter struct {
	env     *drive.Env
	model   models.Choice
	notices *notices
	// beforeRequest takes the checkpoint. Alone says that no other request is under way. Its error refuses the request.
	beforeRequest func(ctx context.Context, alone bool) error

	// admitting lets one request at a time through admit.
	admitting sync.Mutex

	// mu guards the fields below it.
	mu sync.Mutex
	// window ends when requests are no longer taken. It is nil before the first.
	window   context.Context
	limits   limits
	turns    int
	failures failures
	underWay int
	// asksChosen says that the agent has asked for the user's model, and not only for models of its own choice.
	asksChosen bool
	// ended is closed, and replaced, whenever a request has ended.
	ended   chan struct{}
	lastEnd time.Time
	// last is the latest reply's usage, and lastSize the gateway's estimate of its request.
	last      model.Usage
	lastSize  int
	heartbeat time.Time
}

// limits are those of the work on one message.
type limits struct {
	budget *guard.Budget
	// maxTurns is zero for no limit.
	maxTurns int
	// stop ends the work with a cause.
	stop context.CancelCauseFunc
	// leavesFailures says that a person sees the provider's failures, and decides whether to go on.
	leavesFailures bool
}

func newMeter(env *drive.Env, chosen models.Choice, notices *notices, beforeRequest func(context.Context, bool) error) *meter {
	return &meter{env: env, model: chosen, beforeRequest: beforeRequest, ended: make(chan struct{}), notices: notices}
}

// begin starts the counts for a new message.
func (m *meter) begin(l limits) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limits = l
	m.turns = 0
	m.failures = failures{}
}

// open takes requests until ctx ends or shut is called. Once shut has returned, no checkpoint is under way.
// It returns the provider's failure, if the last request since open has met one.
func (m *meter) open(ctx context.Context) (shut func() *model.Error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	window, end := context.WithCancelCause(ctx)
	m.window = window
	before := m.failures.last
	return func() *model.Error {
		end(errNoPrompt)
		m.admitting.Lock()
		defer m.admitting.Unlock()
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.failures.last == before {
			return nil
		}
		return m.failures.last
	}
}

// admit is [gateway.Options.Admit].
func (m *meter) admit(ctx context.Context, request gateway.Request) error {
	m.admitting.Lock()
	defer m.admitting.Unlock()
	m.mu.Lock()
	window, l, alone, retryAt := m.window, m.limits, m.underWay == 0, m.failures.retryAt
	m.mu.Unlock()
	if window == nil {
		return errNoPrompt
	}
	if window.Err() != nil {
		return context.Cause(window)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(window, func() { cancel(context.Cause(window)) })()

	err := m.beforeRequest(ctx, alone)
	if err == nil {
		err = m.reserve(ctx, request, retryAt)
	}
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	} else if err != nil {
		l.stop(err)
		return err
	}
	route := m.model.Routes[0]
	m.env.Journal.Emit(agent.Waiting{For: "waiting for " + route.Name, Limit: route.FirstToken})
	return nil
}

// reserve counts a request as under way, once the limits have room for it and a failed provider has had its pause.
func (m *meter) reserve(ctx context.Context, request gateway.Request, retryAt time.Time) error {
	if pause := awake.Until(retryAt); pause > 0 {
		defer m.env.Activity.WaitForOthers()()
		if err := backends.Pause(ctx, pause); err != nil {
			return err
		}
	}
	m.mu.Lock()
	for m.underWay > 0 && !m.hasRoomBeside(request) { // what the others use decides
		ended := m.ended
		m.mu.Unlock()
		select {
		case <-ended:
		case <-ctx.Done():
			return ctx.Err()
		}
		m.mu.Lock()
	}
	l, turns, tokens := m.limits, m.turns, m.estimate(request)*(m.underWay+1)
	m.mu.Unlock()
	if l.maxTurns > 0 && turns >= l.maxTurns {
		return loop.TurnLimit(l.maxTurns)
	}
	if err := loop.ReserveBudget(ctx, l.budget, m.env.Journal, tokens); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.underWay++
	m.asksChosen = m.asksChosen || request.Model == m.model.Endpoint.Model
	return nil
}

// hasRoomBeside reports whether the limits are sure to have room for a request beside those under way.
func (m *meter) hasRoomBeside(request gateway.Request) bool {
	l := m.limits
	if l.maxTurns > 0 && m.turns+m.underWay >= l.maxTurns {
		return false
	}
	return !l.budget.Counts() || m.lastSize > 0 && l.budget.Short(2*m.estimate(request)*(m.underWay+1)) == nil
}

// estimate returns the tokens that a request will use, going by the provider's count of the request before. Without a count it returns zero.
func (m *meter) estimate(request gateway.Request) int {
	if m.lastSize == 0 {
		return 0
	}
	return max(m.last.Input+request.Tokens-m.lastSize, m.last.Input*request.Tokens/m.lastSize) + m.last.Output
}

// done is [gateway.Options.Done].
func (m *meter) done(request gateway.Request, usage model.Usage, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	begun := m.lastEnd
	m.lastEnd = awake.Now()
	m.underWay--
	close(m.ended)
	m.ended = make(chan struct{})
	l := m.limits
	if usage != (model.Usage{}) {
		m.model.Price(request.Model, &usage)
		l.budget.Spend(&usage, false)
		m.env.Journal.Emit(agent.ModelRequest{Model: fmt.Sprintf("%.200s", request.Model), Usage: usage, Failed: err != nil})
	}
	failure, failed := errors.AsType[*model.Error](err)
	switch {
	case err == nil:
		m.turns++
		m.last = usage
		m.lastSize = max(request.Tokens, 1)
		m.failures = failures{}
		m.model.Routes[0].Answered.Store(true)
		if m.env.Settings.Agent.MaxCostUSD > 0 && usage.Cost == nil {
			l.stop(guard.ErrNoPrice)
		}
	case !failed, l.leavesFailures:
	case m.asksChosen && request.Model != m.model.Endpoint.Model && m.failures.excuse(failure):
	case !m.failures.add(failure, begun, m.model.Routes[0], m.env.Settings.Agent.APIMaxRetries):
		l.stop(failure)
	case failure.Retryable():
		m.env.Journal.Emit(agent.ModelRetry{Attempt: m.failures.count, Error: failure.Error(), WaitSeconds: max(awake.Until(m.failures.retryAt), 0).Seconds()})
	}
}

// progress is [gateway.Options.Progress]. It tells the user a few times a second.
func (m *meter) progress() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.heartbeat) > 200*time.Millisecond {
		m.heartbeat = time.Now()
		route := m.model.Routes[0]
		m.env.Journal.Emit(agent.Waiting{For: route.Name + " is answering", Silent: "waiting for more from " + route.Name, Limit: route.Stale})
	}
}

// refused is [gateway.Options.Refused].
func (m *meter) refused(reason string) {
	m.notices.tell("the gateway has refused a request: " + reason)
}

// counts returns the replies to the latest message, and the size of the agent's conversation in tokens.
func (m *meter) counts() (turns, tokens int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.turns, m.last.Input + m.last.Output
}
