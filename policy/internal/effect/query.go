package effect

import (
	"slices"
	"strings"
	"unicode"
)

var (
	readingStatements = []string{"select", "show", "describe", "desc", "explain", "with", "table", "values", "use"}
	changingWords     = []string{
		"insert", "update", "delete", "merge", "drop", "alter", "create", "truncate", "into", "setval",
		"pg_terminate_backend", "lo_export", "dblink_exec",
	}
)

// onlyReads says whether SQL is plainly nothing but queries.
func onlyReads(sql string) bool {
	if strings.Contains(sql, anything) || strings.Contains(sql, `\!`) {
		return false
	}
	for statement := range strings.SplitSeq(strings.ToLower(sql), ";") {
		words := strings.FieldsFunc(statement, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '\\' })
		if len(words) == 0 {
			continue
		}
		describes := strings.HasPrefix(words[0], `\d`) || words[0] == `\l` || words[0] == `\conninfo`
		if !describes && !slices.Contains(readingStatements, words[0]) ||
			slices.ContainsFunc(words, func(w string) bool { return slices.Contains(changingWords, w) }) {
			return false
		}
	}
	return true
}

// sqlite judges the commands of sqlite3 that reach past its database.
func (c *call) sqlite(script word) {
	for line := range strings.Lines(script.text) {
		command, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch command {
		case ".shell", ".system":
			c.childShell(script.with(rest), nil, piped)
		case ".output", ".once", ".backup", ".save", ".open":
			if line, ok := strings.CutPrefix(strings.Trim(rest, `'"`), "|"); ok {
				c.childShell(script.with(line), nil, piped)
			} else {
				c.touch(writing, script.with(strings.Trim(rest, `'"`)))
			}
		}
	}
	if lower := strings.ToLower(script.text); containsAny(lower, "writefile(", "readfile(", "load_extension(", "attach ", ".load ") {
		c.find(Opaque, "has sqlite3 open other files")
	}
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
