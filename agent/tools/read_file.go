package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/agent/picture"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

const (
	defaultLines = 2000
	maxLine      = 2000
	readBytes    = 256 << 10
	// keyLines is more lines than any private key has.
	keyLines = 256
)

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (a readArgs) check() (policy.Request, error) { return onPath(a.Path) }

func (a readArgs) summary() string { return a.Path }

// onPath returns the request for a tool that needs a path.
func onPath(path string) (policy.Request, error) {
	if path == "" {
		return policy.Request{}, errors.New(`the argument "path" is empty`)
	}
	return policy.Request{Path: path}, nil
}

func readFile(o Options) tool {
	return define(definition{
		name: "read_file", toolset: "file", effect: policy.ReadsPath,
		description: "Read a text file, or look at a PNG, JPEG, GIF or WebP. Each line comes as NUMBER|TEXT; the number and the bar are not part of the file. " +
			"A secret comes as a placeholder: keep that in your edits, and the file keeps the real value.",
		parameters: []parameter{
			{name: "path", kind: "string", required: true},
			{name: "offset", kind: "integer", help: "First line, counted from 1."},
			{name: "limit", kind: "integer", help: fmt.Sprintf("Most lines to return. Default %d.", defaultLines)},
		},
	}, func(ctx context.Context, a readArgs) (Result, error) {
		a.Limit = cmp.Or(a.Limit, defaultLines)
		e, err := o.Sandbox.Read(ctx, a.Path, a.Offset, a.Limit, readBytes)
		if err != nil {
			return Result{}, err
		}
		// The first line of a PNG has no NUL.
		if bytes.IndexByte(e.Data, 0) >= 0 || picture.Is(e.Data) && !utf8.Valid(e.Data) {
			return o.readBinary(ctx, a)
		}
		if e.Data, err = o.maskExcerpt(ctx, a.Path, e); err != nil {
			return Result{}, err
		}
		return Result{Text: o.withInstructions(numbered(e), a.Path)}, nil
	})
}

// readBinary reads a file that is no plain text: a picture, or text in UTF-16.
func (o Options) readBinary(ctx context.Context, a readArgs) (Result, error) {
	const sampleSize = 1 << 10 // enough to refuse most binary files before they are fetched whole
	sample, err := o.Sandbox.Read(ctx, a.Path, 0, 0, sampleSize)
	if err != nil {
		return Result{}, err
	}
	if picture.Is(sample.Data) {
		return o.readPicture(ctx, a.Path, sample)
	}
	e, err := o.decodeWhole(ctx, a, sample)
	if err != nil {
		return Result{}, err
	}
	return Result{Text: o.withInstructions(numbered(e), a.Path)}, nil
}

// maskExcerpt returns an excerpt's text with its secrets masked. If the excerpt may begin inside a private
// key, the lines above it are read too, since a key is recognised by its first line.
func (o Options) maskExcerpt(ctx context.Context, path string, e Excerpt) (_ []byte, err error) {
	var above Excerpt
	text := string(e.Data)
	if e.Skipped == 0 {
		text = userfile.Decode(e.Data)
	} else if slices.ContainsFunc(strings.SplitN(text[:min(len(text), 512)], "\n", 6), secret.MayBeKeyData) {
		lines := min(e.Skipped, keyLines)
		above, err = o.Sandbox.Read(ctx, path, e.Skipped-lines+1, lines, maxPatchSize)
	}
	before := string(above.Data)
	return []byte(o.Secrets.Scan(before+text).Masked(len(before), len(before)+len(text))), err
}

// decodeWhole returns a masked excerpt of a file that has NUL bytes. The sandbox cannot count the lines of
// such a file, so the whole file is decoded here. A file that still has a NUL then is binary.
func (o Options) decodeWhole(ctx context.Context, a readArgs, sample Excerpt) (Excerpt, error) {
	size := sample.Size
	binary := fmt.Errorf("%s is a binary file of %d bytes, or text in UTF-32 or in UTF-16 without a byte-order mark; "+
		"look at it with a command such as file, od, strings or iconv", a.Path, size)
	if strings.Contains(userfile.Decode(sample.Data), "\x00") || size > maxPatchSize {
		return Excerpt{}, binary
	}
	file, err := o.Sandbox.Read(ctx, a.Path, 0, 0, maxPatchSize)
	if err != nil {
		return Excerpt{}, err
	}
	text := userfile.Decode(file.Data)
	if strings.Contains(text, "\x00") {
		return Excerpt{}, binary
	}
	lines := slices.Collect(strings.Lines(o.Secrets.Mask(text)))
	from := min(max(a.Offset-1, 0), len(lines))
	to := min(from+a.Limit, len(lines))
	return Excerpt{Data: []byte(strings.Join(lines[from:to], "")), Size: size, Skipped: from, More: to < len(lines)}, nil
}

// numbered returns an excerpt's lines with their numbers, and notes on what could not be shown.
func numbered(e Excerpt) string {
	switch {
	case len(e.Data) > 0:
	case e.Skipped == 0:
		return "[the file is empty]"
	default:
		return fmt.Sprintf("[the file has only %d lines]", e.Skipped)
	}
	if whole := bytes.LastIndexByte(e.Data, '\n') + 1; e.More && whole > 0 {
		e.Data = e.Data[:whole] // the next read begins with the incomplete line
	}
	var out strings.Builder
	number, firstInvalid := e.Skipped, 0
	for line := range strings.Lines(string(e.Data)) {
		line = strings.TrimRight(line, "\r\n")
		if len(line) > maxLine {
			line = strings.TrimRight(line[:maxLine], "\ufffd") + " [... the rest of this line is cut]"
		}
		if out.Len()+len(line) > maxBody {
			e.More = true
			break
		}
		number++
		if firstInvalid == 0 && !utf8.ValidString(line) {
			firstInvalid = number
		}
		fmt.Fprintf(&out, "%d|%s\n", number, showInvalid(line))
	}
	if firstInvalid > 0 {
		fmt.Fprintf(&out, "[line %d has a byte that is not UTF-8; such bytes are shown as \ufffd, and iconv can show the file in its own encoding]\n", firstInvalid)
	}
	if e.More {
		fmt.Fprintf(&out, "[cut here: more lines follow, in a file of %d bytes; go on with offset %d]", e.Size, number+1)
	}
	return out.String()
}
