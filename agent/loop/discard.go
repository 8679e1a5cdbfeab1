package loop

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/agent"

	"github.com/berth/berth/agent/model"
)

// Nudge follows a reply that is no answer.
const Nudge = "[Berth] Your last reply had neither an answer nor a valid tool call. Thinking is not an answer, and a call " +
	"that is written as text does not run. Now call a tool in the proper way if you have tools and need one, or else answer in words."

// sendUntilAnswered sends the conversation, and nudges the model up to so many times while its reply is no answer.
func (a *Agent) sendUntilAnswered(ctx context.Context, route Route, nudges int, textOnly bool) (model.Reply, error) {
	for attempt := 1; ; attempt++ {
		reply, err := a.send(ctx, route, textOnly)
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || failure.Kind != model.NoAnswer {
			return reply, err
		}
		a.discard(failure.Usage)
		if attempt > nudges {
			return reply, err
		}
		if err := a.Budget.Blind(); err != nil {
			return reply, err
		}
		if err := ReserveBudget(ctx, a.Budget, a.Journal, a.nextRequest()); err != nil {
			return reply, err
		}
		a.Journal.Emit(agent.ModelRetry{Attempt: attempt, Error: failure.Message})
		a.tell(model.Message{Text: Nudge, Origin: model.FromBerth})
	}
}

// discard counts a reply that is paid for, but does not join the conversation.
func (a *Agent) discard(usage model.Usage) {
	if usage == (model.Usage{}) {
		return // the provider has refused the reply, and reported no tokens
	}
	a.Budget.Spend(&usage, true)
	a.Journal.Emit(agent.ReplyDiscarded{Usage: usage})
}

// checkPrompt looks for signs that the server has cut the prompt without a word. If the window that the server
// reports was too small, the reply is discarded, and the error is an overflow. A falling count only earns a notice,
// since some servers do not count what they have cached.
func (a *Agent) checkPrompt(route Route, reply model.Reply) error {
	const cure = "raise the server's window; for Ollama, start it with a larger OLLAMA_CONTEXT_LENGTH"
	if reply.Window == 0 {
		if a.Conversation.CountFell(route.Window, reply.Message.Tokens) {
			a.notify(fmt.Sprintf("%s counts fewer tokens (%d) though the conversation has grown, so its server may be cutting the prompt; "+
				"set model.context_length to the real window", route.Name, reply.Message.Tokens))
		}
		return nil
	}
	if route.Window.Loaded(reply.Window) {
		a.notify(fmt.Sprintf("the server runs %s with a window of %d tokens; if that is too small, %s", route.Name, reply.Window, cure))
	}
	if !a.Conversation.Exceeded(reply.Window, reply.Message.Tokens) {
		return nil
	}
	a.discard(reply.Usage)
	return &model.Error{Kind: model.Overflow, Window: reply.Window, Tokens: reply.Message.Tokens, Hint: cure,
		Message: fmt.Sprintf("the prompt does not fit the window of %d tokens that the server gives %s", reply.Window, route.Name)}
}
