package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// An assignment is one NAME=value of a .env file, which may span lines.
type assignment struct {
	name, value string
	// literal says that ${...} in the value is no reference.
	literal bool
	// lines[start:end] hold it, between prefix ("export ") and suffix (a comment).
	start, end     int
	prefix, suffix string
	// malformed says that the line could not be read. name is then its first word.
	malformed bool
}

// addDotenv lays a file's variables over the environment. A line that cannot
// be read is never quoted, since it may hold a key.
func (env *environment) addDotenv(f textFile) (warnings []string, err error) {
	budget := maxBytes
	for _, a := range parseDotenv(f.lines()) {
		at := f.at(a.start + 1)
		switch upper := strings.ToUpper(a.name); {
		case (strings.HasPrefix(upper, berthPrefix) || strings.HasPrefix(upper, terminalPrefix)) && a.malformed:
			return nil, hint.Errorf("%s: this line sets one of Berth's settings and cannot be read", at).
				Hint("write it as NAME=value, and close any quotes")
		case a.malformed:
			warnings = append(warnings, at+": skipped a line that is not NAME=value")
		case userfile.HasEscaped(a.value) && (strings.HasPrefix(upper, berthPrefix) || strings.HasPrefix(upper, terminalPrefix)):
			return nil, hint.Errorf("%s: %s: %w", at, a.name, userfile.ErrNotUTF8).Hint("save the file as UTF-8")
		case userfile.HasEscaped(a.value):
			env.vars[a.name] = variable{file: at, err: fmt.Errorf("%s at %s: %w", a.name, at, userfile.ErrNotUTF8)}
			warnings = append(warnings, fmt.Sprintf("%s: %s is not used: %v; save the file as UTF-8", at, a.name, userfile.ErrNotUTF8))
		case a.value != "": // templates list every key with an empty value
			v := variable{value: a.value, file: at}
			if !a.literal {
				v.value, v.err = env.expand(a.value, &budget)
			}
			if errors.Is(v.err, errTooLarge) {
				return nil, hint.Errorf("%s: %s: %w", at, a.name, v.err).Hint("look for variables that repeat each other")
			}
			env.vars[a.name] = v
		}
	}
	return warnings, nil
}

func parseDotenv(lines []string) []assignment {
	var all []assignment
	for i := 0; i < len(lines); i++ {
		// Joining two files can leave a byte-order mark in the middle.
		line := strings.TrimSpace(strings.TrimPrefix(lines[i], "\ufeff"))
		if line == "" || line[0] == '#' {
			continue
		}
		a := assignment{start: i, end: i + 1}
		if rest, ok := strings.CutPrefix(line, "export"); ok && strings.IndexAny(rest, " \t") == 0 {
			a.prefix, line = "export ", strings.TrimSpace(rest)
		}
		name, value, ok := strings.Cut(line, "=")
		a.name = strings.TrimSpace(name)
		a.malformed = !ok || !isVariableName(a.name) || !a.readValue(value, lines[i+1:])
		if a.malformed {
			a.end = i + 1
		}
		all = append(all, a)
		i = a.end - 1
	}
	return all
}

// readValue reads what follows the =, going on into more if a quote is open.
func (a *assignment) readValue(text string, more []string) bool {
	quoted := strings.TrimSpace(text)
	if quoted == "" || quoted[0] != '"' && quoted[0] != '\'' {
		for i := 1; i < len(text); i++ {
			if text[i] == '#' && (text[i-1] == ' ' || text[i-1] == '\t') {
				text, a.suffix = text[:i], " "+text[i:]
				break
			}
		}
		a.value = strings.TrimSpace(text)
		return true
	}
	quote, line := quoted[0], quoted[1:]
	a.literal = quote == '\''
	var value strings.Builder
	for {
		rest, closed := a.unquote(&value, line, quote)
		if closed {
			a.value, a.suffix = value.String(), rest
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
func (a *assignment) unquote(value *strings.Builder, line string, quote byte) (rest string, closed bool) {
	const escapes, meanings = `"\$nrt`, "\"\\$\n\r\t"
	for i := 0; i < len(line); i++ {
		c := line[i]
		if c == quote {
			return line[i+1:], true
		}
		if c == '\\' && quote == '"' && i+1 < len(line) {
			if j := strings.IndexByte(escapes, line[i+1]); j >= 0 {
				c = meanings[j]
				a.literal = a.literal || c == '$'
				i++
			}
		}
		value.WriteByte(c)
	}
	return "", false
}

// assignVariable returns the file's text with one assignment to name, or with
// none if value is "".
func assignVariable(f textFile, name, value string) string {
	lines := f.lines()
	pending := value != ""
	for _, a := range slices.Backward(parseDotenv(lines)) {
		switch {
		case a.name != name:
		case pending:
			lines = slices.Replace(lines, a.start, a.end, a.prefix+name+"="+quoteValue(value)+a.comment())
			pending = false
		default:
			lines = slices.Delete(lines, a.start, a.end)
		}
	}
	if pending {
		lines = append(lines, name+"="+quoteValue(value))
	}
	return joinLines(lines)
}

func (a assignment) comment() string {
	if a.malformed {
		return ""
	}
	return a.suffix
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
