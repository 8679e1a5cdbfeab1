package table

import (
	"slices"
	"strings"
)

// Call is what an entry says of one list of arguments.
type Call struct {
	// Options and Operands are the arguments that have a role.
	Options, Operands []Use
	Traits            Traits
	Effects           []Effect
	// Subs are the places of the subcommand's words, Verb that of a word that stands where one could, or -1.
	Subs []int
	Verb int
}

// Use is one argument, or the part of it that is an option's value.
type Use struct {
	Role  Role
	Arg   int
	Value string
}

type matcher struct {
	Call
	entry    *Entry
	args     []string
	next     int
	operands []slot // as an option changed them
	unlisted bool   // the last word was an option that is not listed, so the next may be its value
	settled  bool   // no subcommand can follow
	literal  bool   // no option can follow
}

// Match gives each argument its role.
func (e *Entry) Match(args []string) Call {
	m := matcher{Call: Call{Verb: -1}, entry: e, args: args}
	for m.next < len(args) {
		arg := args[m.next]
		m.next++
		if m.asksForHelp(arg) {
			return Call{Subs: m.Subs, Verb: -1}
		}
		if m.literal || !m.option(arg) {
			m.operand(arg)
		}
	}
	return m.finish()
}

// asksForHelp is strict: among other words, --help may be a value and --version may take one.
func (m *matcher) asksForHelp(arg string) bool {
	return (arg == "--help" || arg == "--version") && len(m.args) == len(m.Subs)+1 && !m.literal
}

func (m *matcher) slots() []slot {
	switch {
	case m.operands != nil:
		return m.operands
	case m.entry.slots != nil:
		return m.entry.slots
	}
	return []slot{{role: Read, many: true}}
}

func (m *matcher) operand(arg string) {
	mayBeValue := m.unlisted
	m.unlisted = false
	if !m.settled && m.entry.subs != nil {
		if sub := m.entry.sub(arg); sub != nil && m.trusts(sub, mayBeValue) {
			m.descend(sub)
			return
		}
		if m.Verb < 0 {
			m.Verb = m.next - 1
		}
		m.settled = !mayBeValue && !m.entry.traits.Has(seek)
	}
	use := Use{Arg: m.next - 1, Value: arg}
	if slots, n := m.slots(), len(m.Operands); n < len(slots) && slots[n].role.takesRest() {
		if slots[n].role == Script && mayBeValue && isLong(m.args[m.next-2]) && !strings.ContainsAny(arg, "./") {
			return // as in node --input-type module -e CODE
		}
		use.Role, m.next = slots[n].role, len(m.args)
	}
	m.Operands = append(m.Operands, use)
}

// trusts keeps a value or a name, as in "apt -y install info", from passing for a subcommand that only looks.
func (m *matcher) trusts(sub *Entry, mayBeValue bool) bool {
	if len(m.entry.effects) == 0 || len(sub.effects) > 0 || len(m.Operands) == 0 {
		return true
	}
	return m.entry.traits.Has(seek) && !mayBeValue
}

// descend goes on with a subcommand. The operands before it keep the first role of their program.
func (m *matcher) descend(sub *Entry) {
	for _, use := range m.Operands {
		use.Role = m.slots()[0].role
		m.Options = append(m.Options, use)
	}
	m.Operands, m.Verb = nil, -1
	if !sub.traits.Has(again) || !strings.HasPrefix(m.args[m.next-1], "+") { // cargo +nightly is an option in all but form
		m.Subs = append(m.Subs, m.next-1)
	}
	if !sub.traits.Has(again) {
		m.entry = sub
	}
}

func (m *matcher) finish() Call {
	if m.Traits.Has(harmless) {
		return Call{Subs: m.Subs, Verb: -1}
	}
	traits := m.entry.traits
	if m.Traits.Has(report) || traits.Has(bare) && len(m.Operands) == 0 {
		traits &^= Here | Sends | Changes | Database | Stdin | Saves | Edits | Installs
	} else {
		m.Effects = append(m.Effects, m.entry.effects...)
	}
	m.Traits |= traits
	slots := m.slots()
	star := slices.IndexFunc(slots, func(s slot) bool { return s.many })
	for i := range m.Operands {
		if m.Operands[i].Role == "" {
			m.Operands[i].Role = roleAt(slots, star, i, len(m.Operands))
		}
	}
	return m.Call
}

// roleAt fills the slots before the starred one from the left, and those after it from the right.
func roleAt(slots []slot, star, i, operands int) Role {
	fromRight := len(slots) - (operands - i)
	switch {
	case star < 0 && i >= len(slots):
		return Text
	case star < 0 || i < star:
		return slots[i].role
	}
	return slots[max(star, fromRight)].role
}

// Only returns what the entry of a variable or a setting says of its value.
func (e *Entry) Only(value string) Call {
	call := Call{Traits: e.traits, Effects: e.effects, Verb: -1}
	if len(e.slots) > 0 {
		call.Operands = []Use{{Role: e.slots[0].role, Value: value}}
	}
	return call
}

// unpredictable says whether the entry leaves open what its operands are.
func (m *matcher) unpredictable() bool {
	return slices.ContainsFunc(m.slots(), func(s slot) bool { return s.role == Maybe })
}

func isLong(arg string) bool { return strings.HasPrefix(arg, "--") }
