// Package policy decides whether a tool call, or a command that comes from a
// repository, may run. It does no I/O of its own.
package policy

// Request is something that wants to run.
type Request struct {
	// Tool is the tool's name. A repository's command is a request for "terminal".
	Tool string
	// Command is the shell line, or the input for a running one.
	Command string
	// Path is the file or folder that the tool acts on or in.
	Path string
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
}

// Gate is the one place that every request passes.
type Gate interface {
	Decide(Request) Decision
}

// AllowAll is the gate that leaves all protection to the sandbox.
type AllowAll struct{}

// Decide implements [Gate].
func (AllowAll) Decide(Request) Decision {
	return Decision{Allow, "no rule applies"}
}
