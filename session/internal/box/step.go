package box

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/berth/berth/backends"
)

// longCall is the time after which Berth checks that the guest is still alive. During such a call, Berth or the machine may have been suspended.
const longCall = time.Second

// ErrStepLost says that a call has succeeded, and that its sandbox has then taken its files with it.
var ErrStepLost = fmt.Errorf("%w before the files of the last step were saved, so that step is lost: nothing that it changed is on the branch", backends.ErrLost)

// lastStep knows where the files of a turn's latest step are. A result reaches
// its caller before the files reach a checkpoint, and a sandbox can be lost between the two.
type lastStep struct {
	mu sync.Mutex
	// unsaved says that only the sandbox has the step's files.
	unsaved bool
	// answered says that the caller has the step's result. Otherwise the caller has been told that the sandbox is lost.
	answered bool
	// checkpointMissed says that the step's checkpoint has found the stream broken.
	checkpointMissed bool
	// lost says that the files of an answered step have gone with their sandbox, and that the caller does not know.
	lost bool
	// failedByLoss says that the latest call of any kind has reported a lost sandbox.
	failedByLoss bool
}

func (s *lastStep) edit(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *lastStep) begin() {
	s.edit(func() {
		s.unsaved = true
		s.answered = false
		s.checkpointMissed = false
	})
}

// saved notes that a checkpoint has all that the sandbox has.
func (s *lastStep) saved() { s.edit(func() { s.unsaved = false }) }

func (s *lastStep) missed() { s.edit(func() { s.checkpointMissed = true }) }

func (s *lastStep) toldOfLoss() (told bool) {
	s.edit(func() { told = s.failedByLoss })
	return told
}

// mayBeLost reports whether only a new sandbox can show what is left of the step.
func (s *lastStep) mayBeLost() (may bool) {
	s.edit(func() { may = s.unsaved && s.answered && s.checkpointMissed })
	return may
}

// replaced notes that a new sandbox has taken the place of the step's sandbox, and returns what to tell the user.
func (s *lastStep) replaced() (notice string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.unsaved {
		return "the sandbox was lost and replaced. Finished steps are kept, but not the commits of this turn"
	}
	s.unsaved = false
	s.lost = s.lost || s.answered
	return "the sandbox was lost with its last step, whose changes are not on the branch. Earlier steps are kept, but not the commits of this turn"
}

// takeLoss reports whether a step is lost, which the caller must then pass on.
func (s *lastStep) takeLoss() (lost bool) {
	s.edit(func() {
		lost = s.lost
		s.lost = false
	})
	return lost
}

// Step makes a call that may change the sandbox's files. It returns [ErrStepLost] if those files are known to be gone.
func (b *Box) Step(ctx context.Context, sandbox *backends.Sandbox, call func() error) error {
	if !b.hasCheckpoints() || b.layout.Borrowed { // the files are in their place at once
		return call()
	}
	begun := time.Now().Round(0) // the clock on the wall goes on while a machine sleeps
	b.step.begin()
	err := call()
	b.step.edit(func() { b.step.answered = !errors.Is(err, backends.ErrLost) })
	if err != nil || time.Since(begun) < longCall {
		return err
	}
	if _, err := sandbox.Silence(ctx); errors.Is(err, backends.ErrLost) {
		_, _ = b.Ready(ctx) // only the next sandbox shows what is left; a failure ends the turn
		if b.step.takeLoss() {
			return ErrStepLost
		}
	}
	return nil
}
