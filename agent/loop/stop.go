package loop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/awake"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
)

// A Limit is the error that ends a turn before the model has answered. Its text is shown to both the model and the user.
type Limit struct {
	Reason     agent.StopReason
	Rule, Text string
}

func (l *Limit) Error() string { return l.Text }

func budgetLimit(f *guard.Finding) *Limit { return &Limit{agent.Budget, f.Rule, f.Text} }

// TurnLimit returns the limit of a turn in which the model has been called so often.
func TurnLimit(turns int) *Limit {
	return &Limit{agent.MaxTurns, "", fmt.Sprintf("The limit of %d turns has been reached.", turns)}
}

// ReserveBudget sets room aside for a request of so many tokens. It returns a [*Limit] if there is no room to wait for.
func ReserveBudget(ctx context.Context, budget *guard.Budget, journal Journal, tokens int) error {
	for {
		finding, freed := budget.ShortUntil(tokens)
		switch {
		case finding == nil:
			return nil
		case freed == nil:
			return budgetLimit(finding)
		}
		journal.Emit(agent.Waiting{For: "waiting for room in the shared budget"})
		select {
		case <-freed:
		case <-time.After(time.Second): // the event is sent again, so that the watchdog does not take the turn for idle
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A SandboxFailure says that a step could not be stored, or that a check could not be made.
type SandboxFailure struct{ Err error }

func (f SandboxFailure) Error() string { return f.Err.Error() }

// Conclude turns the end of a model's work into the turn's outcome. After a limit, that is what summarise returns.
func Conclude(ctx context.Context, answer string, err error, summarise func(context.Context, *Limit) agent.Outcome) agent.Outcome {
	reached, limited := errors.AsType[*Limit](err)
	failure, unstored := errors.AsType[SandboxFailure](err)
	check, unverified := errors.AsType[failedCheck](err)
	switch {
	case err == nil:
		return agent.Outcome{Reason: agent.Completed, Answer: answer}
	case ctx.Err() != nil:
		return agent.Outcome{Reason: agent.Interrupted}
	case limited:
		return summarise(ctx, reached)
	case unstored:
		return agent.Outcome{Reason: agent.SandboxError, Answer: answer, Err: failure.Err}
	case unverified:
		return agent.Outcome{Reason: agent.VerifyFailed, Rule: check.Failure(), Answer: answer}
	case errors.Is(err, guard.ErrNoPrice):
		return agent.Outcome{Reason: agent.Budget, Rule: "max_cost_usd", Err: err}
	}
	return agent.Outcome{Reason: agent.ProviderError, Answer: answer, Err: err}
}

// summarise ends a turn at a limit. The answer is the model's summary, or else a summary of Berth's own.
func (a *Agent) summarise(ctx context.Context, reached *Limit) agent.Outcome {
	outcome := agent.Outcome{Reason: reached.Reason, Rule: reached.Rule}
	a.Journal.Emit(agent.Notice("stopping. " + reached.Text))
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

func (a *Agent) ownSummary(reached *Limit) string {
	knownFacts := a.knownFacts()
	if sources := a.Tools.Sources(); sources != "" {
		knownFacts = "## Found on the web\n" + sources + "\n" + knownFacts
	}
	return strings.TrimSpace(fmt.Sprintf("Stopped. %s The model gave no summary.\n\n%s", reached.Text, knownFacts))
}

// askForLastWord asks the model for a summary without tools. It returns the empty text if none comes.
func (a *Agent) askForLastWord(ctx context.Context, reached *Limit) string {
	ctx, cancel := a.Watchdog.Start(ctx, a.Budget, true)
	defer cancel()
	if reached.Reason == agent.Timeout { // it may be the model that hangs
		ctx, cancel = awake.WithTimeout(ctx, guard.Grace(a.Watchdog.shortest()))
		defer cancel()
	}
	a.tell(model.Message{Text: fmt.Sprintf(askForSummary, reached.Text), Origin: model.FromBerth})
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
