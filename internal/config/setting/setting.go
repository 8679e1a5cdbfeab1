// Package setting is the vocabulary in which settings are declared and held.
//
// A [Setting] declares a key, and its [Kind] parses the values. An [Entry] is the value that
// one source gives for one key. Package config reads the sources, and a backend declares its own keys.
package setting

import (
	"strings"
)

// IsPlaceholder reports whether a part of a key, such as <name>, stands for a name of the user's choice.
func IsPlaceholder(name string) bool { return strings.HasPrefix(name, "<") }

// Fill turns a key of the table into a path, with the user's own names taken
// from the same places in like.
func Fill(key string, like []string) []string {
	path := strings.Split(key, ".")
	for i, name := range path {
		if IsPlaceholder(name) && i < len(like) {
			path[i] = like[i]
		}
	}
	return path
}

const (
	// VariablePrefix begins the variable that sets a key: BERTH_AGENT_MAX_TURNS sets agent.max_turns.
	VariablePrefix = "BERTH_"
	// SecretPrefix begins the variables in which `berth config set` keeps secrets.
	SecretPrefix = VariablePrefix + "SECRET_"
)

// A Setting declares one key.
type Setting struct {
	// Key is the dotted name. A <placeholder> in it stands for a name of the user's choice.
	Key  string
	Kind *Kind
	// Default is written as the user would write it. If it is empty, the key is unset by default.
	Default string
	Traits  Trait
	// Help is the key's row in docs/settings.md.
	Help string
}

// A Trait says how a setting is treated. Traits are combined with |.
type Trait uint8

// The traits.
const (
	// Own marks a key that Hermes Agent does not have.
	Own Trait = 1 << iota
	// Guard marks a key whose loss weakens the sandbox. Misspelling it is an
	// error rather than a warning.
	Guard
	// OnDemand marks a key that not every session needs. An unset variable in
	// it, or a service that Berth lacks, is an error only for those that do.
	OnDemand
	// Secret marks a value that is never shown unasked.
	Secret
	// Kept marks a key that says where commands run, or within what limits. A resumed session keeps its value.
	// Such a key is never secret, and no value of it may open a sandbox further than the user has asked.
	Kept
	// PassesVariables marks a key that hands variables to commands. A list
	// names variables of the host, and a key that ends in a placeholder sets a variable.
	PassesVariables
	// AllowsNetwork marks a backend's boolean whose value false stands for terminal.network: none.
	AllowsNetwork
)

// Is reports whether the setting has a trait.
func (s *Setting) Is(t Trait) bool { return s.Traits&t != 0 }

// VariableFor spells a key as a variable's name.
func VariableFor(key string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(key))
}
