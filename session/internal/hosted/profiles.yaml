# The agents that Berth knows. The keys are those of agents.NAME in the settings, and docs/agents.md explains them.
# personal has the user's instructions and skills, below the home. home_variable moves one folder of the user's home elsewhere.

claude:
  api_mode: anthropic_messages
  command: ["{{install}}/bin/node", "{{install}}/bin/acp.js"]
  terminal_command: ["{{install}}/bin/claude"]
  env:
    CLAUDE_CODE_EXECUTABLE: "{{install}}/bin/claude"
    ANTHROPIC_BASE_URL: "{{gateway}}"
    # Unlike ANTHROPIC_API_KEY, this needs no consent at the terminal.
    ANTHROPIC_AUTH_TOKEN: "{{token}}"
    # The provider may have no other model than the user's.
    ANTHROPIC_MODEL: "{{model}}"
    ANTHROPIC_DEFAULT_OPUS_MODEL: "{{model}}"
    ANTHROPIC_DEFAULT_SONNET_MODEL: "{{model}}"
    ANTHROPIC_DEFAULT_HAIKU_MODEL: "{{model}}"
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"
    # It would end its turn to wait for a task or a timer, and Berth would take that for its answer.
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1"
    CLAUDE_CODE_DISABLE_CRON: "1"
    DISABLE_AUTOUPDATER: "1"
    IS_SANDBOX: "1"
    NO_BROWSER: "1"
  files:
    # A worktree of its own would reach the branch as a copy of the repository, below .claude/worktrees.
    # Its interface would offer the auto mode at the start, and lose the keys that are typed meanwhile.
    .claude/settings.json: |
      {
        "permissions": {
          "defaultMode": "bypassPermissions",
          "disableAutoMode": "disable",
          "deny": ["WebSearch", "ScheduleWakeup", "EnterWorktree", "Agent(isolation:worktree)"]
        },
        "skipDangerousModePermissionPrompt": true,
        "skipWebFetchPreflight": true,
        "cleanupPeriodDays": 36500
      }
    .claude.json: |
      {"hasCompletedOnboarding": true, "projects": { {{workspace|json}}: {"hasTrustDialogAccepted": true} }}
  state: [.claude/projects]
  home_variable: {name: CLAUDE_CONFIG_DIR, replaces: .claude}
  personal: [.claude/CLAUDE.md, .claude/rules, .claude/skills, .claude/agents, .claude/commands]

codex:
  api_mode: codex_responses
  command: ["{{install}}/bin/node", "{{install}}/bin/acp.js"]
  terminal_command: ["{{install}}/bin/codex"]
  env:
    CODEX_PATH: "{{install}}/bin/codex"
    BERTH_GATEWAY_TOKEN: "{{token}}"
    INITIAL_AGENT_MODE: agent-full-access
    NO_BROWSER: "1"
  files:
    .codex/config.toml: |
      model = {{model|json}}
      model_provider = "berth"
      approval_policy = "never"
      sandbox_mode = "danger-full-access"
      web_search = "disabled"
      check_for_update_on_startup = false
      analytics.enabled = false
      feedback.enabled = false
      features.plugins = false
      # A login shell would set PATH anew, without the sandbox's toolchains.
      allow_login_shell = false
      projects.{{workspace|json}}.trust_level = "trusted"

      [model_providers.berth]
      name = "Berth"
      base_url = "{{gateway}}/v1"
      env_key = "BERTH_GATEWAY_TOKEN"
  state: [.codex/sessions]
  home_variable: {name: CODEX_HOME, replaces: .codex}
  personal: [.codex/AGENTS.md, .codex/AGENTS.override.md, .codex/skills, .agents/skills]

opencode:
  api_mode: chat_completions
  command: ["{{install}}/bin/opencode", acp, --pure]
  terminal_command: ["{{install}}/bin/opencode", --pure]
  # It would download the rg that is installed beside it.
  path: "{{install}}/bin"
  env:
    OPENCODE_DISABLE_MODELS_FETCH: "1"
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
    OPENCODE_DISABLE_SHARE: "1"
    # Unlike a file, this beats the repository's own opencode.json.
    OPENCODE_CONFIG_CONTENT: |
      {
        "model": "berth/main",
        "small_model": "berth/main",
        "enabled_providers": ["berth"],
        "provider": {
          "berth": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": "{{gateway}}/v1", "apiKey": "{{token}}"},
            "models": {
              "main": {
                "id": {{model|json}},
                "name": {{model|json}},
                "limit": {"context": {{window}}, "output": 0},
                "modalities": {"input": ["text", "image"], "output": ["text"]}
              }
            }
          }
        },
        "agent": {"title": {"disable": true}},
        "permission": {"external_directory": "allow"},
        "snapshot": false
      }
  state: [.local/share/opencode]
  home_variable: {name: XDG_CONFIG_HOME, replaces: .config}
  personal: [.config/opencode/AGENTS.md, .config/opencode/skills, .config/opencode/agents, .config/opencode/commands, .claude/CLAUDE.md, .claude/skills, .agents/skills]
