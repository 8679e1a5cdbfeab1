package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

const (
	// maxPatchSize is the size of the largest file that a tool reads whole.
	maxPatchSize = 32 << 20
	// maxEdits bounds the time of one call, since each edit goes through the whole file.
	maxEdits = 100
)

// notUTF8Advice tells the model how to edit a file in an encoding that Berth does not know.
const notUTF8Advice = "The file has bytes that are not UTF-8, which are shown as \ufffd. " +
	"Insert only ASCII text, or edit it with a command, or convert it with iconv"

type patchArgs struct {
	Path string `json:"path"`
	// A call has either one edit of its own, or a list of them.
	edit
	Edits []edit `json:"edits"`
}

// all returns the call's edits.
func (a patchArgs) all() []edit {
	if len(a.Edits) == 0 {
		return []edit{a.edit}
	}
	return a.Edits
}

// about says which edit an error is about, if there are several.
func (a patchArgs) about(index int, err error) error {
	if len(a.Edits) <= 1 {
		return err
	}
	return fmt.Errorf("edit %d of %d: %w", index+1, len(a.Edits), err)
}

func (a patchArgs) check() (policy.Request, error) {
	switch {
	case len(a.Edits) > 0 && a.Old != "":
		return policy.Request{}, errors.New(`give either "old_string" and "new_string", or "edits"`)
	case len(a.Edits) > maxEdits:
		return policy.Request{}, fmt.Errorf("give at most %d edits in one call", maxEdits)
	}
	for i, e := range a.all() {
		if err := e.check(); err != nil {
			return policy.Request{}, a.about(i, err)
		}
	}
	return onPath(a.Path)
}

func (a patchArgs) summary() string { return a.Path }

func patch(o Options) tool {
	return define(definition{
		name: "patch", toolset: "file", effect: policy.WritesPath, alike: "write_file",
		description: "Replace text in a file. old_string must match exactly one place, whitespace included, so give enough context. " +
			"Line endings and the file's encoding are kept. The result shows the new lines.",
		parameters: []parameter{
			{name: "path", kind: "string", required: true},
			{name: "old_string", kind: "string"},
			{name: "new_string", kind: "string"},
			{name: "replace_all", kind: "boolean", help: "Replace every match."},
			{name: "edits", kind: "array", help: "Several edits in place of one. They apply in order, all or none.", items: []parameter{
				{name: "old_string", kind: "string", required: true},
				{name: "new_string", kind: "string", required: true},
				{name: "replace_all", kind: "boolean"},
			}},
		},
	}, func(ctx context.Context, a patchArgs) (Result, error) {
		file, err := o.Sandbox.Read(ctx, a.Path, 0, 0, maxPatchSize)
		if err != nil {
			return Result{}, err
		}
		if file.More {
			return Result{}, fmt.Errorf("%s is larger than %d MiB; change it with a command such as sed", a.Path, maxPatchSize>>20)
		}
		patched, summary, err := a.apply(file.Data, o.Secrets)
		if err != nil {
			return Result{}, fmt.Errorf("%s was not changed: %w", a.Path, err)
		}
		return Result{Text: fmt.Sprintf("Patched %s: %s", a.Path, summary)}, o.Sandbox.Write(ctx, a.Path, patched)
	})
}

// apply returns the patched file, in which every byte outside the matches is as it was, and a summary with the new lines.
func (a patchArgs) apply(data []byte, secrets *secret.Masker) (patched []byte, summary string, err error) {
	text := userfile.Decode(data)
	if !bytes.Equal(userfile.Encode(text, data), data) {
		return nil, "", errors.New("it begins with the byte-order mark of UTF-16, but is not valid UTF-16; edit it with a command")
	}
	var changed changedSpans
	count := 0
	for i, e := range a.all() {
		var splices []splice
		if text, splices, err = e.apply(text, secrets); err != nil {
			return nil, "", a.about(i, err)
		}
		changed = changed.after(splices)
		count += len(splices)
	}
	summary = countOf(count, "replacement") + ". It now reads:\n" + changed.quote(text, secrets)
	return userfile.Encode(text, data), summary, nil
}
