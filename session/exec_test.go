package session

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/expect"
)

// A Berth that was stopped may find the guest's pipe closed before it reads the result.
func TestABrokenPipeToTheSandboxIsNoReaderThatHasLeft(t *testing.T) {
	t.Parallel()
	judge := func(err error) agent.StopReason {
		return new(turn).judgeCommand(t.Context(), &Execution{}, backends.Result{}, err).Reason
	}
	expect.Equal(t, "the user's pipe", judge(syscall.EPIPE), agent.Completed)
	expect.Equal(t, "the guest's pipe", judge(fmt.Errorf("%w: %w", backends.ErrLost, syscall.EPIPE)), agent.SandboxError)
}
