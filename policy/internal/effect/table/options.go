package table

import "strings"

// option takes arg, and any values after it, if it is an option.
func (m *matcher) option(arg string) bool {
	name, value, attached := strings.Cut(arg, "=")
	switch {
	case arg == "--":
		m.literal, m.unlisted = true, false
	case attached && m.lookUp(name+"=") != nil: // as dd's of=FILE
		m.take(m.lookUp(name+"="), value, true)
	case m.lookUp(name) != nil:
		m.take(m.lookUp(name), value, attached)
	case isLong(arg):
		m.longOption(name, value, attached)
	case len(arg) > 1 && (arg[0] == '-' || arg[0] == '+' && m.entry.traits.Has(Posix)):
		m.shortOptions(arg)
	case m.next == 1 && m.entry.traits.Has(old):
		for _, letter := range arg {
			if option := m.lookUp("-" + string(letter)); option != nil {
				m.take(option, "", false)
			}
		}
	default:
		return false
	}
	return true
}

func (m *matcher) lookUp(name string) *Entry {
	for e := m.entry; e != nil && (e == m.entry || !e.traits.Has(own)); e = e.parent {
		if option := e.options[name]; option != nil {
			return option
		}
	}
	return nil
}

func (m *matcher) longOption(name, value string, attached bool) {
	if m.entry.traits.Has(long) && m.lookUp(name[1:]) != nil {
		m.take(m.lookUp(name[1:]), value, attached)
		return
	}
	if option := m.completed(name); option != nil {
		m.take(option, value, attached)
		return
	}
	m.unlistedOption(value, attached)
}

// completed returns the one option that name is the start of.
func (m *matcher) completed(name string) (found *Entry) {
	if !m.entry.traits.Has(gnu) {
		return nil
	}
	for full, option := range m.entry.options {
		if strings.HasPrefix(full, name) {
			if found != nil && found != option {
				return nil
			}
			found = option
		}
	}
	return found
}

func (m *matcher) shortOptions(arg string) {
	if m.entry.traits.Has(long) {
		if option := m.lookUp(arg[:2]); option != nil && len(option.slots) > 0 && option.slots[0].role != Command {
			m.take(option, arg[2:], true)
			return
		}
		_, value, attached := strings.Cut(arg, "=")
		m.unlistedOption(value, attached)
		return
	}
	for i := 1; i < len(arg); i++ {
		option := m.lookUp("-" + arg[i:i+1])
		switch {
		case option == nil && strings.IndexByte("/.=", arg[i]) >= 0: // no option, so an unlisted one's value
			m.unlistedOption(strings.TrimPrefix(arg[i:], "="), true)
			return
		case option == nil:
			m.unlisted = true
		case len(option.slots) > 0 && m.entry.traits.Has(Posix): // as in bash -oc pipefail LINE
			m.take(option, "", false)
		case len(option.slots) > 0:
			m.take(option, arg[i+1:], i+1 < len(arg))
			return
		case option.traits.Has(harmless|report) && (arg[0] == '+' || m.unlisted && i > 1):
			// A plus turns it off, and after an unlisted letter it may be part of a value.
		default:
			m.take(option, "", false)
		}
	}
}

func (m *matcher) unlistedOption(value string, attached bool) {
	m.unlisted = !attached
	switch {
	case !attached:
	case m.unpredictable() && strings.ContainsAny(value, "/."):
		m.Options = append(m.Options, Use{Maybe, m.next - 1, value})
	case m.slots()[0].role != Text:
		m.Options = append(m.Options, Use{Name, m.next - 1, value})
	}
}

// take applies an option. Its first value may have come attached to it.
func (m *matcher) take(option *Entry, value string, attached bool) {
	m.unlisted = false
	if attached && len(option.slots) == 0 && option.traits.Has(harmless|report) && isFalse(value) {
		return // as --dry-run=false
	}
	m.Traits |= option.traits
	m.Effects = append(m.Effects, option.effects...)
	if option.operands != nil {
		m.operands = option.operands
	}
	for _, slot := range option.slots {
		if !attached {
			if slot.attached && m.next < len(m.args) && m.args[m.next] == "" { // as BSD's sed -i ''
				m.next++
			}
			if slot.attached || m.next == len(m.args) {
				return
			}
			value = m.args[m.next]
			m.next++
		}
		attached = false
		m.Options = append(m.Options, Use{slot.role, m.next - 1, value})
		if slot.role.takesRest() {
			m.next = len(m.args)
		}
	}
}

func isFalse(value string) bool { return value != "true" && value != "client" && value != "server" }
