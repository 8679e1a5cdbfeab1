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
		description: "Create a file, with any missing folders, or replace all of its content. To change part of a file, use patch. " +
			"An existing file keeps its line endings and its encoding.",
		parameters: []parameter{
			{name: "path", kind: "string", required: true},
			{name: "content", kind: "string", required: true},
		},
	}, func(ctx context.Context, a writeArgs) (Result, error) {
		content, err := o.contentToWrite(ctx, a)
		if err != nil {
			return Result{}, fmt.Errorf("%s was not written: %w", a.Path, err)
		}
		err = o.Sandbox.Write(ctx, a.Path, content)
		return Result{Text: fmt.Sprintf("Wrote %d bytes to %s.", len(a.Content), a.Path)}, err
	})
}

// contentToWrite undoes what read_file did to the text that the model has copied from the file. It puts back
// the file's secrets in place of their placeholders, its byte-order mark and its line endings.
func (o Options) contentToWrite(ctx context.Context, a writeArgs) ([]byte, error) {
	file, readErr := o.Sandbox.Read(ctx, a.Path, 0, 0, maxPatchSize)
	text := userfile.Decode(file.Data)
	content := a.Content
	if secret.MayHoldPlaceholder(content) {
		var err error
		if content, err = o.Secrets.Scan(text).Restore(content); err != nil {
			return nil, errors.Join(err, readErr) // a new file cannot be read, which matters only here
		}
	}
	isBinary := strings.Contains(text, "\x00")
	switch {
	case len(file.Data) == 0 || isBinary || content == "":
		return []byte(content), nil
	case !file.More && !utf8.ValidString(text) && strings.ContainsFunc(a.Content, isBeyondASCII):
		return nil, errors.New("the content has a character beyond ASCII, which would change the file's encoding. " + notUTF8Advice)
	}
	if text != string(file.Data) { // the file's own mark is put back
		content = strings.TrimPrefix(content, "\ufeff")
	}
	if strings.Contains(a.Content, "\r") || !strings.Contains(text, "\r") { // the model has chosen the endings, or they are plain
		return userfile.Encode(content, file.Data), nil
	}
	return userfile.Rewrite(file.Data, userfile.WithPlainEndings(content))
}
