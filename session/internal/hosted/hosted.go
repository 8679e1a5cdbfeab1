// Package hosted runs another maker's agent in a session's sandbox. The agent does its own steps, and Berth
// stands at both of its ends: it drives the agent over the Agent Client Protocol, which gives the events, and
// holds each of its requests to the model at the gateway, which gives the checkpoints, the counts and the limits.
package hosted

import (
	"context"
	"slices"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/agents"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/usage"
)

// An Agent is a hosted agent for the turns of one session. It is a [dialogue.Agent].
type Agent struct {
	Profile Profile
	// installed is the folder in the sandbox that has the agent's programs, if Berth has installed them.
	installed string
}

// CheckEndpoint refuses a model that the agent cannot call, or whose key the agent's settings would put into the sandbox.
func (p *Profile) CheckEndpoint(e provider.Endpoint) error {
	const shortestKey = 8 // a local server's key may be any word
	if e.APIMode != p.APIMode {
		return usage.Errorf("%s calls its model in the format %s, and the provider %s is set up for %s. Berth does not translate between formats", p.Name, p.APIMode, e.Provider, e.APIMode).
			Hint("name a provider that speaks %s in agents.%s.provider, with its model in agents.%[2]s.model. If %s speaks it too, set providers.%[3]s.api_mode, or model.api_mode for your main model", p.APIMode, p.Name, e.Provider)
	}
	if len(e.APIKey) >= shortestKey && p.mentions(e.APIKey) {
		return usage.Errorf("agents.%s would put the provider's key into the sandbox", p.Name).Hint("write {{token}} in its place")
	}
	return nil
}

// Name implements [dialogue.Agent].
func (a *Agent) Name() string { return a.Profile.Name }

// Prepare implements [dialogue.Agent]. It also has the backend give the sandbox the agent's programs.
func (a *Agent) Prepare(env *drive.Env) error {
	if err := a.Profile.CheckRules(env, env.Record().Toolsets, env.Family.Spec.ToolLimits); err != nil {
		return err
	}
	bundle, err := a.Profile.CheckSite(env)
	if err != nil {
		return err
	}
	env.Box.RestorePlaceholders()
	if bundle != nil {
		a.installed, err = env.Site.Backend.(backends.Bundler).AddBundle(*bundle)
	}
	return err
}

// CheckSite refuses a sandbox that does not confine the agent, or cannot have its programs. It returns those programs, if Berth installs them.
func (p *Profile) CheckSite(env *drive.Env) (*backends.Bundle, error) {
	return p.Programs(env.Site)
}

// Programs is [Profile.CheckSite] for a sandbox that no turn has yet.
func (p *Profile) Programs(site *site.Site) (*backends.Bundle, error) {
	_, takesBundles := site.Backend.(backends.Bundler)
	switch {
	case site.Backend == nil: // the turn reports that the backend is out of reach
		return nil, nil
	case !site.Layout.Confined:
		return nil, usage.Errorf("%s runs only where commands are confined, and on %s they are not", p.Name, site.Record.Backend).
			Hint("`berth doctor` says why; --backend docker is another way to confine them")
	case !p.mentions("{{install"):
		return nil, nil
	case !takesBundles:
		return nil, usage.Errorf("%s cannot be sent to a sandbox on %s", p.Name, site.Record.Backend).
			Hint("use local, docker or ssh, or put an agent into the image and describe it under agents.NAME")
	}
	bundle, err := agents.Store{Dir: home.Dir(site.Settings.Home).Path("agents")}.Find(p.Name, site.Layout.System)
	if err != nil {
		return nil, usage.Wrap(err)
	}
	return &bundle, nil
}

// CheckRules refuses the user's rules on calls, which the agent would not keep: it asks nobody before it acts.
func (p *Profile) CheckRules(env *drive.Env, toolsets []string, toolLimits map[string]int) error {
	approvals, offered := env.Settings.Approvals, env.Toolsets().Offered(toolsets)
	switch {
	case len(approvals.Deny)+len(approvals.Ask) > 0 && !approvals.ExemptHostedAgents:
		return usage.Errorf("your rules in approvals.deny and approvals.ask cannot hold the commands of %s, which only the sandbox holds", p.Name).
			Hint("to accept that: berth config set approvals.exempt_hosted_agents true")
	case !slices.Contains(offered, "terminal") || !slices.Contains(offered, "file"):
		return usage.Errorf("%s brings its own tools for commands and files, which this session's toolsets leave out", p.Name).
			Hint("add terminal and file to the toolsets, or use the agent berth")
	case len(toolLimits) > 0:
		return usage.Errorf("%s brings its own tools, which tool_limits cannot hold", p.Name).Hint("use max_turns, or the agent berth")
	}
	return nil
}

// Open implements [dialogue.Agent]. The agent's program starts with the first message.
func (a *Agent) Open(_ context.Context, c *dialogue.Conversation) (dialogue.Worker, error) {
	return newWorker(a, c), nil
}
