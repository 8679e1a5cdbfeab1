package hosted

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
)

// What Berth tells an agent that was cut short.
const (
	afterFailure = "[Berth] The request to your model failed for a passing cause. Go on with the task."
	afterLoss    = "[Berth] The sandbox was lost and started again, so what your last step changed may be missing. %s Check the files, and go on with the task."
)

// A worker is a hosted agent in one turn. It is a [dialogue.Worker].
type worker struct {
	agent        *Agent
	env          *drive.Env
	conversation *dialogue.Conversation
	watchdog     loop.Watchdog
	verifier     loop.Verifier
	meter        *meter
	transcript   *transcript
	inbox        inbox
	notices      notices

	// process is nil while the agent's program does not run.
	process *process
	// briefing goes along with the process's first message.
	briefing string
}

func newWorker(a *Agent, c *dialogue.Conversation) *worker {
	env := c.Env
	w := &worker{agent: a, env: env, conversation: c, watchdog: c.Watchdog(), verifier: c.Verifier()}
	// Also where a person watches, since nothing else tells an agent that hangs from one at work.
	w.watchdog.Limit = env.Settings.Agent.GatewayTimeout
	w.watchdog.Idle = env.Activity.Idle
	w.notices.journal = env.Journal
	w.transcript = &transcript{env: env, resulted: make(chan struct{}, 1), notices: &w.notices}
	w.meter = newMeter(env, c.Model, &w.notices, w.beforeRequest)
	return w
}

// Turn implements [dialogue.Worker].
func (w *worker) Turn(ctx context.Context, text string, images ...model.Image) agent.Outcome {
	budget := w.env.Family.Budget.WithoutSummary()
	defer budget.Release()
	working, cancel := w.watchdog.Start(ctx, budget, false)
	defer cancel()
	working, stop := context.WithCancelCause(working)
	defer stop(nil)
	w.meter.begin(limits{budget: budget, maxTurns: w.conversation.MaxTurns(), stop: stop})
	w.verifier.Begin()

	answer, err := w.work(working, model.Message{Text: text, Images: images})
	if err != nil && working.Err() != nil {
		err = context.Cause(working)
	}
	w.keepUnheard()
	if w.env.Kind.StaysUp() {
		w.saveState()
	}
	if failure, ok := errors.AsType[agentFailure](err); ok && ctx.Err() == nil {
		return agent.Outcome{Reason: agent.AgentError, Err: failure.error}
	}
	return loop.Conclude(ctx, answer, err, w.summarise)
}

// work gives the agent one message after another, until it has answered and its work has passed. It returns the answer.
func (w *worker) work(ctx context.Context, first model.Message) (answer string, err error) {
	for next := []model.Message{first}; ; {
		if answer, err = w.prompt(ctx, next); ctx.Err() != nil {
			return "", ctx.Err()
		}
		failure, providerFailed := errors.AsType[*model.Error](err)
		switch {
		case errors.Is(err, backends.ErrLost):
			w.stop()
			if _, err := w.env.Box.Ready(ctx); err != nil {
				return "", loop.SandboxFailure{Err: err}
			}
			if w.env.Record().Pending == "" { // else the agent was lost before it had the message
				next = fromBerth(fmt.Sprintf(afterLoss, w.env.Box.Lacks()))
			}
		case providerFailed && failure.Retryable(): // the agent has given up sooner than Berth does
			next = fromBerth(afterFailure)
		case err != nil:
			return "", err
		case w.inbox.fill(w.conversation):
			next = nil
		default:
			if !w.env.Kind.StaysUp() { // hooks and checks end every process, and the agent must first write its state
				w.stop()
			}
			feedback, err := w.verifier.Run(ctx, w.env.Journal, answer)
			if feedback == "" {
				return answer, err
			}
			next = fromBerth(feedback)
		}
	}
}

func fromBerth(text string) []model.Message {
	return []model.Message{{Text: text, Origin: model.FromBerth}}
}

// An agentFailure is an error that is the agent's own, and neither its provider's nor its sandbox's.
type agentFailure struct{ error }

// failure returns the error for a request to the agent that has failed.
func (w *worker) failure(err error) error {
	if errors.As(err, new(loop.SandboxFailure)) {
		return err
	}
	if err = w.process.explain(err, w.env.Mask); errors.Is(err, backends.ErrLost) {
		return err
	}
	draft := hint.Errorf("the agent %s has failed: %w", w.agent.Name(), err)
	switch {
	case w.process.session.ID != "":
		return agentFailure{draft.Hint("the work so far is kept, and `berth run -r %s` goes on", w.env.Session.ID())}
	case w.agent.installed != "":
		return agentFailure{draft.Hint("the sandbox needs glibc and bash; `berth agent ls` shows what is installed")}
	}
	return agentFailure{draft.Hint("agents.%s.command must name a program that the sandbox has, and that speaks the Agent Client Protocol", w.agent.Name())}
}

// summarise ends a turn at a limit. The agent is not asked for a summary, since nothing could keep it from more steps.
func (w *worker) summarise(_ context.Context, reached *loop.Limit) agent.Outcome {
	const most = 200
	w.env.Journal.Emit(agent.Notice("stopping. " + reached.Text))
	outcome := agent.Outcome{Reason: reached.Reason, Rule: reached.Rule, Answer: "Stopped. " + reached.Text}
	if w.env.Journal.Settle() != nil { // the end of the turn reports the failure
		return outcome
	}
	if files := w.env.Box.Tools().Changed(); len(files) > 0 {
		outcome.Answer += "\n\n## Files changed in this session\n" + strings.Join(files[:min(len(files), most)], "\n")
	}
	return outcome
}

// Await implements [dialogue.Worker].
func (w *worker) Await(ctx context.Context, done <-chan struct{}, outcome agent.Outcome) agent.Outcome {
	if reached := w.watchdog.Await(ctx, w.env.Family.Budget, done); reached != nil {
		return w.summarise(ctx, reached)
	}
	return outcome
}

// HasBegun implements [dialogue.Worker].
func (w *worker) HasBegun() bool { return w.env.Record().Said > 0 }

// Size implements [dialogue.Worker].
func (w *worker) Size() (tokens, window int) {
	_, tokens = w.meter.counts()
	return tokens, w.conversation.Model.Routes[0].Window.Known()
}

// Reset implements [dialogue.Worker].
func (w *worker) Reset(_ context.Context, storeReset func() error) error {
	w.stop()
	w.meter = newMeter(w.env, w.conversation.Model, &w.notices, w.beforeRequest)
	w.env.Ledger().Edit(func(r *store.Session) { r.Hosted = store.Hosted{Mark: r.Hosted.Mark} })
	return storeReset()
}

// Close implements [dialogue.Worker].
func (w *worker) Close() {
	w.stop()
	_ = w.env.Journal.Settle() // for a request that the stop has cut short; the end of the turn reports a failure
}
