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

	// checks counts the checks of the work in this turn, and hookFailures the runs of the hooks that have failed.
	checks, hookFailures int
}

// Begin starts the count of attempts again, for a new turn.
func (v *Verifier) Begin() {
	v.checks = 0
	v.hookFailures = 0
}

// failedCheck ends a turn whose last check has not passed.
type failedCheck struct{ agent.Verify }

func (f failedCheck) Error() string { return f.Failure() }

// Run checks the work. If a hook or the check has failed and attempts are left, it returns the message that sends the model back.
func (v *Verifier) Run(ctx context.Context, journal Journal, answer string) (feedback string, err error) {
	if v.Check == nil && v.Hooks == nil {
		return "", nil
	}
	if err := settle(journal); err != nil {
		return "", err
	}
	if feedback, err := v.runHooks(ctx, journal, answer); feedback != "" || err != nil || v.Check == nil {
		return feedback, err
	}
	if v.Needed != nil && !v.Needed() {
		return "", nil
	}
	verdict, err := v.Check(ctx)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return "", SandboxFailure{err}
	}
	v.checks++
	verdict.Attempt = v.checks
	journal.Emit(verdict)
	switch {
	case verdict.Passed:
		return "", nil
	case verdict.Denied || verdict.Missing != "" && !verdict.MayBeWorks || v.checks >= v.Attempts:
		return "", failedCheck{verdict}
	case verdict.Missing != "":
		return fmt.Sprintf(lacksProgram, verdict.Attempt, v.Attempts, verdict.Missing, verdict.Command, verdict.Output), nil
	}
	return fmt.Sprintf(mendWork, verdict.Attempt, v.Attempts, verdict.Command, verdict.Output), nil
}

// verify checks the work. It reports true if the model has been told to try again.
func (a *Agent) verify(ctx context.Context, answer string) (again bool, err error) {
	feedback, err := a.Verifier.Run(ctx, a.Journal, answer)
	if feedback == "" {
		return false, err
	}
	a.guard.Progress() // running the check's command again is not going round in circles
	a.tell(model.Message{Text: feedback, Origin: model.FromBerth})
	return true, nil
}

// settle waits until the journal has stored every event so far.
func settle(journal Journal) error {
	if err := journal.Settle(); err != nil {
		return SandboxFailure{err}
	}
	return nil
}
