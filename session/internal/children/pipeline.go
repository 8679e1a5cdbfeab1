package children

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/pipeline"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/hosted"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/usage"
)

// Pipeline is the driver that runs the steps of a pipeline file as its children, and joins their work.
type Pipeline struct {
	given store.Pipeline
	steps *pipeline.Pipeline
	// lead names the agent of the steps that name none. Its model is only for the session's record, and is zero if every step is a command.
	lead Agent
	// agents has the agent of each step that has a task, by the step's id.
	agents map[string]Agent
}

// LoadPipeline reads and validates a pipeline file with its inputs. It chooses a model only for a step that needs one.
func LoadPipeline(roster *Roster, given store.Pipeline) (*Pipeline, error) {
	steps, err := readPipeline(roster.settings, given)
	if err != nil {
		return nil, usage.Wrap(err)
	}
	p := &Pipeline{given: given, steps: steps, lead: Agent{roster: roster}, agents: map[string]Agent{}}
	if p.lead.Name, err = roster.onlyName(); err != nil {
		return nil, err
	}
	for _, step := range steps.Steps {
		if !step.IsTask() {
			continue
		}
		if p.agents[step.ID], err = p.agentFor(step.Settings); err != nil {
			return nil, err
		}
		if p.lead.Model.Routes == nil {
			p.lead.Model = p.agents[step.ID].Model
		}
	}
	if own, err := roster.ownModel(); err == nil && len(p.agents) > 0 && p.lead.Name == store.OwnAgent {
		p.lead.Model = own
	}
	return p, nil
}

// agentFor returns the agent that a step's settings ask for, for one session.
func (p *Pipeline) agentFor(step pipeline.Settings) (Agent, error) {
	return Agent{roster: p.lead.roster, Name: p.lead.Name}.forChild(step.Agent, step.Model)
}

func readPipeline(settings *config.Config, given store.Pipeline) (*pipeline.Pipeline, error) {
	file, err := os.Open(given.File)
	var text []byte
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, pipeline.MaxSize+1))
	}
	if err != nil {
		return nil, hint.Errorf("cannot read the pipeline: %w", err).Hint("give the path of a YAML file")
	}
	names := pipeline.Names{Backends: site.Backends(), Toolsets: toolset.Catalog{Settings: settings}.Names(), Tools: tools.Names(), Agents: hosted.Names(settings)}
	steps, err := pipeline.Parse(given.File, text, names)
	if err != nil {
		return nil, err
	}
	return steps, steps.CheckInputs(given.Inputs)
}

// Plan implements [drive.Driver].
func (p *Pipeline) Plan() drive.Plan {
	return drive.Plan{Kind: drive.Lead, Agent: storedName(p.lead.Name), Model: p.lead.Model, Prepare: p.prepare}
}

// prepare makes the session a pipeline's, if each step can have the sandbox and the tools that it asks for.
func (p *Pipeline) prepare(ctx context.Context, env *drive.Env) error {
	record := env.Record()
	if !record.Location().HasCheckpoints() {
		return usage.Errorf("a pipeline needs copies of the files, and with worktree: false on ssh there are none").Hint("add --worktree")
	}
	tried := map[backends.Name]bool{"": true, record.Backend: true}
	for _, step := range p.steps.Steps {
		if err := validateStep(ctx, env, step, p.agents[step.ID], tried); err != nil {
			return fmt.Errorf("%s:%d: the step %s cannot run: %w", p.given.File, step.Line, step.ID, err)
		}
	}
	inputs := maps.Clone(p.given.Inputs)
	maps.DeleteFunc(inputs, func(_, value string) bool { return env.Book.Mask.HasSecret(value) })
	editPipeline(env, func(stored *store.Pipeline) {
		stored.File = p.given.File
		stored.Inputs = inputs
	})
	return nil
}

