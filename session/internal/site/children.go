package site

import (
	"context"
	"slices"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/usage"
)

// PlanChild plans a child's sandbox with this site's settings, on another backend unless that name is empty.
// It refuses a sandbox that would let the child do more than its parent may.
func (s *Site) PlanChild(ctx context.Context, request Request, backend backends.Name) (*Site, error) {
	if backend == "" || backend == s.Record.Backend {
		request.inherited = s.Settings
	} else {
		kept := slices.Clone(request.Record.Terminal)
		request.Record.Terminal = slices.DeleteFunc(kept, func(s store.Setting) bool { return s.Key == "terminal.backend" })
		request.Overrides = []string{"terminal.backend=" + string(backend)}
	}
	child, err := s.planner.Plan(ctx, request)
	if err != nil {
		return child, err
	}
	return child, s.checkRights(child.Record.Backend, child.Layout)
}

func (s *Site) checkRights(backend backends.Name, child backends.Layout) error {
	widths := []string{"none", "allowlist", "open"}
	own, parent := s.Record.Backend, s.Layout
	hasAllRights := s.Settings.Backend.OnThisSystem && !parent.Wall.GuardsFiles
	switch {
	case !child.Confined && !hasAllRights && (parent.Confined || backend != own || parent.Wall.GuardsFiles && !child.Wall.GuardsFiles):
		return usage.Errorf("on %s its commands would not be confined, which is more than the session on %s may do", backend, own).
			Hint("`berth doctor --backend %s` says why", backend)
	case slices.Index(widths, child.Network) > slices.Index(widths, parent.Network):
		return usage.Errorf("on %s its network would be %s, where the session's is %s", backend, child.Network, parent.Network).
			Hint("set terminal.network to %s", parent.Network)
	}
	return nil
}
