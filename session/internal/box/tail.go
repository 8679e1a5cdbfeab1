package box

import (
	"context"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
)

const (
	tailLines = 5
	// tailInterval is the pause before each look at a running command's output. Most commands end before the first look.
	tailInterval = 250 * time.Millisecond
)

// followTail shows the last lines of the command that the sandbox is about to run or wait for, until stop is called.
// The host asks for them, so a command that floods its output costs no more than a quiet one.
func (b *Box) followTail(ctx context.Context, sandbox *backends.Sandbox) (stop func()) {
	show := b.options.ShowTail
	if show == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		var shown agent.Tail
		for backends.Pause(ctx, tailInterval) == nil {
			latest, err := sandbox.Latest(ctx)
			if err != nil { // the command's own call reports a lost sandbox
				break
			}
			if tail := agent.Tail(tools.LatestLines(latest.Data, latest.Cut, tailLines, b.options.Mask.Secrets())); tail != shown {
				shown = tail
				show(ctx, tail)
			}
		}
		if shown != "" {
			show(ctx, "")
		}
	})
	return func() {
		cancel()
		following.Wait()
	}
}
