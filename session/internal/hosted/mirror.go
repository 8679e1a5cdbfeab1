package hosted

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/berth/berth/backends/change"
)

// A mirror copies folders within bounds.
type mirror struct {
	// maxFiles bounds the files of a folder, and maxBytes the content of those that differ.
	maxFiles int
	maxBytes int64
}

// stateMirror copies one folder of an agent's state.
var stateMirror = mirror{maxFiles: 20_000, maxBytes: 512 << 20}

// copy makes one folder have the plain files of another. It moves only the files that differ.
func (m mirror) copy(ctx context.Context, from, to change.Files) error {
	wanted, err := from.List(ctx, nil)
	if err != nil {
		return err
	}
	if len(wanted) > m.maxFiles {
		return fmt.Errorf("it has over %d files", m.maxFiles)
	}
	present, err := to.List(ctx, nil)
	if err != nil {
		return err
	}
	stale := map[string]change.File{}
	for _, file := range present {
		stale[file.Path] = file
	}
	missing := map[string]bool{}
	for _, file := range wanted {
		if isPlain(file) && stale[file.Path] != file {
			missing[file.Path] = true
		}
		delete(stale, file.Path)
	}
	return to.Apply(ctx, func(visit change.Visit) error {
		for name := range stale {
			if err := visit(change.File{Path: name, Mode: change.Gone}, nil); err != nil {
				return err
			}
		}
		bounded := &boundedReader{left: m.maxBytes, tooMuch: fmt.Errorf("over %d MiB of it have changed", m.maxBytes>>20)}
		return from.Fetch(ctx, slices.Sorted(maps.Keys(missing)), func(file change.File, content io.Reader) error {
			if !isPlain(file) || !missing[file.Path] {
				return nil
			}
			delete(missing, file.Path)
			bounded.from = content
			return visit(file, bounded)
		})
	})
}

func isPlain(file change.File) bool {
	return file.Mode == change.Regular || file.Mode == change.Executable
}

// A boundedReader fails once it has given more than left bytes, so that a file is never stored with its end cut off.
type boundedReader struct {
	from    io.Reader
	left    int64
	tooMuch error
}

func (r *boundedReader) Read(buffer []byte) (int, error) {
	n, err := r.from.Read(buffer)
	r.left -= int64(n)
	if r.left < 0 {
		return 0, r.tooMuch
	}
	return n, err
}
