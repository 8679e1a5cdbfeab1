package effect

import "strings"

func (c *call) printf() word {
	args := operands(c.args, "--")
	if len(args) > 1 && args[0].text == "-v" {
		c.set(args[1].text, false, unknown)
		c.judgeVariable(assignment{args[1].text, unknown}, false)
		return word{}
	}
	if len(args) == 0 {
		return word{}
	}
	var b strings.Builder
	format, values := unescape(args[0].text), args[1:]
	for c.spend(len(format)) {
		left := len(values)
		if values = formatOnce(&b, format, values); len(values) == 0 || len(values) == left {
			break
		}
	}
	return join(args, "").with(strings.ReplaceAll(b.String(), "\x00", "\n"))
}

// formatOnce writes a format with the values that it takes, and returns the others.
func formatOnce(b *strings.Builder, format string, values []word) []word {
	for {
		before, after, _ := strings.Cut(format, "%")
		b.WriteString(before)
		verb := strings.TrimLeft(after, "-+ #0123456789.")
		if verb == "" {
			return values
		}
		format = verb[1:]
		switch {
		case verb[0] == '%':
			b.WriteByte('%')
			continue
		case len(values) == 0:
			continue
		case after[0] == 's':
			b.WriteString(values[0].text)
		case strings.IndexByte("diouxXf", verb[0]) >= 0:
			b.WriteString(aName)
		default:
			b.WriteString(anything)
		}
		values = values[1:]
	}
}
