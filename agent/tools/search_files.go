package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/berth/berth/policy"
)

const (
	defaultMatches = 50
	maxContext     = 20
)

type searchArgs struct {
	Pattern    string `json:"pattern"`
	Target     string `json:"target"`
	Path       string `json:"path"`
	FileGlob   string `json:"file_glob"`
	Limit      int    `json:"limit"`
	IgnoreCase bool   `json:"ignore_case"`
	Context    int    `json:"context"`
	Output     string `json:"output_mode"`
}

func (a searchArgs) check() (policy.Request, error) {
	if a.Pattern == "" {
		return policy.Request{}, errors.New(`the argument "pattern" is empty`)
	}
	return policy.Request{Path: a.Path}, nil
}

func (a searchArgs) summary() string { return a.Pattern + " " + a.Path }

func searchFiles(o Options) tool {
	return define(definition{
		name: "search_files", toolset: "file", effect: policy.ReadsPath, alike: "read_file",
		description: "Search the content of files with a regular expression (RE2), or with target=files their names with a glob such as *.go or src/**. " +
			"Ignored and binary files are left out, unless path names an ignored folder.",
		parameters: []parameter{
			{name: "pattern", kind: "string", required: true},
			{name: "target", kind: "string", choices: []string{"content", "files"}, help: "Default content."},
			{name: "path", kind: "string", help: "File or folder to search. Default: the workspace."},
			{name: "file_glob", kind: "string", help: "Only files that match this glob."},
			{name: "ignore_case", kind: "boolean"},
			{name: "context", kind: "integer", help: fmt.Sprintf("Lines to show around each match, at most %d. A > then marks the matches.", maxContext)},
			{name: "output_mode", kind: "string", choices: []string{"content", "files_only"}, help: "files_only lists the files that have a match."},
			{name: "limit", kind: "integer", help: fmt.Sprintf("Most results. Default %d.", defaultMatches)},
		},
	}, o.search)
}

func (o Options) search(ctx context.Context, a searchArgs) (Result, error) {
	search := Search{
		Pattern: a.Pattern, Names: a.Target == "files", Path: a.Path, Glob: a.FileGlob,
		Limit: cmp.Or(a.Limit, defaultMatches), IgnoreCase: a.IgnoreCase, PathsOnly: a.Output == "files_only",
	}
	givesLines := !search.Names && !search.PathsOnly
	if givesLines {
		search.Context = min(a.Context, maxContext)
		search.Limit *= 1 + 2*search.Context
	}
	lines, more, err := o.Sandbox.Search(ctx, search)
	note := ""
	// Text such as [slug].tsx or items[0] is a valid expression, which does not match itself.
	if err == nil && len(lines) == 0 && !search.Names && mayBeLiteral(a.Pattern) {
		search.Pattern = regexp.QuoteMeta(a.Pattern)
		lines, more, err = o.Sandbox.Search(ctx, search)
		note = "[nothing matches the pattern as a regular expression; these match it as plain text]\n"
	}
	if len(lines) == 0 {
		return Result{Text: "No matches."}, err
	}
	var matches []bool
	if search.Context > 0 {
		matches = findMatches(lines, search) // before a mask hides what has matched
	}
	if givesLines {
		o.maskInContext(ctx, lines)
	}
	text := note + joinResults(lines, matches)
	if givesLines && a.Context > maxContext {
		text += fmt.Sprintf("\n[context is limited to %d lines; read_file shows more]", maxContext)
	}
	if more {
		text += fmt.Sprintf("\n[stopped at %d results; narrow the search or raise the limit]", len(lines))
	}
	return Result{Text: text}, err
}

// mayBeLiteral reports whether a pattern has signs that code is full of, and no escape that shows it to be meant as an expression.
func mayBeLiteral(pattern string) bool {
	return strings.ContainsAny(pattern, "[($*+?") && !strings.Contains(pattern, `\`)
}

// findMatches reports for each line of a search with context whether it is a match.
func findMatches(lines []string, search Search) []bool {
	if search.IgnoreCase {
		search.Pattern = "(?i)" + search.Pattern
	}
	matches := make([]bool, len(lines))
	pattern, err := regexp.Compile(search.Pattern)
	for i, line := range lines {
		_, _, text := splitResult(line)
		matches[i] = err == nil && pattern.MatchString(text)
	}
	return matches
}

// joinResults returns the results as one text. Given which of them are matches, it marks those, and sets groups of
// neighbouring lines apart.
func joinResults(lines []string, matches []bool) string {
	if matches == nil {
		return strings.Join(lines, "\n")
	}
	var out []string
	lastPath, lastNumber := "", 0
	for i, line := range lines {
		path, number, _ := splitResult(line)
		if i > 0 && (path != lastPath || number > lastNumber+1) {
			out = append(out, "--")
		}
		if matches[i] {
			line = "> " + line
		}
		out = append(out, line)
		lastPath, lastNumber = path, number
	}
	return strings.Join(out, "\n")
}
