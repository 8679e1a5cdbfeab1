package tools

import (
	"context"
	"fmt"

	"github.com/berth/berth/policy"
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
			err := o.Sandbox.Write(ctx, a.Path, []byte(a.Content))
			return Result{Text: fmt.Sprintf("Wrote %d bytes to %s.", len(a.Content), a.Path), Wrote: true}, err
		})
}
