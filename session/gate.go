package session

import (
	"context"

	"github.com/berth/berth/policy"
)

type gate struct {
	policy.AllowAll
	turn *turn
}

// admitHost settles a connection to host:port that the network's rules do not
// plainly allow. It may be called from any goroutine. The result is never to ask.
func (t *turn) admitHost(_ context.Context, _ string, d policy.Decision) policy.Decision {
	d.Verdict = policy.Deny
	return d
}
