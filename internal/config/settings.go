package config

import "time"

// Settings mirrors config.yaml: a field's name is its key without the
// underscores, unless a tag gives the key. The table says what each one means.
// A limit of 0 means none.
type Settings struct {
	Model             Model
	Providers         map[string]Provider
	FallbackProviders []Fallback
	FallbackModel     []Fallback
	PromptCaching     struct{ CacheTTL string }

	Agent              Agent
	ToolLoopGuardrails Guardrails
	Compression        Compression
	Auxiliary          struct{ Compression Summariser }

	Terminal               Terminal
	Worktree, WorktreeSync bool

	Approvals        Approvals
	CommandAllowlist []string
	Delegation       Delegation
	Verify           struct{ MaxAttempts int }
	Notify           struct{ Command string }

	Memory           Memory
	Skills           Skills
	MCPServers       map[string]MCPServer
	Web              struct{ Backend, SearchBackend string }
	Security         struct{ WebsiteBlocklist Blocklist }
	PlatformToolsets map[string][]string
	SessionReset     SessionReset
	Display          struct{ Compact bool }
}

// Route names a model and the way to it.
type Route struct {
	Provider, Model, BaseURL, APIKey, APIMode string
}

// Fallback is a model that stands in for the main one. A reference to an unset
// variable, or what Berth lacks, stays as written, so that it stops no other.
type Fallback struct {
	Route
	// KeyEnv names the variable that holds its key, unless APIKey is set.
	KeyEnv string
}

// Model is the main model as the user wrote it. Config.Endpoint resolves it.
type Model struct {
	Default, Provider, BaseURL, APIKey, APIMode string
	MaxTokens, ContextLength                    int
	Price                                       struct{ Input, Output, Cached float64 }
}

// Provider is one of the user's own, or changes to a known one.
type Provider struct {
	BaseURL, APIKey, KeyEnv, APIMode string
	ExtraHeaders                     map[string]string
	ExtraBody                        map[string]any
	RequestTimeout                   time.Duration `key:"request_timeout_seconds"`
	StaleTimeout                     time.Duration `key:"stale_timeout_seconds"`
	Models                           map[string]ModelTimeouts
}

// ModelTimeouts beat their provider's.
type ModelTimeouts struct {
	Timeout      time.Duration `key:"timeout_seconds"`
	StaleTimeout time.Duration `key:"stale_timeout_seconds"`
}

// Agent holds the loop's limits.
type Agent struct {
	MaxTurns, APIMaxRetries, MaxTokensTotal int
	MaxCostUSD                              float64
	MaxTime                                 time.Duration `key:"max_seconds"`
	GatewayTimeout                          time.Duration
	ReasoningEffort                         string
	DisabledToolsets                        []string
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

// Summariser is the model that compresses.
type Summariser struct {
	Route
	Timeout       time.Duration
	ContextLength int
}

// Terminal describes the sandbox.
type Terminal struct {
	Backend, HomeMode, Confine string
	// Cwd keeps a leading ~, which may stand for a home on another machine.
	Cwd string
	// Network is "" when the user made no choice.
	Network string

	Timeout, SetupTimeout                   time.Duration
	Lifetime                                time.Duration `key:"lifetime_seconds"`
	ReadPaths, EnvPassthrough, NetworkAllow []string
	HostPorts                               []int
	GitDepth                                int

	DockerImage, SingularityImage, ModalImage, DaytonaImage, KubernetesImage string

	DockerForwardEnv, DockerVolumes                               []string
	DockerEnv                                                     map[string]string
	DockerMountCwdToWorkspace, DockerNetwork, DockerRunAsHostUser bool
	ContainerCPU                                                  float64
	ContainerMemory, MaxProcesses                                 int

	SSHHost, SSHUser, SSHKey, SSHConfig, SSHKnownHosts, SSHWorkspaceRoot string
	SSHPort                                                              int

	KubernetesContext, KubernetesNamespace, KubernetesRuntimeClass string
	KubernetesCPURequest                                           float64
	KubernetesMemoryRequest                                        int
	KubernetesWait                                                 time.Duration `key:"kubernetes_wait_seconds"`

	CloudMaxSeconds int
}

// Approvals says which commands wait for a person.
type Approvals struct {
	Mode, Unattended string
	Deny, Ask        []string
	Timeout          time.Duration
}

// Delegation bounds subagents.
type Delegation struct {
	Route
	Backend string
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
