package userfile

import (
	"slices"
	"sort"
	"strings"

	"gopkg.in/yaml.v3"
)

// ExplainYAML rewords the parser's error for a text. That error may lack the line, name the start of the enclosing
// block in its place, or quote a secret.
func ExplainYAML(text string, err error) (line int, problem, cure string) {
	problem = withoutLine(err)
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	line = faultyLine(lines, problem)
	hardSpace := slices.IndexFunc(lines, func(s string) bool {
		return !strings.HasPrefix(strings.TrimSpace(s), "#") && strings.Contains(s, ":\u00a0")
	})
	switch {
	case strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t"):
		return line, "the line is indented with a tab", "indent with spaces"
	case strings.HasPrefix(lines[line-1], "```"):
		return line, "this is a Markdown fence", "remove the ``` lines"
	case hardSpace >= 0 && hardSpace < line:
		return hardSpace + 1, "a no-break space follows the colon", "type a plain space in its place"
	case strings.Contains(problem, "anchor"):
		return line, "an alias or anchor is wrong", "put quotes round a value that starts with * or &"
	}
	return line, problem, `check the indentation, and put quotes round a value that begins with {{ or has ": " in it`
}

func withoutLine(err error) string {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(problem, "line ") {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	return problem
}

// faultyLine finds by bisection how many lines it takes to show the problem.
func faultyLine(lines []string, problem string) int {
	return 1 + sort.Search(len(lines)-1, func(last int) bool {
		decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines[:last+1], "\n") + "\n"))
		var err error
		for err == nil {
			err = decoder.Decode(new(yaml.Node))
		}
		return withoutLine(err) == problem
	})
}

// HasHardSpace reports whether a command has a no-break space before any quote, as one that is copied from a web page
// may. A shell takes that space for a part of a word.
func HasHardSpace(command string) bool {
	if quote := strings.IndexAny(command, `"'#<`); quote >= 0 {
		command = command[:quote]
	}
	return strings.ContainsRune(command, '\u00a0')
}
