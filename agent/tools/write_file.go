package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (a writeArgs) check() (policy.Request, error) { return onPath(a.Path) }

func (a writeArgs) summary() string { return a.Path }

func writeFile(o Options) tool {
	return define(definition{
		name: "write_file", toolset: "file", effect: policy.WritesPath, alike: "patch",
		description: "Create a file, with any missing folders, or replace all of its content. To change part of a file, use patch.",
		parameters: []parameter{
			{name: "path", kind: "string", required: true},
			{name: "content", kind: "string", required: true},
		},
	}, func(ctx context.Context, a writeArgs) (Result, error) {
		content, err := o.contentToWrite(ctx, a)
		if err != nil {
			return Result{}, fmt.Errorf("%s was not written: %w", a.Path, err)
		}
		err = o.Sandbox.Write(ctx, a.Path, []byte(content))
		return Result{Text: fmt.Sprintf("Wrote %d bytes to %s.", len(a.Content), a.Path)}, err
	})
}

// contentToWrite undoes what read_file did to the text that the model has copied from the file. It puts the
// file's secrets back in place of their placeholders. It refuses to write U+FFFD over bytes that were not UTF-8.
func (o Options) contentToWrite(ctx context.Context, a writeArgs) (string, error) {
	hasReplacement := strings.Contains(a.Content, "\ufffd")
	if !hasReplacement && !secret.MayHoldPlaceholder(a.Content) {
		return a.Content, nil
	}
	file, readErr := o.Sandbox.Read(ctx, a.Path, 0, 0, maxPatchSize)
	text := userfile.Decode(file.Data)
	if hasReplacement && !utf8.ValidString(text) {
		return "", fmt.Errorf("the content has \ufffd where the file has bytes that would be lost. %s", notUTF8Advice)
	}
	content, err := o.Secrets.Scan(text).Restore(a.Content)
	if err != nil { // a new file cannot be read, which matters only if a placeholder needs it
		return "", errors.Join(err, readErr)
	}
	return content, nil
}
