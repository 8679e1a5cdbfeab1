package children

import (
	"slices"

	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/session/internal/usage"
)

// Endpoints returns all that the agent itself may send requests to.
func (a Agent) Endpoints() []provider.Endpoint {
	if a.Profile != nil {
		return []provider.Endpoint{a.Model.Endpoint}
	}
	return a.Model.Endpoints()
}

// Team returns some agents, and then those that they may delegate to.
func Team(agents ...Agent) []Agent {
	team := slices.Clone(agents)
	for _, a := range agents {
		if a.Profile != nil {
			continue
		}
		if child, err := a.forChild("", ""); err == nil { // the delegation reports a mistake
			team = append(team, child)
		}
	}
	return team
}

// Agents returns the agents that work in the pipeline, with the lead first, if it has a model.
func (p *Pipeline) Agents() (agents []Agent) {
	if own, err := p.lead.roster.Only(); err == nil && len(p.agents) > 0 { // which resolves conflicts
		agents = append(agents, own)
	}
	for _, step := range p.steps.Steps {
		if step.IsTask() {
			agents = append(agents, p.agents[step.ID])
		}
	}
	return agents
}

// RequireOneBackend refuses a pipeline with a step that names a backend.
func (p *Pipeline) RequireOneBackend() error {
	for _, step := range p.steps.Steps {
		if step.Backend != "" {
			return usage.Errorf("%s:%d: the step %s names a backend, and a detached run has only its host", p.given.File, step.Line, step.ID).
				Hint("take backend out of the step, or use --bg")
		}
	}
	return nil
}
