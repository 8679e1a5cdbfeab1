package prepare

import (
	"slices"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/summary"
)

// A Failure is a command of a plan that has not succeeded. Its JSON form may be stored.
type Failure struct {
	// Line is the command as the user is told it.
	Line string
	// Output is the end of its output, and Missing the program for lack of which it has failed, if any.
	Output, Missing string
	Cure            string
	// Denied says that the policy has not let it run, as a later session's may. Output then has the reason.
	Denied bool
}

// Failures are in the order in which their commands have run.
type Failures []Failure

// Lines returns the commands.
func (f Failures) Lines() (lines []string) {
	for _, failure := range f {
		lines = append(lines, failure.Line)
	}
	return lines
}

// HasDenial reports whether the policy has stopped a command.
func (f Failures) HasDenial() bool {
	return slices.ContainsFunc(f, func(failure Failure) bool { return failure.Denied })
}

// Err describes the first failure, or is nil.
func (f Failures) Err() error {
	if len(f) == 0 {
		return nil
	}
	return hint.Errorf("preparation failed: %s\n%s", summary.Title(f[0].Line), f[0].Output).Hint("%s", f[0].Cure)
}
