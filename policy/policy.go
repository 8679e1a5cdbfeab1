// Package policy decides whether a tool call, or a command that comes from a
// repository, may run: at once, after asking, or never. It does no I/O of its own.
package policy

import "github.com/berth/berth/policy/internal/effect"

// An Effect is the kind of thing that a tool does. It tells the policy which fields of a request to judge.
type Effect string

// The effects. The policy denies a request that has none of them.
const (
	// RunsCommand runs the shell line in Command. Path is its directory, if that is not the shell's own.
	RunsCommand Effect = "runs a command"
	// SendsInput sends Command to a running program, which may be a shell.
	SendsInput Effect = "sends input"
	// ReadsPath and WritesPath act on the file or folder in Path.
	ReadsPath  Effect = "reads a path"
	WritesPath Effect = "writes a path"
	// SavesMemory and SavesSkill keep the text in Saves for later sessions.
	SavesMemory Effect = "saves a memory"
	SavesSkill  Effect = "saves a skill"
	// CallsServer calls the tool of an MCP server that External describes.
	CallsServer Effect = "calls a server"
	// Indirect is for a tool that does none of these itself. The connections that it opens, and the calls of
	// the subagents that it starts, are judged on their own.
	Indirect Effect = "indirect"
)

// A Request is a tool call, or a repository's command, that wants to run.
type Request struct {
	// Tool is the tool's name, by which the user's rules refer to it.
	Tool   string
	Effect Effect
	// Alike, if set, names another tool whose rules hold for this request too.
	Alike string
	// Command is a shell line, or the input for a running program.
	Command string
	// Path is the file or folder that the tool acts on or in.
	Path string
	// Saves is what a tool would write to memory or to a skill.
	Saves string
	// External is set for a tool of an MCP server, which acts outside every sandbox.
	External *External
}

// Shell returns the request to run a shell line in dir. An empty dir is the shell's own directory.
func Shell(line, dir string) Request { return Request{Effect: RunsCommand, Command: line, Path: dir} }

// External describes a call of an MCP server's tool.
type External struct {
	// Alias is the tool's name with the server's own spelling, which rules may use too.
	Alias string
	// Arguments are JSON, as the server would get them.
	Arguments string
	// ReadOnly is the server's own claim that the tool changes nothing.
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
	// By names the setting that made the decision, or is "policy". It is empty for a plain allow.
	By string `json:"by,omitempty"`
}

// A Mode says how much the policy asks. The zero value is the default mode, auto, in which a confined
// sandbox is trusted to contain what a command does to files.
type Mode string

// The other values of approvals.mode.
const (
	// Manual asks about risky commands even in a confined sandbox.
	Manual Mode = "manual"
	// Off allows whatever would have been asked. Denials still hold.
	Off Mode = "off"
)

// Rules are the user's settings for approvals.
type Rules struct {
	Mode Mode
	// Deny beats Ask, and Ask beats Allow. All three hold globs.
	Deny, Ask, Allow []string
	// Confirm has the effects that always need approval, each with the name of the setting that demands it.
	Confirm map[Effect]string
}

// Place is where a request would run.
type Place struct {
	// Confined says that commands can reach none of the host's files except the workspace.
	Confined bool
	// OpenNetwork says that commands can reach any other machine. SharedLoopback says that they can reach the
	// services on their host's loopback.
	OpenNetwork, SharedLoopback bool

	Paths
}

// Paths are the folders of a [Place]. They are absolute, as commands see them.
type Paths = effect.Place
