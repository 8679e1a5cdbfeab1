package native

import (
	"context"
	"maps"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/drive"
)

// newLoop sets the model's loop up, with an empty conversation.
func (w *Worker) newLoop() *loop.Agent {
	c := w.conversation
	env := c.Env
	settings, record, sandbox := env.Settings, env.Record(), env.Box.Tools()
	offered, remembered := w.newTools(sandbox)
	a := &loop.Agent{
		Routes: c.Model.Routes, Retries: settings.Agent.APIMaxRetries, CacheKey: record.ID,
		System: env.Mask(describePlace(env).Prompt() + remembered),
		Tools:  offered, Gate: loopGate{env, &w.scratch}, Journal: env.Journal, Workspace: sandbox, Losses: sandbox.LostStep,
		MaxTurns: c.MaxTurns(), Watchdog: c.Watchdog(), Verifier: c.Verifier(), Inbox: c.ReadInbox,
		Guardrails: GuardOptions(settings, env.Kind.StaysUp()), Budget: env.Family.Budget,
		Reminders: loop.Reminders{
			Memory: settings.Memory.NudgeInterval, LastChance: settings.Memory.FlushMinTurns, Skill: settings.Skills.CreationNudgeInterval, Said: record.Said,
		},
	}
	a.Conversation = compress.New(CompressionOptions(settings), a.System, offered.Describe())
	if env.IsChild() || env.Family.SharesBudget {
		a.Budget = env.Family.Budget.Share(a.Conversation.Tokens())
	}
	if spec := env.Family.Spec; spec.Role == store.Subagent {
		a.Guardrails.ToolLimits = withinLimits(settings, spec.ToolLimits)
	}
	return a
}

// loopGate is the [loop.Gate] of a turn.
type loopGate struct {
	env     *drive.Env
	scratch *scratch
}

func (g loopGate) Admit(ctx context.Context, request policy.Request) policy.Decision {
	env, request, err := g.scratch.place(ctx, g.env, request)
	if err != nil {
		return policy.Decision{Verdict: policy.Deny, Reason: "the commands for a plan need a copy of the sandbox: " + hint.OneLine(err)}
	}
	// The decision depends on the sandbox's links and its shell's directory.
	if request.Command != "" || request.Path != "" {
		_, _ = env.Box.Ready(ctx) // the call reports a failure
	}
	return env.Gate.Admit(ctx, request, g.env.Journal.Settle)
}

// withinLimits returns a step's limits on tools with those of the settings, the lower of the two for each tool.
func withinLimits(settings *config.Config, own map[string]int) map[string]int {
	limits := map[string]int{}
	maps.Copy(limits, own)
	for tool, limit := range settings.ToolLoopGuardrails.ToolLimits {
		if step, set := limits[tool]; !set || step > limit {
			limits[tool] = limit
		}
	}
	return limits
}

// CompressionOptions returns the settings for compressing a conversation.
func CompressionOptions(settings *config.Config) compress.Options {
	o := settings.Compression
	return compress.Options{
		Enabled: o.Enabled, Threshold: o.Threshold, ThresholdTokens: o.ThresholdTokens, TailShare: o.TargetRatio,
		First: o.ProtectFirstN, Last: o.ProtectLastN, Ceiling: o.TotalCeiling,
	}
}

// GuardOptions returns the settings for the guardrails, which are milder in a chat.
func GuardOptions(settings *config.Config, inChat bool) guard.Options {
	g := settings.ToolLoopGuardrails
	counts := func(on bool, r config.Repeats) guard.Counts {
		if !on {
			return guard.Counts{}
		}
		return guard.Counts{ExactFailure: r.ExactFailure, SameToolFailure: r.SameToolFailure, NoProgress: r.IdempotentNoProgress}
	}
	return guard.Options{
		WarnAfter: counts(g.WarningsEnabled, g.WarnAfter), StopAfter: counts(g.HardStopEnabled || g.NonInteractiveHardStopEnabled && !inChat, g.HardStopAfter),
		MaxSearches: g.LoopCaps.MaxWebSearches, MaxSubagents: g.LoopCaps.MaxSubagents, ToolLimits: g.ToolLimits,
	}
}
