package command

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

// A Berth that was stopped may find the guest's pipe closed before it reads the result.
func TestABrokenPipeToTheSandboxIsNoReaderThatHasLeft(t *testing.T) {
	t.Parallel()
	reason := func(err error) agent.StopReason {
		outcome, _ := judge(t.Context(), backends.Result{}, err)
		return outcome.Reason
	}
	expect.Equal(t, "the user's pipe", reason(syscall.EPIPE), agent.Completed)
	expect.Equal(t, "the guest's pipe", reason(fmt.Errorf("%w: %w", backends.ErrLost, syscall.EPIPE)), agent.SandboxError)
}
