package tools

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (a writeArgs) check() (policy.Request, error) { return onPath(a.Path) }

func writeFile(o Options) tool {
	return define("file", "write_file",
		"Create a file, with any missing folders, or replace all of its content. To change part of a file, use patch.",
		[]parameter{
			{name: "path", kind: "string", required: true},
			{name: "content", kind: "string", required: true},
		},
		func(ctx context.Context, a writeArgs) (Result, error) {
			content, err := o.withRealValues(ctx, a)
			if err != nil {
				return Result{}, fmt.Errorf("%s was not written: %w", a.Path, err)
			}
			err = o.Sandbox.Write(ctx, a.Path, []byte(content))
			return Result{Text: fmt.Sprintf("Wrote %d bytes to %s.", len(a.Content), a.Path), Wrote: true}, err
		})
}

// withRealValues returns the content with the secrets that the file has now in place of their placeholders.
func (o Options) withRealValues(ctx context.Context, a writeArgs) (string, error) {
	if !secret.MayHoldPlaceholder(a.Content) {
		return a.Content, nil
	}
	file, unread := o.Sandbox.Read(ctx, a.Path, 0, 0, maxPatchSize)
	content, err := o.Secrets.Scan(decoded(file.Data)).Restore(a.Content)
	if err != nil { // a new file cannot be read, which matters only now
		return "", errors.Join(err, unread)
	}
	return content, nil
}
