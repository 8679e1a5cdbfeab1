package children

import (
	"cmp"
	"strings"
	"sync"

	"github.com/berth/berth/internal/claudehost"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/hosted"
	"github.com/berth/berth/session/internal/mcptools"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/native"
	"github.com/berth/berth/session/internal/usage"
)

// A Roster finds the agents, each with its model, for one command of the user's. Its methods may be called at the same time.
type Roster struct {
	settings *config.Config
	servers  *mcptools.Pool
	// earlier is the session that is resumed or forked, or else the zero value.
	earlier store.Session
	// ownModel chooses the model of Berth's own agent, which a run of hosted agents does without.
	ownModel func() (models.Choice, error)
}

// NewRoster returns the roster for a new session or, given its record, for a session that is resumed or forked.
func NewRoster(settings *config.Config, servers *mcptools.Pool, earlier store.Session) *Roster {
	ownModel := sync.OnceValues(func() (models.Choice, error) {
		chosen, err := models.Choose(settings, earlier.Pinned)
		if err == nil {
			chosen.Recall(earlier)
		}
		return chosen, err
	})
	return &Roster{settings: settings, servers: servers, earlier: earlier, ownModel: ownModel}
}

// Earlier returns the session that is resumed or forked, or else the zero value.
func (r *Roster) Earlier() store.Session { return r.earlier }

// Names returns the agents that the user asks for: those of --agent, or else the session's own, or else those of the settings.
func (r *Roster) Names() []string {
	named := r.settings.Agent.Default
	if typed, _ := r.settings.Get("agent.default"); !typed.Flag && r.earlier.AgentName() != "" {
		named = strings.Split(r.earlier.AgentName(), ",")
	}
	if len(named) == 0 {
		return []string{store.OwnAgent}
	}
	return named
}

// Only returns the one agent that the user asks for.
func (r *Roster) Only() (Agent, error) {
	name, err := r.onlyName()
	if err != nil {
		return Agent{}, err
	}
	return r.find(models.Use{Agent: name, Alone: true})
}

func (r *Roster) onlyName() (string, error) {
	names := r.Names()
	if len(names) > 1 {
		return "", usage.Errorf("several agents make attempts, which are only for one new task of `berth run`").Hint("name one of them: --agent %s", names[0])
	}
	return names[0], nil
}

// All returns each agent that the user asks for.
func (r *Roster) All() (all []Agent, err error) {
	names := r.Names()
	for _, name := range names {
		found, err := r.find(models.Use{Agent: name, Alone: len(names) == 1})
		if err != nil {
			return nil, err
		}
		all = append(all, found)
	}
	return all, nil
}

func (r *Roster) find(use models.Use) (a Agent, err error) {
	a = Agent{roster: r, Name: use.Agent}
	switch use.Agent {
	case store.OwnAgent:
		a.Model, err = r.ownModel()
		return a, err
	case claudehost.Name:
		return a, usage.Errorf("%s works only alone, on one task of `berth run`", claudehost.Name).Hint("give another --agent; claude is Claude Code in the sandbox, with an API key")
	}
	profile, err := hosted.FindProfile(r.settings, use.Agent)
	if err != nil {
		return a, err
	}
	a.Profile = &profile
	pinned := r.earlier.Pinned
	if r.earlier.Pipeline == nil && r.earlier.AgentName() != use.Agent && !use.Child { // that model was chosen for another agent
		pinned = nil
	}
	if a.Model, err = models.ChooseHosted(r.settings, pinned, use); err != nil {
		return a, err
	}
	a.Model.Recall(r.earlier)
	if r.settings.Approvals.Mode == "manual" && r.earlier.Agent == "" {
		a.Model.Notices = append(a.Model.Notices, "approvals.mode is manual, but "+a.Name+" runs its commands without asking. The sandbox holds them")
	}
	return a, profile.CheckEndpoint(a.Model.Endpoint)
}

// An Agent is Berth's own agent or a hosted one, with its model. It makes drivers, and runs the subagents that it delegates to.
type Agent struct {
	Name  string
	Model models.Choice
	// Profile is nil for Berth's own agent.
	Profile *hosted.Profile

	roster *Roster
}

// Driver returns a driver for one session.
func (a Agent) Driver(kind drive.Kind) *dialogue.Driver {
	driver := &dialogue.Driver{Kind: kind, Model: a.Model, SettleOrphans: settleOrphans}
	if a.Profile != nil {
		driver.Agent = &hosted.Agent{Profile: *a.Profile}
	} else {
		driver.Agent = native.Agent{Servers: a.roster.servers, Delegate: a.delegate}
	}
	return driver
}

// Afresh returns the same agent for another session.
func (a Agent) Afresh() Agent {
	a.Model = a.Model.Afresh()
	return a
}

// forChild returns the agent of a subagent or a step. A name or a model that is not empty beats the settings under delegation.
func (a Agent) forChild(name, model string) (child Agent, err error) {
	name = cmp.Or(name, a.roster.settings.Delegation.Agent, a.Name)
	child = a
	if isOwnsChild := name == store.OwnAgent && a.Name == name && a.Model.Routes != nil; !isOwnsChild {
		child, err = a.roster.find(models.Use{Agent: name, Child: true, Model: model})
	}
	if err == nil && child.Profile == nil {
		child.Model, err = child.Model.ForChild(model)
	}
	return child, err
}

// checkSite refuses a hosted agent that could not work in a sandbox like the turn's own, before any child has started.
func (a Agent) checkSite(env *drive.Env, toolsets []string, toolLimits map[string]int) error {
	if a.Profile == nil {
		return nil
	}
	if err := a.Profile.CheckRules(env, toolsets, toolLimits); err != nil {
		return err
	}
	_, err := a.Profile.CheckSite(env)
	return err
}

// storedName returns an agent's name as a record has it.
func storedName(name string) string {
	if name == store.OwnAgent {
		return ""
	}
	return name
}
