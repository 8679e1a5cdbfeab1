package loop

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
)

// runHooks reports true if one of the user's git hooks has failed and the model has been told to try again.
// A failure in the last attempt does not end the turn, since the check still has its say.
func (a *Agent) runHooks(ctx context.Context, answer string) (again bool, err error) {
	if a.Verifier.Hooks == nil {
		return false, nil
	}
	verdicts, err := a.Verifier.Hooks(ctx, answer)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return false, sandboxFailure{err}
	}
	var failures []string
	for _, verdict := range verdicts {
		verdict.Attempt = a.hookFailures + 1
		a.Journal.Emit(verdict)
		if !verdict.Passed {
			failures = append(failures, describeHook(verdict))
		}
	}
	if len(failures) > 0 {
		a.hookFailures++
	}
	if len(failures) == 0 || a.hookFailures >= a.Verifier.Attempts {
		return false, a.settle()
	}
	a.guard.Progress()
	text := fmt.Sprintf(mendForHooks, a.hookFailures, a.Verifier.Attempts, strings.Join(failures, "\n\n"))
	a.tell(model.Message{Text: text, Origin: model.FromBerth})
	return true, nil
}

func describeHook(verdict agent.Hook) string {
	text := "$ " + verdict.Name + "\n" + verdict.Output
	if len(verdict.Changed) > 0 {
		text += fmt.Sprintf("\n[the hook has changed these files in your workspace: %.2000s]", strings.Join(verdict.Changed, ", "))
	}
	return text
}
