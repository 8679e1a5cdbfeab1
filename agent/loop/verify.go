package loop

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/agent"

	"github.com/berth/berth/agent/model"
)

// A Verifier checks the work when the model says that it is done. The zero value checks nothing.
type Verifier struct {
	// Hooks runs the user's git hooks, before the check. It gets the answer, of which a commit's message may be made.
	Hooks func(ctx context.Context, answer string) ([]agent.Hook, error)
	// Check is called while the journal is settled. Its error says that the check could not be made.
	Check func(context.Context) (agent.Verify, error)
	// Needed, if set, says whether there is anything new for Check.
	Needed func() bool
	// Attempts is the most checks that one turn may have, and the most runs of the hooks that may fail.
	Attempts int
}

// failedCheck ends a turn whose last check has not passed.
type failedCheck struct{ agent.Verify }

func (f failedCheck) Error() string { return f.Failure() }

// verify checks the work. It reports true if a hook or the check failed and the model has been told to try again.
func (a *Agent) verify(ctx context.Context, answer string) (again bool, err error) {
	if a.Verifier.Check == nil && a.Verifier.Hooks == nil {
		return false, nil
	}
	if err := a.settle(); err != nil {
		return false, err
	}
	if again, err := a.runHooks(ctx, answer); again || err != nil || a.Verifier.Check == nil {
		return again, err
	}
	if a.Verifier.Needed != nil && !a.Verifier.Needed() {
		return false, nil
	}
	v, err := a.Verifier.Check(ctx)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return false, sandboxFailure{err}
	}
	a.checks++
	v.Attempt = a.checks
	a.Journal.Emit(v)
	switch {
	case v.Passed:
		return false, nil
	case v.Denied || v.Missing != "" && !v.MayBeWorks || a.checks >= a.Verifier.Attempts:
		return false, failedCheck{v}
	}
	a.guard.Progress() // running the check's command again is not going round in circles
	text := fmt.Sprintf(mendWork, v.Attempt, a.Verifier.Attempts, v.Command, v.Output)
	if v.Missing != "" {
		text = fmt.Sprintf(lacksProgram, v.Attempt, a.Verifier.Attempts, v.Missing, v.Command, v.Output)
	}
	a.tell(model.Message{Text: text, Origin: model.FromBerth})
	return true, nil
}

// settle waits until the journal has stored every event so far.
func (a *Agent) settle() error {
	if err := a.Journal.Settle(); err != nil {
		return sandboxFailure{err}
	}
	return nil
}
