package agent

import "github.com/berth/berth/agent/model"

// Reset begins a fresh conversation on the same files.
type Reset struct {
	// By is user, or the rule of session_reset: idle or daily.
	By string `json:"by"`
}

// LastChance is a request that has let the model save to its memory.
type LastChance struct {
	Usage model.Usage `json:"usage"`
}

// Edits is the beginning of a patch with what a step has changed. Only a chat has it.
type Edits string

// Type implements [Event].
func (Reset) Type() string { return "reset" }

// Type implements [Event].
func (LastChance) Type() string { return "last_chance" }

// Type implements [Event].
func (Edits) Type() string { return "" }
