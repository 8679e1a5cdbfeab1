package native

import (
	"context"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/skills"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/knowledge"
)

// newTools returns the tools that the session is offered, and what its memories and skills add to the system prompt.
func (w *Worker) newTools(sandbox *box.Tools) (_ tools.Set, remembered string) {
	env := w.conversation.Env
	settings, record := env.Settings, env.Record()
	options := tools.Options{
		Sandbox: switchedSandbox{sandbox, &w.scratch}, Timeout: settings.Terminal.Timeout, MaxSummary: settings.Delegation.MaxSummaryChars,
		Secrets: env.Book.Mask.Secrets(), Warning: sandbox.Warnings,
	}
	if env.Kind == drive.Driven {
		options.Toolsets = env.Toolsets().ForAgent(record.Toolsets)
		return tools.New(options), ""
	}
	options.Toolsets = env.Toolsets().Offered(record.Toolsets)
	options.InstructionsFor = instructions{env, record}.forFile
	if w.agent.Delegate != nil && record.Location().HasCheckpoints() && env.Family.Depth < settings.Delegation.MaxSpawnDepth {
		options.Delegate = func(ctx context.Context, tasks []delegate.Task) ([]delegate.Report, error) {
			return w.agent.Delegate(ctx, env, tasks)
		}
	}
	remembered = addKnowledge(&options, env, sandbox)
	if slices.Contains(options.Toolsets, "web") {
		addWeb(&options, env)
	}
	options.External = w.agent.Servers.Tools(w.turnCtx, options.Toolsets, env.Ledger().Show)
	return tools.New(options), remembered
}

// addKnowledge sets up the tools for memories and skills, and returns their part of the system prompt.
func addKnowledge(options *tools.Options, env *drive.Env, sandbox *box.Tools) string {
	scope := env.Knowledge()
	prompt := env.Family.Knowledge.Prompt(scope, slices.Contains(options.Toolsets, "skills"), env.Resumed)
	maySave := !env.IsChild() // a child's work may yet be thrown away
	if maySave {
		options.Memory = scope.Memories()
	}
	options.Saved = func(saved tools.Saved) { env.Journal.Emit(agent.Saved(saved)) }
	options.Skills = tools.Skills{
		Library: scope.Library(), Readable: prompt.HasSkills(), Writable: maySave, Dir: env.Site.SkillsDir(),
		Provide: func(ctx context.Context, name string, files []skills.File) error {
			err := sandbox.Use(ctx, func(up *backends.Sandbox) error { return knowledge.CopySkill(ctx, up, name, files) })
			if err != nil || slices.Contains(env.Record().Skills, name) {
				return err
			}
			// A sandbox that takes this one's place gets the skill too.
			return env.Ledger().Update(func(r *store.Session) {
				if !slices.Contains(r.Skills, name) { // another call may have been quicker
					r.Skills = append(slices.Clip(r.Skills), name)
				}
			})
		},
	}
	return prompt.String()
}
