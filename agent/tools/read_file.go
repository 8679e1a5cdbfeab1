package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

const (
	defaultLines = 2000
	maxLine      = 2000
	readBytes    = 256 << 10
	// keyLines is more than a private key has.
	keyLines = 256
)

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (a readArgs) check() (policy.Request, error) { return onPath(a.Path) }

func onPath(path string) (policy.Request, error) {
	if path == "" {
		return policy.Request{}, errors.New(`the argument "path" is empty`)
	}
	return policy.Request{Path: path}, nil
}

func readFile(o Options) tool {
	return define("file", "read_file",
		"Read a text file. Each line comes as NUMBER|TEXT; the number and the bar are not part of the file. "+
			"A secret comes as a placeholder: keep that in your edits, and the file keeps the real value.",
		[]parameter{
			{name: "path", kind: "string", required: true},
			{name: "offset", kind: "integer", help: "First line, counted from 1."},
			{name: "limit", kind: "integer", help: fmt.Sprintf("Most lines to return. Default %d.", defaultLines)},
		},
		func(ctx context.Context, a readArgs) (Result, error) {
			a.Limit = cmp.Or(a.Limit, defaultLines)
			e, err := o.Sandbox.Read(ctx, a.Path, a.Offset, a.Limit, readBytes)
			if err == nil && bytes.IndexByte(e.Data, 0) >= 0 {
				e, err = o.readUTF16(ctx, a, e.Size)
			} else if err == nil {
				e.Data, err = o.maskExcerpt(ctx, a.Path, e)
			}
			return Result{Text: numbered(e)}, err
		})
}

// maskExcerpt looks at the lines above an excerpt that may begin inside a private key.
func (o Options) maskExcerpt(ctx context.Context, path string, e Excerpt) (_ []byte, err error) {
	var above Excerpt
	text := readable(e.Data)
	if e.Skipped > 0 && slices.ContainsFunc(strings.SplitN(text[:min(len(text), 512)], "\n", 6), secret.MayBeKeyData) {
		lines := min(e.Skipped, keyLines)
		above, err = o.Sandbox.Read(ctx, path, e.Skipped-lines+1, lines, maxPatchSize)
	}
	before := readable(above.Data)
	return []byte(o.Secrets.Scan(before+text).Masked(len(before), len(before)+len(text))), err
}

// readUTF16 is for a file with NUL bytes, which is otherwise binary.
func (o Options) readUTF16(ctx context.Context, a readArgs, size int64) (Excerpt, error) {
	binary := fmt.Errorf("%s is a binary file of %d bytes; look at it with a command such as file, od or strings", a.Path, size)
	mark, err := o.Sandbox.Read(ctx, a.Path, 0, 0, 2)
	order := utf16Order(mark.Data)
	if err != nil || order == nil || size > maxPatchSize {
		return Excerpt{}, cmp.Or(err, binary)
	}
	whole, err := o.Sandbox.Read(ctx, a.Path, 0, 0, maxPatchSize)
	if err != nil {
		return Excerpt{}, err
	}
	text, ok := fromUTF16(whole.Data, order)
	if !ok || strings.Contains(text, "\x00") {
		return Excerpt{}, binary
	}
	lines := slices.Collect(strings.Lines(o.Secrets.Mask(text)))
	from := min(max(a.Offset-1, 0), len(lines))
	to := min(from+a.Limit, len(lines))
	return Excerpt{Data: []byte(strings.Join(lines[from:to], "")), Size: size, Skipped: from, More: to < len(lines)}, nil
}

func numbered(e Excerpt) string {
	switch {
	case len(e.Data) > 0:
	case e.Skipped == 0:
		return "[the file is empty]"
	default:
		return fmt.Sprintf("[the file has only %d lines]", e.Skipped)
	}
	if whole := bytes.LastIndexByte(e.Data, '\n') + 1; e.More && whole > 0 {
		e.Data = e.Data[:whole] // a line that is not all there comes first next time
	}
	var out strings.Builder
	number := e.Skipped
	for line := range strings.Lines(strings.TrimPrefix(readable(e.Data), "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		if len(line) > maxLine {
			line = strings.ToValidUTF8(line[:maxLine], "") + " [... the rest of this line is cut]"
		}
		if out.Len()+len(line) > maxBody {
			e.More = true
			break
		}
		number++
		fmt.Fprintf(&out, "%d|%s\n", number, line)
	}
	if e.More {
		fmt.Fprintf(&out, "[cut here: the file has %d bytes; go on with offset %d]", e.Size, number+1)
	}
	return out.String()
}
