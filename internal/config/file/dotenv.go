package file

import (
	"slices"
	"strings"
)

// An Assignment is one NAME=value of a .env file, which may span lines.
type Assignment struct {
	Name, Value string
	// Literal says that ${...} in the value is no reference.
	Literal bool
	// lines[start:end] hold it, between prefix ("export ") and suffix (a comment).
	Start, end     int
	prefix, suffix string
	// Malformed says that the line could not be read. name is then its first word.
	Malformed bool
}

// ParseDotenv returns the assignments in the lines of a .env file.
func ParseDotenv(lines []string) []Assignment {
	var all []Assignment
	for i := 0; i < len(lines); i++ {
		// Joining two files can leave a byte-order mark in the middle.
		line := strings.TrimSpace(strings.TrimPrefix(lines[i], "\ufeff"))
		if line == "" || line[0] == '#' {
			continue
		}
		a := Assignment{Start: i, end: i + 1}
		if rest, ok := strings.CutPrefix(line, "export"); ok && strings.IndexAny(rest, " \t") == 0 {
			a.prefix, line = "export ", strings.TrimSpace(rest)
		}
		name, value, ok := strings.Cut(line, "=")
		a.Name = strings.TrimSpace(name)
		a.Malformed = !ok || !IsVariableName(a.Name) || !a.readValue(value, lines[i+1:])
		if a.Malformed {
			a.end = i + 1
			a.suffix = ""
		}
		all = append(all, a)
		i = a.end - 1
	}
	return all
}

// readValue reads what follows the =, going on into more if a quote is open.
func (a *Assignment) readValue(text string, more []string) bool {
	quoted := strings.TrimSpace(text)
	if quoted == "" || quoted[0] != '"' && quoted[0] != '\'' {
		for i := 1; i < len(text); i++ {
			if text[i] == '#' && (text[i-1] == ' ' || text[i-1] == '\t') {
				text, a.suffix = text[:i], " "+text[i:]
				break
			}
		}
		a.Value = strings.TrimSpace(text)
		return true
	}
	quote, line := quoted[0], quoted[1:]
	a.Literal = quote == '\''
	var value strings.Builder
	for {
		rest, closed := a.unquote(&value, line, quote)
		if closed {
			a.Value, a.suffix = value.String(), rest
			rest = strings.TrimSpace(rest)
			return rest == "" || rest[0] == '#'
		}
		if len(more) == 0 {
			return false
		}
		value.WriteByte('\n')
		line, more = more[0], more[1:]
		a.end++
	}
}

// unquote copies a line up to the closing quote, and returns what follows it.
func (a *Assignment) unquote(value *strings.Builder, line string, quote byte) (rest string, closed bool) {
	const escapes, meanings = `"\$nrt`, "\"\\$\n\r\t"
	for i := 0; i < len(line); i++ {
		c := line[i]
		if c == quote {
			return line[i+1:], true
		}
		if c == '\\' && quote == '"' && i+1 < len(line) {
			if j := strings.IndexByte(escapes, line[i+1]); j >= 0 {
				c = meanings[j]
				a.Literal = a.Literal || c == '$'
				i++
			}
		}
		value.WriteByte(c)
	}
	return "", false
}

// AssignVariable returns the file's text with one assignment to name, or with
// none if value is "".
func AssignVariable(f Text, name, value string) string {
	lines := f.Lines()
	pending := value != ""
	for _, a := range slices.Backward(ParseDotenv(lines)) {
		switch {
		case a.Name != name:
		case pending:
			lines = slices.Replace(lines, a.Start, a.end, a.prefix+name+"="+quoteValue(value)+a.suffix)
			pending = false
		default:
			lines = slices.Delete(lines, a.Start, a.end)
		}
	}
	if pending {
		lines = append(lines, name+"="+quoteValue(value))
	}
	return joinLines(lines)
}

// quoteValue writes a value so that it is read back exactly.
func quoteValue(value string) string {
	switch {
	case !strings.ContainsAny(value, " \t\r\n\"'`\\$#&;|<>()"):
		return value
	case !strings.ContainsAny(value, "'\r\n"):
		return "'" + value + "'"
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "\n", `\n`, "\r", `\r`).Replace(value) + `"`
}

// IsVariableKey tells OPENROUTER_API_KEY from a setting's key.
func IsVariableKey(key string) bool { return IsVariableName(key) && key == strings.ToUpper(key) }

// IsVariableName reports whether a shell would take s for the name of a variable.
func IsVariableName(s string) bool {
	for i, r := range s {
		letter := r == '_' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z'
		if !letter && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return s != ""
}
