package detach

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/session/internal/children"
	"github.com/berth/berth/session/internal/hooks"
	"github.com/berth/berth/session/internal/toolset"
)

// whatStays returns a notice of what the run would have on this machine, and does without on the host.
func (s *sender) whatStays(ctx context.Context, team []children.Agent) []string {
	var stays []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			stays = append(stays, fmt.Sprintf(format, args...))
		}
	}
	settings, repo, record, offered := s.site.Settings, s.first.Repo, s.first.Record(), s.toolsets()
	hasOwnAgent := slices.ContainsFunc(team, func(a children.Agent) bool { return a.Profile == nil })
	servers := slices.DeleteFunc(toolset.Catalog{Settings: settings}.Servers(), func(name string) bool {
		return !settings.MCPServers[name].Enabled || !slices.Contains(offered, toolset.OfServer(name))
	})
	add(hasOwnAgent && len(servers) > 0, "your MCP servers (%s)", strings.Join(servers, ", "))
	add(hasOwnAgent && slices.Contains(offered, "memory"), "memory")
	add(hasOwnAgent && slices.Contains(offered, "skills"), "skills")
	add(slices.ContainsFunc(team, func(a children.Agent) bool { return a.Profile != nil && len(a.Profile.Personal) > 0 }), "your own instructions and skills for a hosted agent")
	installed := hooks.Installed(ctx, s.first, s.hosts.book().Mask.HasSecret)
	add(len(team) > 0 && settings.Verify.Hooks && len(installed) > 0, "your git hooks (%s)", strings.Join(installed, ", "))
	add(settings.Notify.Command != "", "notify.command")
	add(len(settings.Terminal.HostPorts) > 0 || slices.ContainsFunc(settings.Terminal.NetworkAllow, isLoopback), "the ports of this machine")
	add(s.site.Layout.Network == "allowlist" && len(s.site.RegistryUser().Read().Logins) > 0, "your log-ins to package registries")
	attributes, _ := repo.ReadFile(record.Base, ".gitattributes", maxSettingsFile)
	add(strings.Contains(attributes, "filter="), "git's filters, such as LFS, so that their files are as git stores them")
	add(repo.Has(record.Base, ".gitmodules"), "the files of submodules")
	if len(stays) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("on %s the run does without what needs this machine: %s", s.host.Name(), strings.Join(stays, "; "))}
}
