package loop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/agent"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
)

// A limit is the error that ends a turn before the model has answered. The model is then asked for a summary.
// The text is shown to both the model and the user.
type limit struct {
	reason     agent.StopReason
	rule, text string
}

func (l *limit) Error() string { return l.text }

func budgetLimit(f *guard.Finding) *limit { return &limit{agent.Budget, f.Rule, f.Text} }

// reserveBudget sets room aside for the next request and a summary. It returns a [*limit] if there is none to wait for.
func (a *Agent) reserveBudget(ctx context.Context) error {
	for {
		finding, freed := a.Budget.ShortUntil(a.nextRequest())
		switch {
		case finding == nil:
			return nil
		case freed == nil:
			return budgetLimit(finding)
		}
		a.Journal.Emit(agent.Waiting{For: "waiting for room in the shared budget"})
		select {
		case <-freed:
		case <-time.After(time.Second): // the event is sent again, so that the watchdog does not take the turn for idle
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A sandboxFailure says that a step could not be stored, or that a check could not be made.
type sandboxFailure struct{ error }

// conclude turns the end of the loop into the turn's outcome.
func (a *Agent) conclude(ctx context.Context, answer string, err error) agent.Outcome {
	reached, limited := errors.AsType[*limit](err)
	failure, unstored := errors.AsType[sandboxFailure](err)
	check, unverified := errors.AsType[failedCheck](err)
	switch {
	case err == nil:
		return agent.Outcome{Reason: agent.Completed, Answer: answer}
	case ctx.Err() != nil:
		return agent.Outcome{Reason: agent.Interrupted}
	case limited:
		return a.summarise(ctx, reached)
	case unstored:
		return agent.Outcome{Reason: agent.SandboxError, Answer: answer, Err: failure.error}
	case unverified:
		return agent.Outcome{Reason: agent.VerifyFailed, Rule: check.Failure(), Answer: answer}
	case errors.Is(err, guard.ErrNoPrice):
		return agent.Outcome{Reason: agent.Budget, Rule: "max_cost_usd", Err: err}
	}
	return agent.Outcome{Reason: agent.ProviderError, Answer: answer, Err: err}
}

// summarise ends a turn at a limit. The answer is the model's summary, or else a summary of Berth's own.
func (a *Agent) summarise(ctx context.Context, reached *limit) agent.Outcome {
	outcome := agent.Outcome{Reason: reached.reason, Rule: reached.rule}
	a.Journal.Emit(agent.Notice("stopping. " + reached.text))
	if a.Budget.Closing(a.nextRequest()) {
		outcome.Answer = a.askForLastWord(ctx, reached)
	}
	switch {
	case strings.TrimSpace(outcome.Answer) != "":
	case ctx.Err() != nil:
		return agent.Outcome{Reason: agent.Interrupted}
	default:
		outcome.Answer = a.ownSummary(reached)
	}
	return outcome
}

func (a *Agent) ownSummary(reached *limit) string {
	knownFacts := a.knownFacts()
	if sources := a.Tools.Sources(); sources != "" {
		knownFacts = "## Found on the web\n" + sources + "\n" + knownFacts
	}
	return strings.TrimSpace(fmt.Sprintf("Stopped. %s The model gave no summary.\n\n%s", reached.text, knownFacts))
}

// askForLastWord asks the model for a summary without tools. It returns the empty text if none comes.
func (a *Agent) askForLastWord(ctx context.Context, reached *limit) string {
	ctx, cancel := a.withTimeLimits(ctx, true)
	defer cancel()
	if reached.reason == agent.Timeout { // it may be the model that hangs
		ctx, cancel = context.WithTimeout(ctx, guard.Grace(a.Watchdog.shortest()))
		defer cancel()
	}
	a.tell(model.Message{Text: fmt.Sprintf(askForSummary, reached.text), Origin: model.FromBerth})
	a.boundImages(ctx)
	reply, _ := a.ask(ctx, true) // after a failure the caller writes the summary itself
	a.answerOpenCalls(notRun)
	return reply.Message.Text
}

// nextRequest returns the next request's size in tokens, or zero while the provider has given no count.
func (a *Agent) nextRequest() int {
	if !a.Conversation.Counted() {
		return 0
	}
	return a.Conversation.Tokens()
}
