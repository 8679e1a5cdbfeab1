package config

import (
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config/provider"
)

// Settings mirrors config.yaml: a field's name is its key without the
// underscores, unless a tag gives the key. The table says what each one means.
// A limit of 0 means none.
type Settings struct {
	provider.Sections

	Agent              Agent
	Agents             map[string]HostedAgent
	ToolLoopGuardrails Guardrails
	Compression        Compression

	Terminal               Terminal
	Worktree, WorktreeSync bool
	Push                   struct{ Timeout time.Duration }

	Approvals        Approvals
	CommandAllowlist []string
	Delegation       Delegation
	Verify           struct {
		MaxAttempts int
		Hooks       bool
	}
	Notify struct{ Command string }

	Memory           Memory
	Skills           Skills
	MCPServers       map[string]MCPServer
	Web              struct{ Backend, SearchBackend string }
	Security         struct{ WebsiteBlocklist Blocklist }
	PlatformToolsets map[string][]string
	SessionReset     SessionReset
	Display          struct{ Compact bool }
}

// Agent holds the loop's limits.
type Agent struct {
	// Default has several names only for attempts.
	Default []string

	MaxTurns, APIMaxRetries, MaxTokensTotal int
	MaxCostUSD                              float64
	MaxTime                                 time.Duration `key:"max_seconds"`
	Outage                                  time.Duration `key:"outage_seconds"`
	GatewayTimeout                          time.Duration
	ReasoningEffort                         string
	DisabledToolsets                        []string
	SystemPrompt, CodingInstructions        []string
}

// A HostedAgent is an agent of the user's own, or changes to an agent that Berth knows.
type HostedAgent struct {
	Provider, Model, APIMode        string
	Command, TerminalCommand, State []string
	Env, Files                      map[string]string
}

// Guardrails notice a model that goes round in circles.
type Guardrails struct {
	WarningsEnabled, HardStopEnabled, NonInteractiveHardStopEnabled bool

	WarnAfter, HardStopAfter Repeats
	LoopCaps                 struct{ MaxWebSearches, MaxSubagents int }
	ToolLimits               map[string]int
}

// Repeats holds a count for each kind of repetition.
type Repeats struct {
	ExactFailure, SameToolFailure, IdempotentNoProgress int
}

// Compression says when and how a long conversation is summarised.
type Compression struct {
	Enabled                                      bool
	Threshold, TargetRatio                       float64
	ThresholdTokens, ProtectFirstN, ProtectLastN int

	Timeout      time.Duration `key:"context_timeout_seconds"`
	TotalCeiling time.Duration `key:"context_total_ceiling_seconds"`
}

// Terminal describes the sandbox, whatever its backend. Each backend reads its own keys with [Config.DecodeTerminal].
type Terminal struct {
	Backend           backends.Name
	HomeMode, Confine string
	// Cwd keeps a leading ~, which may stand for a home on another machine.
	Cwd string
	// Network is "" when the user made no choice.
	Network      string
	NetworkAllow []string
	UploadAllow  []string
	Credentials  []Credential
	HostPorts    []int

	Timeout, SetupTimeout time.Duration
	Lifetime              time.Duration `key:"lifetime_seconds"`
	Reconnect             time.Duration `key:"reconnect_seconds"`
	GitDepth              int

	ContainerCPU                  float64
	ContainerMemory, MaxProcesses int
}

// Approvals says which commands wait for a person.
type Approvals struct {
	Mode, Unattended   string
	Deny, Ask          []string
	ExemptHostedAgents bool
	Timeout            time.Duration
}

// Delegation bounds subagents.
type Delegation struct {
	provider.Route
	Backend backends.Name
	Agent   string
	// SubagentAutoApprove is "false", "true" or "queue".
	SubagentAutoApprove string

	MaxIterations, MaxConcurrentChildren, MaxSpawnDepth, MaxSummaryChars int

	ChildTimeout time.Duration `key:"child_timeout_seconds"`
}

// Memory is what the agent keeps between sessions.
type Memory struct {
	MemoryEnabled, UserProfileEnabled, WriteApproval             bool
	MemoryCharLimit, UserCharLimit, NudgeInterval, FlushMinTurns int
}

// Skills says where procedures are found.
type Skills struct {
	ExternalDirs, Disabled []string
	WriteApproval          bool
	CreationNudgeInterval  int
}

// MCPServer is a program or address that offers tools.
type MCPServer struct {
	Command, URL string
	Cwd          string
	Args         []string
	Env, Headers map[string]string
	Timeout      time.Duration
	Enabled      bool
	Tools        struct{ Include, Exclude []string }

	ConnectTimeout time.Duration
}

// SessionReset says when a continued chat starts afresh.
type SessionReset struct {
	Mode                string
	IdleMinutes, AtHour int
}

// Blocklist names sites that the web tools keep away from.
type Blocklist struct {
	Enabled              bool
	Domains, SharedFiles []string
}
