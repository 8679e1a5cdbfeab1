package box

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/store"
)

// resumption says how the box and its sandbox wait for each other. A box that only salvages has no turn, and does not wait.
func (b *Box) resumption() backends.Resumption {
	if b.options.Activity == nil {
		return backends.Resumption{}
	}
	terminal := b.options.Settings.Terminal
	return backends.Resumption{Patience: terminal.Reconnect, Linger: cmp.Or(terminal.Lifetime, backends.LongestWait), OnWait: b.showWait}
}

// showWait tells the user that the sandbox's connection is waited for, until done is called. The turn is not idle meanwhile.
func (b *Box) showWait(place string) (done func()) {
	owner, patience := b.options.Owner, b.options.Settings.Terminal.Reconnect
	excused := b.options.Activity.WaitForOthers()
	owner.Notify(fmt.Sprintf("%s does not answer, so Berth keeps trying for up to %g seconds (terminal.reconnect_seconds)", place, patience.Seconds()))
	owner.Show(agent.Waiting{For: "waiting for " + place, Limit: patience, Sandbox: true})
	_ = owner.Update(func(r *store.Session) { r.CutOff++ }) // only for `berth ls`; the next step reports a store that fails
	return func() {
		_ = owner.Update(func(r *store.Session) { r.CutOff = max(r.CutOff-1, 0) })
		b.Busy("")
		excused()
	}
}

// StopWaiting has the box wait for no connection from now on. What the sandbox then has stays there for the next turn.
func (b *Box) StopWaiting() { b.stopWaiting() }

// Hurry has the present sandbox wait for no connection from the end of ctx until release is called. It is for one message of a chat.
func (b *Box) Hurry(ctx context.Context) (release func()) {
	if sandbox := b.Live(); sandbox != nil {
		return sandbox.Hurry(ctx)
	}
	return func() {}
}

// confirm hears from a sandbox that may have ended while Berth was asleep or cut off, so that no call is sent to a sandbox that is gone.
func (b *Box) confirm(ctx context.Context) {
	s, woke := b.current(), awake.Woke()
	if s.sandbox == nil || woke.Equal(s.woke) && !s.sandbox.Away() {
		return
	}
	defer s.sandbox.Hurry(ctx)()
	_, _ = s.sandbox.Silence(ctx) // the sandbox knows whether it is lost
	b.change(func(s *state) { s.woke = woke })
}