// validateStep refuses a step that could not run. It adds the step's backend to those that have been tried.
func validateStep(ctx context.Context, env *drive.Env, step *pipeline.Step, a Agent, tried map[backends.Name]bool) error {
	record := env.Record()
	name := backends.Name(step.Backend)
	if wanted, _ := all.Find(name); wanted.OnThisSystem && !env.Site.Settings.Backend.OnThisSystem {
		return usage.Errorf("%s is weaker than %s, which the settings choose", name, record.Backend).Hint("take backend out of the step")
	}
	if backend := cmp.Or(name, env.Settings.Delegation.Backend); !tried[backend] {
		tried[backend] = true
		if err := env.Children.RequireBackend(ctx, backend); err != nil {
			return err
		}
	}
	if len(step.Toolsets) > 0 && toolset.IsNone(env.Toolsets().ForChild(record.Toolsets, step.Toolsets)) {
		return usage.Errorf("none of its toolsets is one that this session has").Hint("see -t and platform_toolsets")
	}
	if a.Profile == nil {
		return nil
	}
	toolsets := record.Toolsets
	if step.Toolsets != nil {
		toolsets = env.Toolsets().ForChild(toolsets, toolset.OrNone(step.Toolsets))
	}
	if backend := cmp.Or(name, env.Settings.Delegation.Backend, record.Backend); backend != record.Backend { // the step's own turn judges that sandbox
		return a.Profile.CheckRules(env, toolsets, step.ToolLimits)
	}
	return a.checkSite(env, toolsets, step.ToolLimits)
}

// editPipeline changes what the record holds of the pipeline, on a copy, since earlier copies of the record point to that too.
func editPipeline(env *drive.Env, edit func(*store.Pipeline)) {
	env.Ledger().Edit(func(r *store.Session) {
		copied := *cmp.Or(r.Pipeline, &store.Pipeline{})
		edit(&copied)
		r.Pipeline = &copied
	})
}

// Drive implements [drive.Driver].
func (p *Pipeline) Drive(ctx context.Context, env *drive.Env, _ string) drive.Result {
	env.NoteAddresses(p.steps.UserText(p.given.Inputs))
	// The session's own files are brought up to date, and the finished steps joined, even after an interruption.
	keepGoing := context.WithoutCancel(ctx)
	runner, err := newStepRunner(keepGoing, env, p)
	if err != nil {
		return drive.Failed(err)
	}
	result, err := p.steps.Run(ctx, runner, p.given.Inputs)
	joined := cmp.Or(result.Files, runner.start.Commit)
	if unsaved := takeResult(keepGoing, env, joined); unsaved != nil {
		err = errors.Join(err, unsaved)
	} else {
		err = errors.Join(err, runner.removeJoined(keepGoing, joined))
	}

	outcome := agent.Outcome{Reason: agent.Completed}
	switch failed, isStepError := errors.AsType[*stepError](err); {
	case err != nil && ctx.Err() != nil:
		outcome = agent.Outcome{Reason: agent.Interrupted}
	case isStepError:
		outcome = agent.Outcome{Reason: failed.reason, Rule: failed.rule, Err: err}
	case err != nil:
		outcome = agent.Outcome{Reason: agent.StepFailed, Err: err}
	case len(env.Record().Check.Lines) > 0:
		outcome = command.VerifyOnce(ctx, env, outcome)
	}
	outcome.Answer = result.Answer
	return drive.Result{Outcome: outcome}
}

// takeResult makes the joined work of the finished steps the session's own.
func takeResult(ctx context.Context, env *drive.Env, commit string) error {
	stored := env.Record().Pipeline
	if err := env.Session.Files.Pipeline().Replace(ctx, cmp.Or(stored.Result, stored.Start), commit); err != nil {
		return fmt.Errorf("cannot join the steps' work with the session's own: %w", err)
	}
	editPipeline(env, func(stored *store.Pipeline) { stored.Result = commit })
	return env.Ledger().Save()
}
