package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/policy"
)

const defaultMatches = 50

type searchArgs struct {
	Pattern  string `json:"pattern"`
	Target   string `json:"target"`
	Path     string `json:"path"`
	FileGlob string `json:"file_glob"`
	Limit    int    `json:"limit"`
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
			{name: "limit", kind: "integer", help: fmt.Sprintf("Most results. Default %d.", defaultMatches)},
		},
	}, func(ctx context.Context, a searchArgs) (Result, error) {
		lines, more, err := o.Sandbox.Search(ctx, a.Pattern, a.Target == "files", a.Path, a.FileGlob, cmp.Or(a.Limit, defaultMatches))
		if a.Target != "files" {
			o.maskInContext(ctx, lines)
		}
		text := cmp.Or(strings.Join(lines, "\n"), "No matches.")
		if more {
			text += fmt.Sprintf("\n[stopped at %d results; narrow the search or raise the limit]", len(lines))
		}
		return Result{Text: text}, err
	})
}
