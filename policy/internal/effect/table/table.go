// Package table knows what programs do with their arguments. The knowledge is
// in the text files beside it, whose format docs/dev/policy.md gives.
package table

import "strings"

// Kinds are the names of effects, in the order of their numbers.
var Kinds = []string{"Opaque", "Unread", "Outside", "Credentials", "Privileges", "System", "Service", "Remote", "Ruin"}

// Effect is something that a program does whatever its operands are.
type Effect struct {
	Kind   int
	Reason string
}

// Entry describes a program, a subcommand or an option.
type Entry struct {
	slots    []slot // the operands of a program, or the values of an option
	operands []slot // what an option turns its program's operands into
	traits   Traits
	effects  []Effect
	options  map[string]*Entry
	subs     map[string]*Entry
	patterns []string // the keys of subs that hold a star, in the table's order
	parent   *Entry
}

type slot struct {
	role     Role
	many     bool // role*
	attached bool // role?: only as -oVALUE or --option=VALUE
}

// Find returns a program's entry, or nil. A version after the name, as in python3.12 or vercel@latest, is ignored.
func Find(name string) *Entry {
	if s := lookUp(programs().sections, programs().patterns, name); s != nil {
		return s.entry()
	}
	name, _, _ = strings.Cut(name, "@")
	return named(strings.TrimRight(name, "0123456789.-"))
}

func named(name string) *Entry { return programs().sections[name].entry() }

// Unknown is the entry for a program that the table lacks.
func Unknown() *Entry { return named("(unknown)") }

// KnownScript returns the entry of a well-known script that an interpreter runs, or nil.
func KnownScript(name string) *Entry { return named("(script)").sub(name) }

// Variable returns the entry of an environment variable, or nil.
func Variable(name string) *Entry { return named("(variable)").sub(name) }

// GitSetting returns the entry of a key of git's configuration, in lower case, or nil.
func GitSetting(key string) *Entry { return named("(git-setting)").sub(key) }

// Traits returns those that hold whatever the arguments are.
func (e *Entry) Traits() Traits { return e.traits }
