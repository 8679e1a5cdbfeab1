package effect

import "strings"

// sed judges the commands of a sed script that read, write or run something.
func (c *call) sed(script word) {
	if script.text == anything {
		c.find(Opaque, "runs a sed script that is computed")
	}
	for rest := script.text; rest != "" && c.spend(0); {
		command := rest[0]
		rest = rest[1:]
		var line string
		switch command {
		case '/':
			rest = cutPattern(rest, '/')
		case '\\':
			if rest != "" {
				rest = cutPattern(rest[1:], rest[0])
			}
		case 's', 'y':
			rest = c.sedSubstitution(rest)
		case 'a', 'i', 'c', '#':
			_, rest = cutQuoted(rest, '\n')
		case ':', 'b', 't', 'T':
			rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r != ';' && r != '\n' })
		case 'r', 'R', 'w', 'W':
			line, rest, _ = strings.Cut(rest, "\n")
			c.touch(pick(command == 'r' || command == 'R', reading, writing), word{text: strings.TrimSpace(line)})
		case 'e':
			line, rest, _ = strings.Cut(rest, "\n")
			c.childShell(word{text: pick(strings.TrimSpace(line) == "", anything, line)}, nil, piped)
		}
	}
}

// sedSubstitution skips /from/to/ and its flags, but for w, which reads like the command.
func (c *call) sedSubstitution(text string) string {
	if text == "" {
		return ""
	}
	_, after := cutQuoted(cutPattern(text[1:], text[0]), text[0])
	rest := strings.TrimLeft(after, "gpiImMe0123456789")
	if strings.Contains(after[:len(after)-len(rest)], "e") {
		c.find(Opaque, "has sed run the lines that it edits")
	}
	return rest
}
