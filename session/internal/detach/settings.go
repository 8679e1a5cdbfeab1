package detach

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/web"
	"github.com/berth/berth/session/internal/children"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/usage"
)

// packSettings gives the job the settings, with the keys of the agents that will work. It returns those agents.
func (s *sender) packSettings() ([]children.Agent, error) {
	settings := s.site.Settings
	team, err := s.Team(settings)
	if err != nil {
		return nil, err
	}
	for _, a := range team {
		s.agents = append(s.agents, a.Name)
	}
	need := config.Need{Endpoints: endpointsOf(team), Agents: s.agents}
	if service, _ := web.Choose(settings.SearchService(), settings.Getenv); service != nil && len(team) > 0 && slices.Contains(s.toolsets(), "web") { // the host reports a mistake
		need.Variables = service.Variables()
	}
	if s.job.Settings, err = settings.Carry(need); err != nil {
		return nil, usage.Wrap(err)
	}
	s.job.Set = s.overrides()
	if len(team) > 0 {
		lead := team[0].Model
		s.pinned = append([]string{}, lead.Pinned...)
		for _, e := range lead.Alternatives() {
			s.job.Addresses = append(s.job.Addresses, models.WithoutSecrets(e.BaseURL))
		}
	}
	return team, s.checkCarried(need.Endpoints)
}

func (s *sender) toolsets() []string {
	return toolset.Catalog{Settings: s.site.Settings}.Offered(s.first.Record().Toolsets)
}

func endpointsOf(team []children.Agent) (endpoints []provider.Endpoint) {
	for _, a := range team {
		endpoints = append(endpoints, a.Endpoints()...)
	}
	return endpoints
}

// overrides returns the settings that differ on the host. What names this machine's loopback must not come to mean the host's.
func (s *sender) overrides() []string {
	settings := s.site.Settings
	list := func(items []string) []byte {
		text, _ := json.Marshal(append([]string{}, items...)) // strings always encode
		return text
	}
	set := []string{
		"terminal.backend=local", "terminal.confine=require", "terminal.network=" + s.site.Layout.Network, "terminal.host_ports=[]", "worktree=true",
		fmt.Sprintf("terminal.network_allow=%s", list(slices.DeleteFunc(slices.Clone(settings.Terminal.NetworkAllow), isLoopback))),
		fmt.Sprintf("agent.disabled_toolsets=%s", list(slices.Concat(settings.Agent.DisabledToolsets, []string{"memory", "skills"}))),
	}
	if settings.Delegation.Backend != "" {
		set = append(set, "delegation.backend=local")
	}
	return set
}

// isLoopback reports whether an entry of the allowlist names the machine that it is read on.
func isLoopback(entry string) bool {
	host := entry
	if name, _, err := net.SplitHostPort(entry); err == nil {
		host = name
	}
	host, _, _ = strings.Cut(strings.Trim(strings.ToLower(host), "[]."), "/")
	address, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && (address.IsLoopback() || address.IsUnspecified())
}

// checkCarried makes sure that the host, with fewer keys, arrives at the same models as this machine.
func (s *sender) checkCarried(want []provider.Endpoint) error {
	carried, err := config.Load(config.Options{Carried: s.job.Settings, Set: s.job.Set, Environ: []string{"BERTH_HOME=" + s.site.Settings.Home, "HOME=/"}})
	if err != nil {
		return fmt.Errorf("cannot carry the settings to %s: %w", s.host.Name(), err)
	}
	team, err := s.Team(carried)
	if err != nil {
		return fmt.Errorf("cannot carry the settings to %s: %w", s.host.Name(), err)
	}
	sameRequests := func(a, b provider.Endpoint) bool {
		return a.BaseURL == b.BaseURL && a.Model == b.Model && a.APIMode == b.APIMode && a.APIKey == b.APIKey &&
			reflect.DeepEqual(a.Headers, b.Headers) && reflect.DeepEqual(a.ExtraBody, b.ExtraBody)
	}
	if !slices.EqualFunc(want, endpointsOf(team), sameRequests) {
		return usage.Errorf("without your other keys, the settings would choose another model on %s", s.host.Name()).Hint("name the provider: add --provider NAME")
	}
	return nil
}
