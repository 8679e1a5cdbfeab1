package native

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
)

// describePlace returns what the system prompt says of where the model works. It uses only
// what the host knows, since the first request goes out while the sandbox is still starting.
func describePlace(env *drive.Env) loop.Place {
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
	place.Instructions = instructions{env, r}.forPrompt()
	if r.Location() == store.InWorktree && !r.OwnsRepo() {
		describeRepository(&place, env.Session.Repo.Objects, r)
	}
	return place
}

// describeRepository adds what the session's base shows. It leaves out what cannot be read, as at the end of a shallow history.
func describeRepository(place *loop.Place, objects *git.Objects, r store.Session) {
	const mostCommits, mostBytes = 5, 1000
	place.Branch = strings.TrimPrefix(r.BaseBranch, "refs/heads/")
	for id := r.Base; id != "" && len(place.Commits) < mostCommits; {
		commit, err := objects.ReadCommit(id)
		if err != nil {
			break
		}
		subject, _, _ := strings.Cut(commit.Message, "\n")
		place.Commits = append(place.Commits, subject)
		id = commit.FirstParent()
	}
	tree, _ := objects.TreeOf(r.Base)
	entries, _ := objects.ReadTree(tree)
	size := 0
	for i, entry := range entries {
		name := entry.Name
		if entry.Mode == git.ModeTree {
			name += "/"
		}
		if quoted := strconv.Quote(name); len(quoted) != len(name)+2 || strings.Contains(name, " ") {
			name = quoted
		}
		if size += len(name) + 1; size > mostBytes {
			place.Top = append(place.Top, fmt.Sprintf("(and %d more)", len(entries)-i))
			break
		}
		place.Top = append(place.Top, name)
	}
}
