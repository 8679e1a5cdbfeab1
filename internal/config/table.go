package config

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/setting"
)

// Keys returns those of all settings whose key has no part of the user's choice.
func Keys() (keys []string) {
	for _, s := range table {
		if !strings.Contains(s.Key, "<") {
			keys = append(keys, s.Key)
		}
	}
	return keys
}

// The kinds that are a choice among a few words.
var (
	confine       = setting.OneOf("auto", "require|true", "off|false")
	network       = setting.OneOf("open", "allowlist", "none|false")
	approvalMode  = setting.OneOf("auto|smart", "manual", "off|false")
	resetMode     = setting.OneOf("none|false", "idle", "daily", "both")
	effort        = setting.OneOf("none|false|disabled", "minimal", "low", "medium", "high", "xhigh", "max|ultra")
	cacheTTL      = setting.OneOf("5m", "1h", "off|false|none|disabled")
	searchService = setting.OneOf("searxng", "tavily", "brave|brave-free", "ddgs").Lacking()
)

// table has every setting. The reference in docs/settings.md is generated from it.
var table = slices.Concat(commonSettings, backendSettings())

// commonSettings declares the settings that belong to no one backend. [Settings] has a field for each value that code reads.
var commonSettings = []setting.Setting{
	{Key: "model.default", Kind: setting.Text, Traits: setting.OnDemand, Help: "The model's name."},
	{Key: "model.provider", Kind: setting.Text, Default: "auto", Traits: setting.OnDemand, Help: "A known provider, or a name under `providers`. `auto` picks from `base_url`, else from the keys present."},
	{Key: "model.base_url", Kind: setting.URL, Traits: setting.OnDemand, Help: "Any compatible endpoint, in place of the provider's own address."},
	{Key: "model.api_key", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret, Help: "The key for the endpoint. A local endpoint needs none."},
	{Key: "model.key_env", Kind: setting.VariableName, Traits: setting.OnDemand, Help: "The variable that holds that key. It beats `api_key`."},
	{Key: "model.api_mode", Kind: provider.APIMode, Traits: setting.OnDemand, Help: "The wire format. Unset: the provider's."},
	{Key: "model.max_tokens", Kind: setting.Count, Traits: setting.OnDemand, Help: "The most tokens in one reply."},
	{Key: "model.context_length", Kind: setting.Count, Traits: setting.OnDemand, Help: "The model's window in tokens. Unset: the endpoint's own figure, else the catalogue's, else 128,000."},
	{Key: "model.supports_vision", Kind: setting.OneOf("auto", "true", "false"), Traits: setting.OnDemand, Help: "Whether the model sees images. Unset or `auto`: as the catalogue says, else until it refuses one."},
	{Key: "model.streaming", Kind: setting.Boolean, Default: "true", Traits: setting.OnDemand, Help: "Whether replies are streamed, from every model."},
	{Key: "model.default_headers.<header>", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret, Help: "A header to send with every request to the main model's address."},
	{Key: "model.extra_headers.<header>", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret, Help: "The same. It beats `default_headers`."},
	{Key: "model.extra_body.<field>", Kind: setting.Anything, Traits: setting.OnDemand, Help: "A field to add to every request to the main model's address."},
	{Key: "model.price.input", Kind: setting.Amount, Traits: setting.Own, Help: "Dollars for a million input tokens, where the provider reports no cost. Unset: the catalogue's price."},
	{Key: "model.price.output", Kind: setting.Amount, Traits: setting.Own, Help: "Dollars for a million output tokens."},
	{Key: "model.price.cached", Kind: setting.Amount, Traits: setting.Own, Help: "Dollars for a million cached input tokens."},
	{Key: "providers.<name>.base_url", Kind: setting.URL, Traits: setting.OnDemand, Help: "The provider's endpoint."},
	{Key: "providers.<name>.api_key", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret, Help: "The provider's key."},
	{Key: "providers.<name>.key_env", Kind: setting.VariableName, Traits: setting.OnDemand, Help: "The variable that holds the provider's key. It beats `api_key`."},
	{Key: "providers.<name>.api_mode", Kind: provider.APIMode, Traits: setting.OnDemand, Help: "The provider's wire format."},
	{Key: "providers.<name>.name", Kind: setting.Text, Traits: setting.OnDemand, Help: "A second name for the provider."},
	{Key: "providers.<name>.enabled", Kind: setting.Boolean, Default: "true", Traits: setting.OnDemand, Help: "Whether the provider may be used."},
	{Key: "providers.<name>.default_model", Kind: setting.Text, Traits: setting.OnDemand, Help: "The model to use where none is named."},
	{Key: "providers.<name>.context_length", Kind: setting.Count, Traits: setting.OnDemand, Help: "The window of the provider's models. `model.context_length` beats it."},
	{Key: "providers.<name>.supports_vision", Kind: setting.Boolean, Traits: setting.OnDemand, Help: "Whether the provider's models see images."},
	{Key: "providers.<name>.extra_headers.<header>", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret, Help: "A header to send with every request."},
	{Key: "providers.<name>.extra_body.<field>", Kind: setting.Anything, Traits: setting.OnDemand, Help: "A field to add to every request's body."},
	{Key: "providers.<name>.request_timeout_seconds", Kind: setting.Seconds, Default: "1800", Traits: setting.OnDemand, Help: "The wait for a stream's first token (when unset: 300, or 900 for a local endpoint), or for a whole call that does not stream."},
	{Key: "providers.<name>.stale_timeout_seconds", Kind: setting.Seconds, Default: "90", Traits: setting.OnDemand, Help: "The longest silence of a stream after its first token (when unset: 180, or 900 for a local endpoint), or of a call that does not stream."},
	{Key: "providers.<name>.models.<model>.timeout_seconds", Kind: setting.Seconds, Traits: setting.OnDemand, Help: "Beats `request_timeout_seconds` for one model."},
	{Key: "providers.<name>.models.<model>.stale_timeout_seconds", Kind: setting.Seconds, Traits: setting.OnDemand, Help: "Beats `stale_timeout_seconds` for one model."},
	{Key: "providers.<name>.models.<model>.context_length", Kind: setting.Count, Traits: setting.OnDemand, Help: "Beats `context_length` for one model."},
	{Key: "providers.<name>.models.<model>.supports_vision", Kind: setting.Boolean, Traits: setting.OnDemand, Help: "Beats `supports_vision` for one model."},
	{Key: "provider_routing.only", Kind: setting.Labels, Traits: setting.OnDemand | setting.Guard, Help: "The only hosts that OpenRouter may use."},
	{Key: "provider_routing.ignore", Kind: setting.Labels, Traits: setting.OnDemand | setting.Guard, Help: "Hosts that OpenRouter must not use."},
	{Key: "provider_routing.data_collection", Kind: setting.OneOf("allow|true", "deny|false"), Traits: setting.OnDemand | setting.Guard, Help: "Whether OpenRouter may use hosts that store or train on prompts."},
	{Key: "provider_routing.zdr", Kind: setting.Boolean, Traits: setting.OnDemand | setting.Guard, Help: "Use only hosts that retain no data."},
	{Key: "provider_routing.max_price", Kind: setting.Anything, Traits: setting.OnDemand, Help: "The highest prices that OpenRouter may accept, as `{prompt: 1, completion: 2}`."},
	{Key: "provider_routing.quantizations", Kind: setting.Labels, Traits: setting.OnDemand, Help: "The only quantizations that OpenRouter may use."},
	{Key: "provider_routing.order", Kind: setting.Labels, Traits: setting.OnDemand, Help: "Hosts that OpenRouter tries first."},
	{Key: "provider_routing.allow_fallbacks", Kind: setting.Boolean, Traits: setting.OnDemand, Help: "Whether OpenRouter may go beyond `order`."},
	{Key: "provider_routing.sort", Kind: setting.Anything, Traits: setting.OnDemand, Help: "How OpenRouter ranks hosts: `price`, `throughput` or `latency`."},
	{Key: "provider_routing.require_parameters", Kind: setting.Boolean, Traits: setting.OnDemand, Help: "Use only hosts that take every parameter of a request."},
	{Key: "provider_routing.models.<model>.<field>", Kind: setting.Anything, Traits: setting.OnDemand, Help: "Beats one of the keys above for one model."},
	{Key: "bedrock.region", Kind: setting.Text, Traits: setting.OnDemand, Help: "Bedrock's region. Unset: `AWS_REGION`, `AWS_DEFAULT_REGION` or `us-east-1`."},
	{Key: "fallback_providers", Kind: setting.Routes, Traits: setting.OnDemand, Help: "Models to try in order when the main model fails."},
	{Key: "fallback_model", Kind: setting.Routes, Traits: setting.OnDemand, Help: "One more model to try, after `fallback_providers`."},
	{Key: "prompt_caching.cache_ttl", Kind: cacheTTL, Default: "5m", Traits: setting.OnDemand, Help: "How long Claude keeps a prompt's prefix. `off` asks for no caching."},

	{Key: "agent.default", Kind: setting.Names, Traits: setting.Own, Help: "[The agent](agents.md) of a new session, as `--agent` names it. Unset: Berth's own."},
	{Key: "agent.max_turns", Kind: setting.Turns, Default: "500", Help: "The most model calls with tools for one user message. One more call, without tools, then asks for a summary."},
	{Key: "agent.api_max_retries", Kind: setting.Count, Default: "3", Help: "How often a failed request is tried again on one provider. If you set it, no outage is waited out, unless you set `outage_seconds` too."},
	{Key: "agent.outage_seconds", Kind: setting.Seconds, Default: "1800", Traits: setting.Own, Help: "How long a run waits out an outage or a rate limit at an endpoint that has answered. `0` waits for none."},
	{Key: "agent.reasoning_effort", Kind: effort, Traits: setting.OnDemand, Help: "How hard the model thinks, sent in each API's own form. Unset: the provider's default."},
	{Key: "agent.disabled_toolsets", Kind: setting.Names, Traits: setting.Guard, Help: "Toolsets that are never offered."},
	{Key: "agent.system_prompt", Kind: setting.Prose, Help: "Your instructions for the model, in every session. They are added to Berth's own."},
	{Key: "agent.coding_instructions", Kind: setting.Prose, Help: "More instructions, which follow `agent.system_prompt`."},
	{Key: "agent.gateway_timeout", Kind: setting.Seconds, Default: "1800", Help: "An unattended session that is idle this long is stopped."},
	{Key: "agent.max_tokens_total", Kind: setting.Count, Default: "0", Traits: setting.Own, Help: "A budget of tokens for a session and its children."},
	{Key: "agent.max_cost_usd", Kind: setting.Amount, Default: "0", Traits: setting.Own, Help: "A budget of dollars for a session and its children."},
	{Key: "agent.max_seconds", Kind: setting.Seconds, Default: "0", Traits: setting.Own, Help: "A budget of time for a session and its children."},

	{Key: "tool_loop_guardrails.warnings_enabled", Kind: setting.Boolean, Default: "true", Help: "Add a warning to the result of a call that repeats."},
	{Key: "tool_loop_guardrails.hard_stop_enabled", Kind: setting.Boolean, Default: "false", Help: "Stop a session that keeps repeating."},
	{Key: "tool_loop_guardrails.non_interactive_hard_stop_enabled", Kind: setting.Boolean, Default: "true", Help: "Stop a session that keeps repeating, everywhere but in chat."},
	{Key: "tool_loop_guardrails.warn_after.exact_failure", Kind: setting.Count, Default: "2", Help: "Failures of the same call before a warning."},
	{Key: "tool_loop_guardrails.warn_after.same_tool_failure", Kind: setting.Count, Default: "3", Help: "Failures of one tool in a row before a warning."},
	{Key: "tool_loop_guardrails.warn_after.idempotent_no_progress", Kind: setting.Count, Default: "2", Help: "Equal results of the same call before a warning."},
	{Key: "tool_loop_guardrails.hard_stop_after.exact_failure", Kind: setting.Count, Default: "5", Help: "Failures of the same call before a stop."},
	{Key: "tool_loop_guardrails.hard_stop_after.same_tool_failure", Kind: setting.Count, Default: "8", Help: "Failures of one tool in a row before a stop."},
	{Key: "tool_loop_guardrails.hard_stop_after.idempotent_no_progress", Kind: setting.Count, Default: "5", Help: "Equal results of the same call before a stop."},
	{Key: "tool_loop_guardrails.loop_caps.max_web_searches", Kind: setting.Count, Default: "50", Help: "The most searches for one user message."},
	{Key: "tool_loop_guardrails.loop_caps.max_subagents", Kind: setting.Count, Default: "50", Help: "The most subagents for one user message."},
	{Key: "tool_loop_guardrails.tool_limits.<tool>", Kind: setting.Count, Traits: setting.Own, Help: "The number of calls after which the tool is refused."},

	{Key: "compression.enabled", Kind: setting.Boolean, Default: "true", Help: "Summarise a conversation that nears the window."},
	{Key: "compression.threshold", Kind: setting.Share, Default: "0.5", Help: "The share of the window at which compression is triggered."},
	{Key: "compression.threshold_tokens", Kind: setting.Count, Default: "0", Help: "An upper bound on that trigger, in tokens."},
	{Key: "compression.target_ratio", Kind: setting.Share, Default: "0.2", Help: "The share of the trigger that is kept as the recent tail."},
	{Key: "compression.protect_first_n", Kind: setting.Count, Default: "3", Help: "Opening messages that are kept as they are."},
	{Key: "compression.protect_last_n", Kind: setting.Count, Default: "20", Help: "Recent messages that are kept as they are."},
	{Key: "compression.context_timeout_seconds", Kind: setting.Seconds, Default: "120", Help: "How long the summariser may be silent."},
	{Key: "compression.context_total_ceiling_seconds", Kind: setting.Seconds, Default: "600", Help: "The limit for one whole compression."},
	{Key: "auxiliary.compression.provider", Kind: setting.Text, Default: "auto", Traits: setting.OnDemand, Help: "The summariser's provider. `auto` and `main` mean the main model's."},
	{Key: "auxiliary.compression.model", Kind: setting.Text, Traits: setting.OnDemand, Help: "The summariser's model. Unset: the main model."},
	{Key: "auxiliary.compression.base_url", Kind: setting.URL, Traits: setting.OnDemand, Help: "The summariser's endpoint."},
	{Key: "auxiliary.compression.api_key", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret, Help: "The summariser's key."},
	{Key: "auxiliary.compression.timeout", Kind: setting.Seconds, Default: "300", Traits: setting.OnDemand, Help: "The limit for one call to the summariser."},
	{Key: "auxiliary.compression.context_length", Kind: setting.Count, Traits: setting.OnDemand, Help: "The summariser's window in tokens."},

	{Key: "terminal.backend", Kind: backendKind, Default: "local", Traits: setting.Guard | setting.Kept, Help: "Where commands run. With neither this nor `confine` set, a machine that has no wall for `local` uses Docker or Podman if one answers. See [backends.md](backends.md)."},
	{Key: "terminal.cwd", Kind: setting.Text, Default: ".", Help: "Where commands start, relative to the workspace. `/workspace` means its root. With `ssh` and `worktree: false`, the remote folder to work in."},
	{Key: "terminal.timeout", Kind: setting.Seconds, Default: "180", Help: "The time limit for one command."},
	{Key: "terminal.setup_timeout", Kind: setting.Seconds, Default: "1800", Traits: setting.Own, Help: "The time limit for each command of `prepare` and `setup`."},
	{Key: "terminal.home_mode", Kind: setting.OneOf("auto", "real", "profile"), Default: "auto", Help: "The home folder of commands. `real` is the user's home, and `profile` is a home that Berth keeps for each repository. `auto` is `profile` when commands are confined."},
	{Key: "terminal.confine", Kind: confine, Default: "auto", Traits: setting.Own | setting.Guard | setting.Kept, Help: "`auto` confines commands where the machine can, and says so when it cannot."},
	{Key: "terminal.network", Kind: network, Default: "allowlist", Traits: setting.Own | setting.Guard, Help: "What commands can reach. Left unset, it is `open` where the backend cannot enforce `allowlist`."},
	{Key: "terminal.env_passthrough", Kind: setting.Names, Traits: setting.PassesVariables, Help: "Variables that reach commands, beyond the harmless ones."},
	{Key: "terminal.network_allow", Kind: setting.Hosts, Default: "packages", Traits: setting.Own | setting.Guard | setting.Kept, Help: "What `allowlist` lets through. `packages` stands for the package registries."},
	{Key: "terminal.upload_allow", Kind: setting.Hosts, Traits: setting.Own, Help: "Registries that take [uploads](network.md#uploads) without a question."},
	{Key: "terminal.credentials", Kind: setting.Credentials, Traits: setting.Own, Help: "[Headers](network.md#credentials-for-other-hosts) that Berth adds to each request to an allowed host. Commands never see their values."},
	{Key: "terminal.host_ports", Kind: setting.Ports, Traits: setting.Own, Help: "Ports of the host's loopback to offer on the sandbox's."},
	{Key: "terminal.git_depth", Kind: setting.Count, Default: "50", Traits: setting.Own | setting.Kept, Help: "Commits of history in a sandbox off this machine. 0 sends all."},
	{Key: "terminal.lifetime_seconds", Kind: setting.Seconds, Default: "300", Traits: setting.Kept, Help: "A container that no Berth process holds is removed after this long."},
	{Key: "terminal.reconnect_seconds", Kind: setting.Seconds, Default: "1800", Traits: setting.Own, Help: "How long Berth tries to get back to a sandbox whose connection has dropped, in time awake. With `0`, a dropped connection loses the running command."},
	{Key: "terminal.container_cpu", Kind: setting.Amount, Default: "0", Traits: setting.Kept, Help: "The cores of a sandbox. On `local` and `ssh` it counts only from Berth's own settings. See [ceilings](ceilings.md)."},
	{Key: "terminal.container_memory", Kind: setting.Count, Default: "5120", Traits: setting.Kept, Help: "A container's memory in MiB, swap included. `local` and `ssh` get three quarters of the RAM, unless Berth's own settings have this key."},
	{Key: "terminal.max_processes", Kind: setting.Count, Traits: setting.Own | setting.Kept, Help: "The processes and threads of a sandbox on `local` and `ssh`. Unset: 4,096, or 128 for each core if that is more."},
	{Key: "worktree", Kind: setting.Boolean, Default: "true", Help: "`false` works in the folder itself, with `diff` and `undo` but no branch."},
	{Key: "worktree_sync", Kind: setting.Boolean, Default: "false", Help: "Start from the remote's tip, after a fetch of at most 5 seconds."},
	{Key: "push.timeout", Kind: setting.Seconds, Default: "120", Traits: setting.Own, Help: "Without a terminal, `push` and `pr` give up on a remote that makes no progress for this long. 0 is no limit."},

	{Key: "approvals.mode", Kind: approvalMode, Default: "auto", Traits: setting.Guard, Help: "`auto` decides by effect, `manual` judges every command as if unconfined, and `off` never asks."},
	{Key: "approvals.deny", Kind: setting.Words, Traits: setting.Guard, Help: "Globs of commands that are refused."},
	{Key: "approvals.ask", Kind: setting.Words, Traits: setting.Own | setting.Guard, Help: "Globs of commands that need approval."},
	{Key: "approvals.exempt_hosted_agents", Kind: setting.Boolean, Default: "false", Traits: setting.Own | setting.Guard, Help: "Run a [hosted agent](agents.md) although `deny` and `ask` cannot hold its commands."},
	{Key: "approvals.timeout", Kind: setting.Seconds, Default: "300", Help: "No answer at a prompt within this time is a denial."},
	{Key: "approvals.unattended", Kind: setting.OneOf("deny", "queue"), Default: "deny", Traits: setting.Own, Help: "What becomes of a question when nobody is there."},
	{Key: "command_allowlist", Kind: setting.Words, Traits: setting.OnDemand, Help: "Globs of commands that need no approval."},

	{Key: "delegation.max_iterations", Kind: setting.Turns, Default: "50", Help: "`agent.max_turns` for a child."},
	{Key: "delegation.max_concurrent_children", Kind: setting.Positive, Default: "3", Help: "How many children work at once. More tasks wait."},
	{Key: "delegation.max_spawn_depth", Kind: setting.Positive, Default: "1", Help: "How many levels of children there may be. At 1, children cannot delegate."},
	{Key: "delegation.subagent_auto_approve", Kind: setting.OneOf("false", "true", "queue"), Default: "false", Help: "What happens when a child needs approval: `false` denies, `true` approves, and `queue` waits for a person."},
	{Key: "delegation.model", Kind: setting.Text, Traits: setting.OnDemand, Help: "The children's model. Unset: the parent's."},
	{Key: "delegation.provider", Kind: setting.Text, Traits: setting.OnDemand, Help: "The children's provider. Unset: the parent's."},
	{Key: "delegation.base_url", Kind: setting.URL, Traits: setting.OnDemand, Help: "The children's endpoint. Unset: the parent's."},
	{Key: "delegation.api_key", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret, Help: "The children's key. Unset: the parent's."},
	{Key: "delegation.agent", Kind: setting.Text, Traits: setting.Own, Help: "The children's [agent](agents.md). Unset: the parent's."},
	{Key: "delegation.backend", Kind: backendKind, Traits: setting.Own | setting.Guard, Help: "The children's backend. Unset: the parent's."},
	{Key: "delegation.child_timeout_seconds", Kind: setting.Seconds, Default: "0", Help: "The time limit for one child."},
	{Key: "delegation.max_summary_chars", Kind: setting.Count, Default: "24000", Help: "The most characters in a child's answer."},
	{Key: "verify.max_attempts", Kind: setting.Positive, Default: "3", Traits: setting.Own, Help: "How often a session's work is checked, in all, and how often your git hooks may refuse it."},
	{Key: "verify.hooks", Kind: setting.Boolean, Default: "true", Traits: setting.Own, Help: "Run your pre-commit and commit-msg hooks on a model's work, in a sandbox."},
	{Key: "notify.command", Kind: setting.Text, Traits: setting.Own | setting.OnDemand, Help: "A command to run on this machine when a session ends or waits."},

	{Key: "memory.memory_enabled", Kind: setting.Boolean, Default: "true", Help: "Put `memories/MEMORY.md` in the prompt."},
	{Key: "memory.user_profile_enabled", Kind: setting.Boolean, Default: "true", Help: "Put `memories/USER.md` in the prompt."},
	{Key: "memory.memory_char_limit", Kind: setting.Count, Default: "2200", Help: "The most characters in `MEMORY.md`."},
	{Key: "memory.user_char_limit", Kind: setting.Count, Default: "1375", Help: "The most characters in `USER.md`."},
	{Key: "memory.nudge_interval", Kind: setting.Count, Default: "10", Help: "User messages between reminders to save to memory."},
	{Key: "memory.flush_min_turns", Kind: setting.Count, Default: "6", Help: "The fewest user messages after which the model gets a last chance to save to memory."},
	{Key: "memory.write_approval", Kind: setting.Boolean, Default: "false", Traits: setting.Guard, Help: "Whether each write to memory needs approval."},
	{Key: "skills.external_dirs", Kind: setting.Paths, Traits: setting.OnDemand, Help: "Read-only folders of `<name>/SKILL.md`."},
	{Key: "skills.disabled", Kind: setting.Names, Help: "Skills to leave out."},
	{Key: "skills.write_approval", Kind: setting.Boolean, Default: "false", Traits: setting.Guard, Help: "Whether each write to a skill needs approval."},
	{Key: "skills.creation_nudge_interval", Kind: setting.Count, Default: "15", Help: "Steps between reminders to save a skill."},
	{Key: "agents.<name>.provider", Kind: setting.Text, Traits: setting.Own | setting.OnDemand, Help: "The agent's provider. Unset: `model.provider`."},
	{Key: "agents.<name>.model", Kind: setting.Text, Traits: setting.Own | setting.OnDemand, Help: "The agent's model. Unset: `model.default`."},
	{Key: "agents.<name>.command", Kind: setting.Words, Traits: setting.Own | setting.OnDemand, Help: "The program that speaks the Agent Client Protocol in the sandbox, and its arguments."},
	{Key: "agents.<name>.terminal_command", Kind: setting.Words, Traits: setting.Own | setting.OnDemand, Help: "The program that `berth shell --agent` opens, and its arguments."},
	{Key: "agents.<name>.api_mode", Kind: provider.APIMode, Traits: setting.Own | setting.OnDemand, Help: "The format in which the agent calls its model."},
	{Key: "agents.<name>.env.<VARIABLE>", Kind: setting.Text, Traits: setting.Own | setting.OnDemand, Help: "A variable to set for the agent."},
	{Key: "agents.<name>.files.<path>", Kind: setting.Content, Traits: setting.Own | setting.OnDemand, Help: "A file to write below the sandbox's home before the agent starts."},
	{Key: "agents.<name>.state", Kind: setting.Words, Traits: setting.Own | setting.OnDemand, Help: "The folders below the sandbox's home in which the agent keeps its conversations."},
	{Key: "mcp_servers.<name>.command", Kind: setting.HostPath, Traits: setting.OnDemand, Help: "The server's program."},
	{Key: "mcp_servers.<name>.args", Kind: setting.Words, Traits: setting.OnDemand, Help: "The program's arguments."},
	{Key: "mcp_servers.<name>.cwd", Kind: setting.HostPath, Traits: setting.OnDemand, Help: "The folder that the program starts in. Unset: a folder outside the repository."},
	{Key: "mcp_servers.<name>.env.<VARIABLE>", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret, Help: "A variable to set for the program."},
	{Key: "mcp_servers.<name>.url", Kind: setting.URL, Traits: setting.OnDemand, Help: "The server's address, in place of a program."},
	{Key: "mcp_servers.<name>.headers.<header>", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret, Help: "A header to send with every request to the server."},
	{Key: "mcp_servers.<name>.timeout", Kind: setting.Seconds, Default: "300", Traits: setting.OnDemand, Help: "The time limit for one call."},
	{Key: "mcp_servers.<name>.connect_timeout", Kind: setting.Seconds, Default: "60", Traits: setting.OnDemand, Help: "The time limit for the server to start and list its tools."},
	{Key: "mcp_servers.<name>.enabled", Kind: setting.Boolean, Default: "true", Traits: setting.OnDemand, Help: "Whether the server is used."},
	{Key: "mcp_servers.<name>.tools.include", Kind: setting.Names, Traits: setting.OnDemand, Help: "The only tools to offer."},
	{Key: "mcp_servers.<name>.tools.exclude", Kind: setting.Names, Traits: setting.OnDemand, Help: "Tools to leave out."},
	{Key: "web.backend", Kind: searchService, Traits: setting.OnDemand, Help: "The search service. Unset: from the keys present."},
	{Key: "web.search_backend", Kind: searchService, Traits: setting.OnDemand, Help: "The search service. It beats `web.backend`."},
	{Key: "security.website_blocklist.enabled", Kind: setting.Boolean, Default: "false", Traits: setting.Guard, Help: "Whether the web tools keep away from the listed sites."},
	{Key: "security.website_blocklist.domains", Kind: setting.Words, Traits: setting.Guard, Help: "Domains to block, each with its subdomains, or patterns such as `*.example.com`."},
	{Key: "security.website_blocklist.shared_files", Kind: setting.Paths, Traits: setting.Guard, Help: "Files with one domain or pattern a line. A relative path starts in Berth's home, else in Hermes's."},
	{Key: "platform_toolsets.cli", Kind: setting.Names, Default: "all", Traits: setting.Guard, Help: "Toolsets or presets for the command line. Those that Berth lacks are skipped."},
	{Key: "platform_toolsets.background", Kind: setting.Names, Default: "all", Traits: setting.Own, Help: "Toolsets or presets for `--bg`. Unset: those of `cli`."},
	{Key: "platform_toolsets.mcp", Kind: setting.Names, Default: "all", Traits: setting.Own, Help: "Toolsets or presets for `berth mcp`."},
	{Key: "session_reset.mode", Kind: resetMode, Default: "none", Help: "When a continued chat starts a fresh conversation."},
	{Key: "session_reset.idle_minutes", Kind: setting.Count, Default: "1440", Help: "The pause that counts as idle."},
	{Key: "session_reset.at_hour", Kind: setting.Hour, Default: "4", Help: "The hour at which a day ends."},
	{Key: "display.compact", Kind: setting.Boolean, Default: "false", Help: "A one-line banner and terse progress."},
}
