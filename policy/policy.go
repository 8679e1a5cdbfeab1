// Package policy decides whether a tool call, or a command that comes from a
// repository, may run: at once, after asking, or never. It does no I/O of its own.
package policy

// Request is something that wants to run.
type Request struct {
	// Tool is the tool's name. A repository's command is a request for "terminal".
	Tool string
	// Command is the shell line, or the input for a running one.
	Command string
	// Path is the file or folder that the tool acts on or in.
	Path string
	// Saves is what a tool would write to memory or to a skill.
	Saves string
	// External is set for a tool of an MCP server, which acts outside every sandbox.
	External *External
}

// External describes a call of an MCP server's tool.
type External struct {
	// Alias is the tool's name with the server's own spelling, which rules may use too.
	Alias string
	// Arguments are JSON, as the server would get them.
	Arguments string
	// ReadOnly is the server's own word that the tool changes nothing.
	ReadOnly bool
}

// Verdict is the gate's answer.
type Verdict string

// The verdicts. Whatever is not allowed does not run.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// Decision is a verdict, with a reason that a person and a model can both use.
type Decision struct {
	Verdict Verdict `json:"decision"`
	Reason  string  `json:"reason"`
	// By names the setting that has decided, or else is "policy". It is empty for a plain allow.
	By string `json:"by,omitempty"`
}

// Rules are the user's settings.
type Rules struct {
	// Mode is auto, manual or off.
	Mode string
	// Deny beats Ask, and Ask beats Allow. All three hold globs.
	Deny, Ask, Allow []string
	// Confirm has the tools whose every call asks, each with the setting that says so.
	Confirm map[string]string
}

// Place is where a request would run. Its paths are absolute, as commands see them.
type Place struct {
	// Confined says that commands reach nothing of the host's but the workspace.
	Confined bool
	// OpenNetwork says that they can reach any other machine, and SharedLoopback the services of their host.
	OpenNetwork, SharedLoopback bool

	// Dir is the shell's directory, and Temp the session's own $TMPDIR, if it has one.
	Workspace, Home, Dir, Temp string
	// Skills holds the sandbox's copies of skills, and counts as Temp does.
	Skills string
	// Private are more files and folders that hold credentials.
	Private []string
	// OtherHomes count as Home does. Guarded are folders in the workspace that only git may change.
	OtherHomes, Guarded []string
	// Resolve, if set, follows the symbolic links in the part of a path that exists.
	Resolve func(path string) string
}
