package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
)

// StopReason says why a turn ended.
type StopReason string

// The reasons why a turn ends.
const (
	Completed     StopReason = "completed"
	MaxTurns      StopReason = "max_turns"
	GuardrailStop StopReason = "guardrail"
	Budget        StopReason = "budget"
	Timeout       StopReason = "timeout"
	VerifyFailed  StopReason = "verify_failed"
	// StepFailed ends a pipeline with a command that has failed, or with steps that conflict.
	StepFailed    StopReason = "step_failed"
	ProviderError StopReason = "provider_error"
	SandboxError  StopReason = "sandbox_error"
	Interrupted   StopReason = "interrupted"
)

// Outcome is the end of a turn.
type Outcome struct {
	Reason StopReason
	// Rule names the guardrail, the setting or the check that ended it.
	Rule   string
	Answer string
	// Err is the cause of a failure.
	Err error
}

// limit ends a turn before its answer, and is followed by a summary. Its text is for the model and the user.
type limit struct {
	reason     StopReason
	rule, text string
}

func (l *limit) Error() string { return l.text }

func turnLimit(turns int) *limit {
	return &limit{MaxTurns, "", fmt.Sprintf("The limit of %d turns has been reached.", turns)}
}

func budgetLimit(f *guard.Finding) *limit { return &limit{Budget, f.Rule, f.Text} }

// sandboxError is a step that could not be stored, or a check that could not be made.
type sandboxError struct{ error }

func (a *Agent) conclude(ctx context.Context, answer string, err error) Outcome {
	reached, limited := errors.AsType[*limit](err)
	failure, unstored := errors.AsType[sandboxError](err)
	check, unverified := errors.AsType[failedCheck](err)
	switch {
	case err == nil:
		return Outcome{Reason: Completed, Answer: answer}
	case ctx.Err() != nil:
		return Outcome{Reason: Interrupted}
	case limited:
		return a.summarise(ctx, reached)
	case unstored:
		return Outcome{Reason: SandboxError, Answer: answer, Err: failure.error}
	case unverified:
		return Outcome{Reason: VerifyFailed, Rule: check.Failure(), Answer: answer}
	case errors.Is(err, guard.ErrNoPrice):
		return Outcome{Reason: Budget, Rule: "max_cost_usd", Err: err}
	}
	return Outcome{Reason: ProviderError, Err: err}
}

// summarise ends a turn at a limit, with the model's last word or else with Berth's own records.
func (a *Agent) summarise(ctx context.Context, reached *limit) Outcome {
	outcome := Outcome{Reason: reached.reason, Rule: reached.rule}
	a.Journal.Emit(Notice("stopping. " + reached.text))
	if a.Budget.Closing(a.nextRequest()) {
		outcome.Answer = a.lastWord(ctx, reached)
	}
	switch {
	case strings.TrimSpace(outcome.Answer) != "":
	case ctx.Err() != nil:
		return Outcome{Reason: Interrupted}
	default:
		outcome.Answer = a.ownSummary(reached)
	}
	return outcome
}

func (a *Agent) ownSummary(reached *limit) string {
	records := a.records()
	if sources := a.Tools.Sources(); sources != "" {
		records = "## Found on the web\n" + sources + "\n" + records
	}
	return strings.TrimSpace(fmt.Sprintf("Stopped. %s The model gave no summary.\n\n%s", reached.text, records))
}

func (a *Agent) lastWord(ctx context.Context, reached *limit) string {
	ctx, cancel := a.watched(ctx, true)
	defer cancel()
	if reached.reason == Timeout { // it may be the model that hangs
		ctx, cancel = context.WithTimeout(ctx, guard.Grace(a.Watchdog.shortest()))
		defer cancel()
	}
	a.tell(model.Message{Text: fmt.Sprintf(askForSummary, reached.text), Origin: model.FromBerth})
	reply, _ := a.ask(ctx, true) // Berth has a summary of its own
	a.answerOpenCalls(notRun)
	return reply.Message.Text
}

// nextRequest returns its size in tokens, or zero while the provider has given no count to go by.
func (a *Agent) nextRequest() int {
	if !a.Conversation.Counted() {
		return 0
	}
	return a.Conversation.Tokens()
}
