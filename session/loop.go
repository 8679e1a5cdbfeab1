package session

import (
	"cmp"
	"maps"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
)

// newAgent sets the loop up for a turn.
func (t *turn) newAgent(journal *journal) *agent.Agent {
	settings, sandbox := t.client.config, t.tools
	offered, prompt := t.newTools(journal, sandbox)
	a := &agent.Agent{
		Routes: t.chosen.routes, Retries: settings.Agent.APIMaxRetries, System: t.client.mask.text(t.place().Prompt() + prompt), CacheKey: t.id,
		Tools: offered, Gate: loopGate{t.gate, journal, sandbox}, Journal: journal, Workspace: &workspace{turn: t},
		Losses: sandbox.lostStep, MaxTurns: settings.Agent.MaxTurns, Guardrails: guardOptions(settings, t.start.chat), Budget: t.budget,
		Reminders: agent.Reminders{
			Memory: settings.Memory.NudgeInterval, LastChance: settings.Memory.FlushMinTurns, Skill: settings.Skills.CreationNudgeInterval, Said: t.snapshot().Said,
		},
	}
	a.Conversation = compress.New(compressionOptions(settings), a.System, a.Tools.Describe())
	if len(t.snapshot().Check.Lines) > 0 {
		a.Verifier = agent.Verifier{Attempts: settings.Verify.MaxAttempts, Check: t.check}
	}
	if t.start.chat { // where many an answer has changed nothing
		a.Verifier.Needed = func() bool { return t.lastWork() != t.checkedAt }
	}
	if !t.start.Attended {
		a.Watchdog = agent.Watchdog{Limit: settings.Agent.GatewayTimeout, Idle: t.activity.idle}
	}
	if o := t.start.order; o != nil {
		a.Budget = t.budget.Share(a.Conversation.Tokens())
	}
	if o := t.start.order; t.role() == store.Subagent {
		a.MaxTurns, a.Guardrails.ToolLimits = cmp.Or(o.maxTurns, settings.Delegation.MaxIterations), withinLimits(settings, o.toolLimits)
		a.Watchdog.Total, a.Watchdog.Begun = settings.Delegation.ChildTimeout, time.Now()
	}
	return a
}

// newTools also returns what the tools add to the system prompt.
func (t *turn) newTools(journal *journal, sandbox *toolSandbox) (_ tools.Set, prompt string) {
	settings := t.client.config
	options := tools.Options{
		Sandbox: sandbox, Toolsets: t.toolsets(), Timeout: settings.Terminal.Timeout, MaxSummary: settings.Delegation.MaxSummaryChars,
		Secrets: t.client.mask.secrets(), Warning: sandbox.leftOutNews,
	}
	if t.mayDelegate() {
		options.Delegate = (&subagents{turn: t, journal: journal, sandbox: sandbox}).run
	}
	if !t.start.Driven {
		parts := t.recalled(options.Toolsets)
		t.equipMemory(&options, journal)
		t.equipSkills(&options, parts["skills"] != "")
		prompt = parts.prompt()
	}
	t.equipWeb(&options)
	t.equipMCP(&options)
	return tools.New(options), prompt
}

// withinLimits returns a step's limits on tools where they are below those of the settings.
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
