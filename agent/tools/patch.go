package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

const maxPatchSize = 32 << 20

type patchArgs struct {
	Path       string `json:"path"`
	Old        string `json:"old_string"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all"`
}

func (a patchArgs) check() (policy.Request, error) {
	switch {
	case a.Old == "":
		return policy.Request{}, errors.New(`"old_string" is empty; to create a file, use write_file`)
	case a.Old == a.New:
		return policy.Request{}, errors.New(`"old_string" and "new_string" are the same`)
	case normalise(a.Old).text == normalise(a.New).text:
		return policy.Request{}, errors.New("patch keeps a file's line endings; to change them, use write_file or a command")
	}
	return onPath(a.Path)
}

func patch(o Options) tool {
	return define("file", "patch",
		"Replace text in a file. old_string must match exactly one place, whitespace included, so give enough context. "+
			"Line endings and the file's encoding are taken care of.",
		[]parameter{
			{name: "path", kind: "string", required: true},
			{name: "old_string", kind: "string", required: true},
			{name: "new_string", kind: "string", required: true},
			{name: "replace_all", kind: "boolean", help: "Replace every match."},
		},
		func(ctx context.Context, a patchArgs) (Result, error) {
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
			return Result{Text: fmt.Sprintf("Patched %s: %s.", a.Path, summary), Wrote: true}, o.Sandbox.Write(ctx, a.Path, patched)
		})
}

// apply returns the file with every byte outside the matches as it was.
func (a patchArgs) apply(data []byte, secrets *secret.Masker) (patched []byte, summary string, err error) {
	if a, err = a.withRealValues(data, secrets); err != nil {
		return nil, "", err
	}
	if order := utf16Order(data); order != nil {
		if text, ok := fromUTF16(data, order); ok {
			text, summary, err = a.replace(text, secrets)
			return toUTF16(text, order), summary, err
		}
	}
	text := string(data)
	if isLatin1(text) {
		if a, err = a.inLatin1(); err != nil {
			return nil, "", err
		}
	}
	text, summary, err = a.replace(text, secrets)
	return []byte(text), summary, err
}

// withRealValues puts the file's own secrets in place of their placeholders.
func (a patchArgs) withRealValues(data []byte, secrets *secret.Masker) (_ patchArgs, err error) {
	if !strings.Contains(a.Old+a.New, secret.Opening) {
		return a, nil
	}
	file := secrets.Scan(decoded(data))
	if a.Old, err = file.Restore(a.Old); err != nil {
		return a, errors.New("old_string has a placeholder that does not stand for one thing in this file. Read the file again, or leave the placeholder out")
	}
	a.New, err = file.Restore(a.New)
	return a, err
}

func (a patchArgs) inLatin1() (patchArgs, error) {
	replacement, ok := toLatin1(a.New)
	if !ok {
		return a, errors.New("the file is in Latin-1, which lacks a character of new_string")
	}
	a.New = replacement
	if old, ok := toLatin1(a.Old); ok {
		a.Old = old
	}
	return a, nil
}

func (a patchArgs) replace(text string, secrets *secret.Masker) (patched, summary string, err error) {
	file, old, replacement := normalise(text), normalise(a.Old).text, normalise(a.New).text
	places, err := a.places(file, old, secrets)
	if err != nil {
		return "", "", err
	}
	if len(text)+len(places)*(len(replacement)-len(old)) > 2*maxPatchSize {
		return "", "", fmt.Errorf("it would grow beyond %d MiB", 2*maxPatchSize>>20)
	}
	// Only what really differs is replaced, so that lines of context keep their own endings.
	before, after := commonEnds(old, replacement)
	var out strings.Builder
	done, endings := 0, lineEndings{text: text}
	for _, at := range places {
		from, to := file.original(at+before), file.original(at+len(old)-after)
		out.WriteString(text[done:from])
		out.WriteString(endings.give(replacement[before:len(replacement)-after], from, to))
		done = to
	}
	out.WriteString(text[done:])
	if len(places) > 1 {
		return out.String(), fmt.Sprintf("%d replacements", len(places)), nil
	}
	return out.String(), fmt.Sprintf("1 replacement, at line %d", file.line(places[0])), nil
}

// places returns the offsets to replace at. What its errors quote is masked before it is cut.
func (a patchArgs) places(file normal, old string, secrets *secret.Masker) ([]int, error) {
	places := file.find(old, !a.ReplaceAll)
	if len(places) == 1 && !a.ReplaceAll { // even inside a key, which the model may have written itself
		return places, nil
	}
	shown := secrets.Scan(file.text)
	places = slices.DeleteFunc(places, func(at int) bool { return shown.Splits(at, at+len(old)) })
	switch {
	case len(places) == 0:
		return nil, errors.New("old_string was not found. " + normal{text: shown.Masked(0, len(file.text))}.nearest(secrets.Mask(old)))
	case len(places) > 1 && !a.ReplaceAll:
		return nil, errors.New(file.ambiguity(places, shown))
	}
	return places, nil
}

func commonEnds(a, b string) (prefix, suffix int) {
	most := min(len(a), len(b))
	for prefix < most && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < most && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix, suffix
}
