package dialogue

import (
	"path"
	"slices"
	"time"

	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
)

// DescribePlace returns what any agent is told of where it works. It needs no sandbox that is up.
func DescribePlace(env *drive.Env) loop.Place {
	r, layout, mode := env.Record(), env.Site.Layout, env.Settings.Approvals.Mode
	place := loop.Place{
		Workspace: layout.Workspace, Dir: path.Join(layout.Workspace, r.Dir), System: layout.System,
		Container: layout.Container, Remote: layout.Remote,
		Date: r.Created.Format(time.DateOnly), Confined: r.Confined, Network: r.Network, InPlace: r.Location() != store.InWorktree, Empty: r.OwnsRepo(),
		Chat: env.Kind.StaysUp(), Subagent: r.Role == store.Subagent, Check: r.Check.Lines,
		Asks: mode == "manual" || mode != "off" && !r.Confined, ServiceLogs: box.ServiceLogs(layout),
	}
	if plan := env.Environment.Plan; !plan.CachesOnly {
		place.Prepared = slices.Concat(plan.Lines(), plan.DevSetup.Lines)
	}
	place.LeftBehind = r.LeftBehind
	for _, service := range env.Environment.Services {
		place.Services = append(place.Services, service.Name)
	}
	place.UsersInstructions = slices.Concat(env.Settings.Agent.SystemPrompt, env.Settings.Agent.CodingInstructions)
	return place
}
