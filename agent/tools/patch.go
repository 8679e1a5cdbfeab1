package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

// maxPatchSize is the size of the largest file that a tool reads whole.
const maxPatchSize = 32 << 20

// notUTF8Advice tells the model how to edit a file in an encoding that Berth does not know.
const notUTF8Advice = "The file has bytes that are not UTF-8, which are shown as \ufffd. " +
	"Insert only ASCII text, or edit it with a command, or convert it with iconv"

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

func (a patchArgs) summary() string { return a.Path }

func patch(o Options) tool {
	return define(definition{
		name: "patch", toolset: "file", effect: policy.WritesPath, alike: "write_file",
		description: "Replace text in a file. old_string must match exactly one place, whitespace included, so give enough context. " +
			"Line endings and the file's encoding are kept.",
		parameters: []parameter{
			{name: "path", kind: "string", required: true},
			{name: "old_string", kind: "string", required: true},
			{name: "new_string", kind: "string", required: true},
			{name: "replace_all", kind: "boolean", help: "Replace every match."},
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
		return Result{Text: fmt.Sprintf("Patched %s: %s.", a.Path, summary)}, o.Sandbox.Write(ctx, a.Path, patched)
	})
}

// apply returns the patched file, in which every byte outside the matches is as it was.
func (a patchArgs) apply(data []byte, secrets *secret.Masker) (patched []byte, summary string, err error) {
	text := userfile.Decode(data)
	if !bytes.Equal(userfile.Encode(text, data), data) {
		return nil, "", errors.New("it begins with the byte-order mark of UTF-16, but is not valid UTF-16; edit it with a command")
	}
	if a, err = a.withRealValues(text, secrets); err != nil {
		return nil, "", err
	}
	// Letters in UTF-8 would be garbage in a file that has another encoding, and that encoding is not guessed.
	before, after := commonEnds(a.Old, a.New)
	if !utf8.ValidString(text) && strings.ContainsFunc(a.New[before:len(a.New)-after], isBeyondASCII) {
		return nil, "", errors.New("the text to insert has a character beyond ASCII. " + notUTF8Advice)
	}
	text, summary, err = a.replace(text, secrets)
	return userfile.Encode(text, data), summary, err
}

// withRealValues puts the file's own secrets in place of their placeholders.
func (a patchArgs) withRealValues(text string, secrets *secret.Masker) (_ patchArgs, err error) {
	if !strings.Contains(a.Old+a.New, secret.Opening) {
		return a, nil
	}
	file := secrets.Scan(text)
	if a.Old, err = file.Restore(a.Old); err != nil {
		return a, errors.New("old_string has a placeholder that does not stand for one thing in this file. Read the file again, or leave the placeholder out")
	}
	a.New, err = file.Restore(a.New)
	return a, err
}

// replace applies the patch to a decoded text.
func (a patchArgs) replace(text string, secrets *secret.Masker) (patched, summary string, err error) {
	file, old, replacement := normalise(text), normalise(a.Old).text, normalise(a.New).text
	// Only what really differs is replaced, so that the context keeps its own bytes and line endings.
	before, after := commonEnds(old, replacement)
	inserted := replacement[before : len(replacement)-after]
	if !utf8.ValidString(text) && !strings.Contains(file.text, old) {
		// The model cannot write a byte that is not UTF-8, so any letter beyond ASCII may stand for that byte.
		file.text = blurInvalid(file.text)
		before, after = utf8.RuneCountInString(old[:before]), utf8.RuneCountInString(old[len(old)-after:])
		old = blurLetters(old)
	}
	places, err := a.places(file, old, secrets)
	if err != nil {
		return "", "", err
	}
	if len(text)+len(places)*(len(replacement)-len(old)) > 2*maxPatchSize {
		return "", "", fmt.Errorf("it would grow beyond %d MiB", 2*maxPatchSize>>20)
	}
	var out strings.Builder
	done, endings := 0, lineEndings{text: text}
	for _, at := range places {
		from, to := file.original(at+before), file.original(at+len(old)-after)
		out.WriteString(text[done:from])
		out.WriteString(endings.give(inserted, from, to))
		done = to
	}
	out.WriteString(text[done:])
	if len(places) > 1 {
		return out.String(), fmt.Sprintf("%d replacements", len(places)), nil
	}
	return out.String(), fmt.Sprintf("1 replacement, at line %d", file.line(places[0])), nil
}

// places returns the offsets at which to replace. Its errors quote the file, and mask a line before they cut
// it.
func (a patchArgs) places(file normalText, old string, secrets *secret.Masker) ([]int, error) {
	places := file.find(old, !a.ReplaceAll)
	if len(places) == 1 && !a.ReplaceAll { // even inside a key, which the model may have written itself
		return places, nil
	}
	shown := secrets.Scan(file.text)
	places = slices.DeleteFunc(places, func(at int) bool { return shown.Splits(at, at+len(old)) })
	switch {
	case len(places) == 0 && strings.Contains(file.text, "\x00"):
		return nil, errors.New("old_string was not found. The file is binary, or text in UTF-32 or in UTF-16 without a byte-order mark; edit it with a command")
	case len(places) == 0:
		message := "old_string was not found. "
		if !utf8.ValidString(file.text) {
			message += notUTF8Advice + ". "
		}
		return nil, errors.New(message + normalText{text: shown.Masked(0, len(file.text))}.nearest(secrets.Mask(old)))
	case len(places) > 1 && !a.ReplaceAll:
		return nil, errors.New(file.ambiguity(places, shown))
	}
	return places, nil
}

// commonEnds returns the lengths in bytes of the longest prefix and suffix that two texts share. The two do
// not overlap, and neither cuts through a character.
func commonEnds(a, b string) (prefix, suffix int) {
	most := min(len(a), len(b))
	for prefix < most && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix > 0 && prefix < len(a) && !utf8.RuneStart(a[prefix]) {
		prefix--
	}
	for prefix+suffix < most && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	for suffix > 0 && !utf8.RuneStart(a[len(a)-suffix]) {
		suffix--
	}
	return prefix, suffix
}
