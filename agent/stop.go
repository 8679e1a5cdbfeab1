package agent

// A StopReason says why a turn ended.
type StopReason string

// The reasons why a turn ends.
const (
	// Completed means that the model answered, and that any check passed.
	Completed StopReason = "completed"
	// MaxTurns means that the model was called as often as agent.max_turns allows.
	MaxTurns StopReason = "max_turns"
	// GuardrailStop means that the model went round in circles, or reached the cap of a tool.
	GuardrailStop StopReason = "guardrail"
	// Budget means that the budget of tokens, dollars or time was used up.
	Budget StopReason = "budget"
	// Timeout means that nothing happened for too long, or that a subagent's time was up.
	Timeout StopReason = "timeout"
	// VerifyFailed means that the work did not pass its last check.
	VerifyFailed StopReason = "verify_failed"
	// StepFailed means that a pipeline's command failed, or that two of its steps conflict.
	StepFailed StopReason = "step_failed"
	// ProviderError means that neither the model nor any fallback gave a reply.
	ProviderError StopReason = "provider_error"
	// AgentError means that a hosted agent was missing, crashed, or broke the protocol.
	AgentError StopReason = "agent_error"
	// SandboxError means that the sandbox failed, or that the work could not be stored.
	SandboxError StopReason = "sandbox_error"
	// Interrupted means that the user, or a signal, stopped the turn.
	Interrupted StopReason = "interrupted"
)

// An Outcome is how a turn ended.
type Outcome struct {
	Reason StopReason
	// Rule names the guardrail, the setting or the check that ended the turn.
	Rule   string
	Answer string
	// Err is the cause of a failure.
	Err error
}
