package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/backends"
)

// longCall is the time after which a result may have waited for a Berth that was stopped, or for a machine that slept.
const longCall = time.Second

const lostStepNews = "The sandbox was lost before it had saved the files of the last step that ran in it. " +
	"That step is lost: nothing that it changed is in the workspace or on the branch. Do it again if it is still needed."

var errStepLost = fmt.Errorf("%w before the files of the last step were saved, so that step is lost: nothing that it changed is on the branch", backends.ErrLost)

// lastStep knows where the files of a turn's latest step are. A result reaches
// its caller before the files reach a checkpoint, and a sandbox can be lost between the two.
type lastStep struct {
	// unsaved says that only the sandbox has the step's files, and answered that the caller has the step's result.
	unsaved, answered bool
	// missed says that its checkpoint has found the stream broken.
	missed bool
	// lost says that the files of an answered step have gone with their sandbox, and that the caller does not know.
	lost bool
}

// saved notes that a checkpoint has all that the sandbox has.
func (s *lastStep) saved() { s.unsaved = false }

// replaced notes that a new sandbox has taken the place of the step's, and returns what to tell the user.
func (s *lastStep) replaced() (notice string) {
	if !s.unsaved {
		return "the sandbox was lost and replaced. Finished steps are kept, but not the commits of this turn"
	}
	s.unsaved = false
	s.lost = s.lost || s.answered
	return "the sandbox was lost with its last step, whose changes are not on the branch. Earlier steps are kept, but not the commits of this turn"
}

// takeLoss reports whether a step is lost, which the caller must then pass on.
func (s *lastStep) takeLoss() bool {
	lost := s.lost
	s.lost = false
	return lost
}

// runStep makes a call that may change files. It returns [errStepLost] for a result whose files are known to be gone.
func runStep[R any](ctx context.Context, t *turn, box *backends.Sandbox, call func(*backends.Sandbox) (R, error)) (R, error) {
	if !t.hasCheckpoints || t.layout.Borrowed { // the files are in their place at once
		return call(box)
	}
	begun := time.Now().Round(0) // the clock on the wall goes on while a machine sleeps
	t.step = lastStep{unsaved: true, lost: t.step.lost}
	result, err := call(box)
	t.step.answered = !errors.Is(err, backends.ErrLost)
	if err != nil || time.Since(begun) < longCall {
		return result, err
	}
	if _, err := box.Silence(ctx); errors.Is(err, backends.ErrLost) {
		_, _ = t.tools.ready(ctx) // only the next sandbox shows what is left; a failure ends the turn
		if t.step.takeLoss() {
			return result, errStepLost
		}
	}
	return result, nil
}

// lostStep returns what the model must hear of a step whose result it has, and whose files are gone.
func (s *toolSandbox) lostStep(ctx context.Context) string {
	t := s.turn
	if !t.hasStarted() {
		return ""
	}
	if t.step.unsaved && t.step.answered && t.step.missed {
		_, _ = s.ready(ctx) // a failure ends the turn
	}
	if !t.step.takeLoss() {
		return ""
	}
	s.news = ""
	return lostStepNews + " " + t.lost()
}

// collectFiles takes in all of the sandbox's work.
func (t *turn) collectFiles(ctx context.Context, box *backends.Sandbox) error {
	if err := t.files.Collect(ctx, t.forFiles(box)); err != nil {
		return err
	}
	t.step.saved()
	return box.Refused()
}
