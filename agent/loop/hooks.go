package loop

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
)

// runHooks returns the message that sends the model back if one of the user's git hooks has failed.
// A failure in the last attempt does not end the turn, since the check still has its say.
func (v *Verifier) runHooks(ctx context.Context, journal Journal, answer string) (feedback string, err error) {
	if v.Hooks == nil {
		return "", nil
	}
	verdicts, err := v.Hooks(ctx, answer)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return "", SandboxFailure{err}
	}
	var failures []string
	for _, verdict := range verdicts {
		verdict.Attempt = v.hookFailures + 1
		journal.Emit(verdict)
		if !verdict.Passed {
			failures = append(failures, describeHook(verdict))
		}
	}
	if len(failures) > 0 {
		v.hookFailures++
	}
	if len(failures) == 0 || v.hookFailures >= v.Attempts {
		return "", settle(journal)
	}
	return fmt.Sprintf(mendForHooks, v.hookFailures, v.Attempts, strings.Join(failures, "\n\n")), nil
}

func describeHook(verdict agent.Hook) string {
	text := "$ " + verdict.Name + "\n" + verdict.Output
	if len(verdict.Changed) > 0 {
		text += fmt.Sprintf("\n[the hook has changed these files in your workspace: %.2000s]", strings.Join(verdict.Changed, ", "))
	}
	return text
}
