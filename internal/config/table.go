package config

import "strings"

// A setting is one row of the table. A <placeholder> in its key stands for a
// name of the user's choice.
type setting struct {
	key    string
	kind   *kind
	def    string
	traits trait
	help   string
}

type trait uint8

const (
	// own marks a key that Hermes Agent does not have.
	own trait = 1 << iota
	// guard marks a key whose loss weakens the sandbox. Misspelling it is an
	// error rather than a warning.
	guard
	// onDemand marks a key that not every session needs. An unset variable in
	// it, or a service that Berth lacks, is an error only for those that do.
	onDemand
	// secret marks a value that is never shown unasked.
	secret
)

func (s *setting) is(t trait) bool { return s.traits&t != 0 }

// Keys returns those of all settings whose key has no part of the user's choice.
func Keys() (keys []string) {
	for _, s := range table {
		if !strings.Contains(s.key, "<") {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// Backends returns the values of terminal.backend.
func Backends() []string { return backend.choices }

// table declares every setting. docs/settings.md is generated from it.
var table = []setting{
	{"model.default", text, "", onDemand, "The model's name."},
	{"model.provider", text, "auto", onDemand, "A known provider, or a name under `providers`. `auto` picks from `base_url`, else from the keys present."},
	{"model.base_url", address, "", onDemand, "Any compatible endpoint, in place of the provider's own."},
	{"model.api_key", text, "", onDemand | secret, "The key for that endpoint. A local one needs none."},
	{"model.api_mode", apiMode, "", onDemand, "The wire format. Unset: the provider's."},
	{"model.max_tokens", count, "", onDemand, "The most tokens in one reply."},
	{"model.context_length", count, "", onDemand, "The model's window in tokens. Unset: the endpoint's own figure, else 128,000."},
	{"model.price.input", amount, "", own, "Dollars for a million input tokens, where the provider reports no cost."},
	{"model.price.output", amount, "", own, "The same for output tokens."},
	{"model.price.cached", amount, "", own, "The same for cached input tokens."},
	{"providers.<name>.base_url", address, "", onDemand, "The provider's endpoint."},
	{"providers.<name>.api_key", text, "", onDemand | secret, "Its key."},
	{"providers.<name>.key_env", variableName, "", onDemand, "The variable that holds its key. Beats `api_key`."},
	{"providers.<name>.api_mode", apiMode, "", onDemand, "Its wire format."},
	{"providers.<name>.extra_headers.<header>", text, "", onDemand | secret, "Sent with every request."},
	{"providers.<name>.extra_body.<field>", anything, "", onDemand, "Added to every request's body."},
	{"providers.<name>.request_timeout_seconds", seconds, "1800", onDemand, "The wait for a stream's first token (when unset: 300, or 900 for a local endpoint), or for a whole call that does not stream."},
	{"providers.<name>.stale_timeout_seconds", seconds, "90", onDemand, "The longest silence of a stream after its first token (when unset: 180, or 900 for a local endpoint), or of a call that does not stream."},
	{"providers.<name>.models.<model>.timeout_seconds", seconds, "", onDemand, "Beats `request_timeout_seconds` for one model."},
	{"providers.<name>.models.<model>.stale_timeout_seconds", seconds, "", onDemand, "Beats `stale_timeout_seconds` for one model."},
	{"fallback_providers", routes, "", onDemand, "Tried in order when the main model fails."},
	{"fallback_model", routes, "", onDemand, "One more fallback."},
	{"prompt_caching.cache_ttl", cacheTTL, "5m", onDemand, "How long Claude keeps a prompt's prefix, direct or through OpenRouter. `off` asks for no caching."},

	{"agent.max_turns", turns, "500", 0, "Model calls with tools for each user message. One more, without tools, then asks for a summary."},
	{"agent.api_max_retries", count, "3", 0, "Further attempts on one provider."},
	{"agent.reasoning_effort", effort, "", onDemand, "Sent in each API's own form. Unset: the provider's default."},
	{"agent.disabled_toolsets", names, "", guard, "Toolsets that are never offered."},
	{"agent.gateway_timeout", seconds, "1800", 0, "An unattended session that is idle this long is stopped."},
	{"agent.max_tokens_total", count, "0", own, "A budget of tokens for a session and its children."},
	{"agent.max_cost_usd", amount, "0", own, "The same in dollars."},
	{"agent.max_seconds", seconds, "0", own, "The same in time."},

	{"tool_loop_guardrails.warnings_enabled", boolean, "true", 0, "Add a warning to the result of a call that repeats."},
	{"tool_loop_guardrails.hard_stop_enabled", boolean, "false", 0, "Stop a session that keeps repeating."},
	{"tool_loop_guardrails.non_interactive_hard_stop_enabled", boolean, "true", 0, "The same, everywhere but in chat."},
	{"tool_loop_guardrails.warn_after.exact_failure", count, "2", 0, "Failures of the same call before a warning."},
	{"tool_loop_guardrails.warn_after.same_tool_failure", count, "3", 0, "Failures of one tool in a row before a warning."},
	{"tool_loop_guardrails.warn_after.idempotent_no_progress", count, "2", 0, "Equal results of the same call before a warning."},
	{"tool_loop_guardrails.hard_stop_after.exact_failure", count, "5", 0, "Failures of the same call before a stop."},
	{"tool_loop_guardrails.hard_stop_after.same_tool_failure", count, "8", 0, "Failures of one tool in a row before a stop."},
	{"tool_loop_guardrails.hard_stop_after.idempotent_no_progress", count, "5", 0, "Equal results of the same call before a stop."},
	{"tool_loop_guardrails.loop_caps.max_web_searches", count, "50", 0, "Searches for each user message."},
	{"tool_loop_guardrails.loop_caps.max_subagents", count, "50", 0, "Subagents for each user message."},
	{"tool_loop_guardrails.tool_limits.<tool>", count, "", own, "Calls after which that tool is refused."},

	{"compression.enabled", boolean, "true", 0, "Summarise a conversation that nears the window."},
	{"compression.threshold", share, "0.5", 0, "The share of the window that triggers it."},
	{"compression.threshold_tokens", count, "0", 0, "An upper bound on the trigger."},
	{"compression.target_ratio", share, "0.2", 0, "The share of the trigger that is kept as the recent tail."},
	{"compression.protect_first_n", count, "3", 0, "Opening messages that are kept as they are."},
	{"compression.protect_last_n", count, "20", 0, "Recent messages that are kept as they are."},
	{"compression.context_timeout_seconds", seconds, "120", 0, "The summariser's longest silence."},
	{"compression.context_total_ceiling_seconds", seconds, "600", 0, "The limit for one whole compression."},
	{"auxiliary.compression.provider", text, "auto", onDemand, "The summariser's provider. `auto` and `main` mean the main model's."},
	{"auxiliary.compression.model", text, "", onDemand, "Its model. Unset: the main model."},
	{"auxiliary.compression.base_url", address, "", onDemand, "Its endpoint."},
	{"auxiliary.compression.api_key", text, "", onDemand | secret, "Its key."},
	{"auxiliary.compression.timeout", seconds, "300", onDemand, "The limit for one call to it."},
	{"auxiliary.compression.context_length", count, "", onDemand, "Its window in tokens."},

	{"terminal.backend", backend, "local", guard, "Where commands run. See [backends.md](backends.md)."},
	{"terminal.cwd", text, ".", 0, "Where commands start, relative to the workspace. `/workspace` means its root. With `ssh` and `worktree: false`, the remote folder to work in."},
	{"terminal.timeout", seconds, "180", 0, "The limit for one command."},
	{"terminal.setup_timeout", seconds, "1800", own, "The limit for `setup`."},
	{"terminal.home_mode", oneOf("auto", "real", "profile"), "auto", 0, "`real` is the user's home, and `profile` one of Berth's for each repository. `auto` is `profile` when confined."},
	{"terminal.read_paths", paths, "", own, "More host folders to show read-only on `local`."},
	{"terminal.confine", confine, "auto", own | guard, "`auto` confines commands where the machine can, and says so when it cannot."},
	{"terminal.network", network, "allowlist", own | guard, "What commands can reach. Left unset, it is `open` where the backend cannot enforce `allowlist`."},
	{"terminal.env_passthrough", names, "", 0, "Variables that reach commands, beyond the harmless ones."},
	{"terminal.network_allow", hosts, "packages", own | guard, "What `allowlist` lets through. `packages` stands for the package registries."},
	{"terminal.host_ports", ports, "", own, "Ports of the host's loopback to offer on the sandbox's."},
	{"terminal.git_depth", count, "50", own, "Commits of history in a sandbox off this machine. 0 sends all."},
	{"terminal.lifetime_seconds", seconds, "300", 0, "A container that no Berth process holds is removed after this long."},
	{"terminal.container_cpu", amount, "0", 0, "The cores of a sandbox. On `local` and `ssh` it counts only from Berth's own settings. See [ceilings](ceilings.md)."},
	{"terminal.container_memory", count, "5120", 0, "A container's memory in MiB, swap included. `local` and `ssh` get three quarters of the RAM, unless Berth's own settings have this key."},
	{"terminal.max_processes", count, "", own, "The processes and threads of a sandbox on `local` and `ssh`. Unset: 4,096, or 128 for each core if that is more."},
	{"terminal.docker_image", text, "", onDemand, "Unset: Berth's own image. `image` in `.berth.yaml` beats it, unless it is on the command line."},
	{"terminal.docker_forward_env", names, "", onDemand, "Variables of the host that reach the container."},
	{"terminal.docker_env.<VARIABLE>", text, "", onDemand | secret, "A variable to set in the container."},
	{"terminal.docker_mount_cwd_to_workspace", boolean, "false", 0, "Mount the session's worktree in place of a copy."},
	{"terminal.docker_volumes", paths, "", onDemand, "Mounts, each `/host:/container` or `volume:/container`, with an optional `:ro`."},
	{"terminal.docker_network", boolean, "true", guard, "`false` means `network: none` on `docker`."},
	{"terminal.docker_run_as_host_user", boolean, "false", 0, "Run commands with the user's own ids."},
	{"terminal.ssh_host", text, "", onDemand, "A host, or an alias from the SSH configuration."},
	{"terminal.ssh_user", text, "", onDemand, "Unset: from the SSH configuration."},
	{"terminal.ssh_port", port, "", onDemand, "Unset: from the SSH configuration."},
	{"terminal.ssh_key", hostPath, "", onDemand, "A private key's file. Unset: from the SSH configuration."},
	{"terminal.ssh_config", hostPath, "", own | onDemand, "Read in place of `~/.ssh/config`."},
	{"terminal.ssh_known_hosts", hostPath, "", own | onDemand, "Read in place of `~/.ssh/known_hosts`."},
	{"terminal.ssh_workspace_root", text, "~/.cache/berth", own | onDemand, "The remote folder that holds workspaces."},
	{"terminal.singularity_image", text, "", onDemand, "The image for `singularity`: a SIF file, a folder or a `docker://` name."},
	{"terminal.modal_image", text, "", onDemand, "The image for `modal`."},
	{"terminal.daytona_image", text, "", onDemand, "The image for `daytona`."},
	{"terminal.cloud_max_seconds", positive, "21600", own, "The longest life of a sandbox at Modal or Daytona. A session then gets a new one."},
	{"terminal.kubernetes_image", text, "", own | onDemand, "The image for `kubernetes`."},
	{"terminal.kubernetes_context", text, "", own | onDemand, "Unset: from the kubeconfig."},
	{"terminal.kubernetes_namespace", text, "", own | onDemand, "Unset: from the kubeconfig."},
	{"terminal.kubernetes_runtime_class", text, "", own | onDemand, "The pod's runtime class."},
	{"terminal.kubernetes_cpu_request", amount, "0.1", own, "The cores that a pod is scheduled by. `container_cpu` is its limit."},
	{"terminal.kubernetes_memory_request", count, "256", own, "The MiB that a pod is scheduled by. `container_memory` is its limit."},
	{"terminal.kubernetes_wait_seconds", seconds, "600", own, "The longest wait for a pod to start."},
	{"worktree", boolean, "true", 0, "`false` works in the folder itself, with `diff` and `undo` but no branch."},
	{"worktree_sync", boolean, "false", 0, "Start from the remote's tip, after a fetch of at most 5 seconds."},

	{"approvals.mode", approvalMode, "auto", guard, "`auto` decides by effect, `manual` judges every command as if unconfined, and `off` never asks."},
	{"approvals.deny", words, "", guard, "Globs of commands that are refused."},
	{"approvals.ask", words, "", own | guard, "Globs of commands that need approval."},
	{"approvals.timeout", seconds, "300", 0, "No answer at a prompt within this time is a denial."},
	{"approvals.unattended", oneOf("deny", "queue"), "deny", own, "What becomes of a question when nobody is there."},
	{"command_allowlist", words, "", onDemand, "Globs of commands that need no approval."},

	{"delegation.max_iterations", turns, "50", 0, "A child's `max_turns`."},
	{"delegation.max_concurrent_children", positive, "3", 0, "More tasks wait their turn."},
	{"delegation.max_spawn_depth", positive, "1", 0, "At 1, children cannot delegate."},
	{"delegation.subagent_auto_approve", oneOf("false", "true", "queue"), "false", 0, "Deny what a child would ask, approve it, or wait for a person."},
	{"delegation.model", text, "", onDemand, "Unset: the parent's."},
	{"delegation.provider", text, "", onDemand, "Unset: the parent's."},
	{"delegation.base_url", address, "", onDemand, "Unset: the parent's."},
	{"delegation.api_key", text, "", onDemand | secret, "Unset: the parent's."},
	{"delegation.backend", backend, "", own | guard, "Unset: the parent's."},
	{"delegation.child_timeout_seconds", seconds, "0", 0, "The limit for one child."},
	{"delegation.max_summary_chars", count, "24000", 0, "The longest answer from a child."},
	{"verify.max_attempts", positive, "3", own, "Checks of a session's work, in all."},
	{"notify.command", text, "", own | onDemand, "Run on the host when a session ends or waits."},

	{"memory.memory_enabled", boolean, "true", 0, "Put `memories/MEMORY.md` in the prompt."},
	{"memory.user_profile_enabled", boolean, "true", 0, "Put `memories/USER.md` in the prompt."},
	{"memory.memory_char_limit", count, "2200", 0, "Characters in `MEMORY.md`."},
	{"memory.user_char_limit", count, "1375", 0, "Characters in `USER.md`."},
	{"memory.nudge_interval", count, "10", 0, "User turns between reminders to save."},
	{"memory.flush_min_turns", count, "6", 0, "The fewest user turns for a last chance to save."},
	{"memory.write_approval", boolean, "false", guard, "Whether each write to memory asks."},
	{"skills.external_dirs", paths, "", onDemand, "Read-only folders of `<name>/SKILL.md`."},
	{"skills.disabled", names, "", 0, "Skills to leave out."},
	{"skills.write_approval", boolean, "false", guard, "Whether each write to a skill asks."},
	{"skills.creation_nudge_interval", count, "15", 0, "Steps between reminders to save a skill."},
	{"mcp_servers.<name>.command", hostPath, "", onDemand, "The server's program."},
	{"mcp_servers.<name>.args", words, "", onDemand, "Its arguments."},
	{"mcp_servers.<name>.cwd", hostPath, "", onDemand, "The folder that it starts in. Unset, that is outside the repository."},
	{"mcp_servers.<name>.env.<VARIABLE>", text, "", onDemand | secret, "A variable to set for it."},
	{"mcp_servers.<name>.url", address, "", onDemand, "The server's address, in place of a program."},
	{"mcp_servers.<name>.headers.<header>", text, "", onDemand | secret, "Sent with every request to it."},
	{"mcp_servers.<name>.timeout", seconds, "300", onDemand, "The limit for one call."},
	{"mcp_servers.<name>.connect_timeout", seconds, "15", onDemand, "The limit for it to start and list its tools."},
	{"mcp_servers.<name>.enabled", boolean, "true", onDemand, "Whether the server is used."},
	{"mcp_servers.<name>.tools.include", names, "", onDemand, "The only tools to offer."},
	{"mcp_servers.<name>.tools.exclude", names, "", onDemand, "Tools to leave out."},
	{"web.backend", searchService, "", onDemand, "The search service. Unset: from the keys present."},
	{"web.search_backend", searchService, "", onDemand, "The same, and it beats `web.backend`."},
	{"security.website_blocklist.enabled", boolean, "false", guard, "Whether the web tools keep away from the sites below."},
	{"security.website_blocklist.domains", words, "", guard, "Domains, each with all below it, or patterns such as `*.example.com`."},
	{"security.website_blocklist.shared_files", paths, "", guard, "Files with one such rule a line. A relative path starts in Berth's home, else in Hermes's."},
	{"platform_toolsets.cli", names, "all", guard, "Toolsets or presets for the command line. Those that Berth lacks are skipped."},
	{"platform_toolsets.background", names, "all", own, "The same for `--bg`. Unset: those of `cli`."},
	{"platform_toolsets.mcp", names, "all", own, "The same for `berth mcp`."},
	{"session_reset.mode", resetMode, "none", 0, "When a continued chat starts a fresh conversation."},
	{"session_reset.idle_minutes", count, "1440", 0, "The pause that counts as idle."},
	{"session_reset.at_hour", hour, "4", 0, "The hour at which a day ends."},
	{"display.compact", boolean, "false", 0, "A one-line banner and terse progress."},
}

// otherSpellings maps keys that Hermes Agent also accepts to their setting.
var otherSpellings = []struct{ key, means string }{
	{"model.model", "model.default"},
	{"provider", "model.provider"},
	{"base_url", "model.base_url"},
	{"max_turns", "agent.max_turns"},
	{"terminal.env_type", "terminal.backend"},
	{"providers.<name>.api", "providers.<name>.base_url"},
	{"providers.<name>.url", "providers.<name>.base_url"},
	{"providers.<name>.api_key_env", "providers.<name>.key_env"},
	{"providers.<name>.transport", "providers.<name>.api_mode"},
}

// defaultVariables are Hermes Agent's variables that replace a default.
var defaultVariables = map[string]string{
	"providers.<name>.request_timeout_seconds": "HERMES_API_TIMEOUT",
	"providers.<name>.stale_timeout_seconds":   "HERMES_API_CALL_STALE_TIMEOUT",
}
