package session

import (
	"context"
	"fmt"

	"github.com/berth/berth/backends"
)

// ceilings returns those of a sandbox that is no container. Only Berth's own
// settings count, since Hermes's files set the same keys low, for containers.
func (s site) ceilings() (ceilings backends.Ceilings) {
	t := s.settings.Terminal
	orUnlimited := func(limit int) int {
		if limit == 0 {
			return backends.Unlimited
		}
		return limit
	}
	if s.settings.IsOwn("terminal.container_memory") {
		ceilings.Memory = orUnlimited(t.ContainerMemory)
	}
	if s.settings.IsOwn("terminal.container_cpu") {
		ceilings.CPUs = t.ContainerCPU
	}
	if s.settings.IsOwn("terminal.max_processes") {
		ceilings.Processes = orUnlimited(t.MaxProcesses)
	}
	return ceilings
}

// checkCeilings says which ceilings hold in a trial's sandbox.
func (t *trial) checkCeilings(ctx context.Context) Check {
	text, err := t.box.Ceilings(ctx)
	if err != nil {
		return fail("ceilings", err)
	}
	for _, key := range []string{"terminal.container_memory", "terminal.container_cpu"} {
		switch value, _ := t.site.settings.Get(key); {
		case t.layout.Container:
			text = fmt.Sprintf("%s %s\n%s", key, t.site.client.withOrigin(key, ""), text)
		case !value.Default && !t.site.settings.IsOwn(key):
			text += fmt.Sprintf("\n%s is Hermes's (%s), and so counts only for containers", key, value.Origin)
		}
	}
	return ok("ceilings", "%s", text)
}

// stores returns the folders on this machine in which the session's work is kept.
func (t *turn) stores() []string {
	stores := []string{t.client.config.Home, t.repo.Common}
	if t.record.InPlace && !t.layout.Borrowed {
		stores = append(stores, t.record.Checkout)
	}
	return stores
}

// checkDisks returns why the session must stop, if a disk has become nearly full.
func (t *turn) checkDisks(box *backends.Sandbox) error {
	err := box.CheckDisks()
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nhint: free space there, with `berth prune` or in `berth shell %s`. The work so far is kept: go on with `%s`", err, t.root().id, t.resumeCommand())
}

// stopIfDiskIsLow ends the turn after the step that is under way.
func (t *turn) stopIfDiskIsLow(box *backends.Sandbox) {
	if err := t.checkDisks(box); err != nil && t.failure == nil {
		t.failure = err
		t.cancel()
	}
}

func (t *turn) resumeCommand() string {
	switch root := t.root(); {
	case root.snapshot().Pipeline != nil:
		return "berth pipeline -r " + root.id
	case root.byUser:
		return "berth exec -r " + root.id
	default:
		return "berth run -r " + root.id
	}
}
