package wire

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/berth/berth/backends/change"
)

// Limits on one list of files.
const (
	maxFiles     = 2_000_000
	maxNameBytes = 256 << 20
	maxListBytes = 32 << 30
)

// PutFiles sends a list of files with their content. A nil content is empty.
func (c *Call) PutFiles(files change.Source) error {
	err := files(func(f change.File, content io.Reader) error {
		header := string(rune(f.Mode)) + f.ID + "\x00" + f.Problem + "\x00" + f.Path
		err := c.put(recordFile, []byte(header))
		if err == nil && content != nil {
			err = change.Copy(records{c, recordData}, content)
		}
		if err != nil {
			return err
		}
		return c.put(recordEnd, nil)
	})
	if errors.Is(err, errHungUp) {
		return nil // Get returns the reason
	}
	if err != nil {
		return err
	}
	return c.put(recordEnd, nil)
}

// GetFiles is the [change.Source] of what the other end's PutFiles sent.
// The paths are as they were sent, and may be anything.
func (c *Call) GetFiles(visit change.Visit) error {
	var nameBytes, listBytes int64
	for range maxFiles {
		kind, header, err := c.next()
		if err != nil || kind == recordEnd {
			return err
		}
		f, ok := parseFile(header)
		if !ok || kind != recordFile {
			return c.violation("a malformed file")
		}
		nameBytes += int64(len(header))
		file := &fileRecords{call: c, path: f.Path}
		content := &recordReader{next: file.next}
		if err := visit(f, content); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, content); err != nil {
			return err
		}
		listBytes += file.size
		if listBytes > maxListBytes || nameBytes > maxNameBytes {
			break
		}
	}
	return c.violation("more than %d files or %d GiB at once", maxFiles, maxListBytes>>30)
}

func parseFile(header []byte) (f change.File, ok bool) {
	if len(header) == 0 || header[0] > byte(change.Unreadable) || bytes.Count(header[1:], []byte{0}) < 2 {
		return f, false
	}
	fields := strings.SplitN(string(header[1:]), "\x00", 3)
	problem := fields[1][:min(len(fields[1]), maxErrorSize)]
	return change.File{Mode: change.Mode(header[0]), ID: fields[0], Problem: problem, Path: fields[2]}, true
}

// fileRecords are those with the content of one file.
type fileRecords struct {
	call *Call
	path string
	size int64
}

func (r *fileRecords) next() ([]byte, error) {
	kind, data, err := r.call.next()
	r.size += int64(len(data))
	switch {
	case err != nil:
		return nil, err
	case kind == recordEnd:
		return nil, io.EOF
	case kind != recordData || len(data) == 0:
		return nil, r.call.violation("a malformed file")
	case r.size > change.MaxFileSize && r.call.conn.serve == nil: // the host may send a larger one, from a commit
		return nil, r.call.violation("more than %d MiB for %.200q", change.MaxFileSize>>20, r.path)
	}
	return data, nil
}

// Names is the source of files that have a path and nothing else.
func Names(paths []string) change.Source {
	return func(visit change.Visit) error {
		for _, path := range paths {
			if err := visit(change.File{Path: path}, nil); err != nil {
				return err
			}
		}
		return nil
	}
}
