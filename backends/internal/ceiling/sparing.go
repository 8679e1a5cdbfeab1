package ceiling

import (
	"context"
	"fmt"
	"io"
	"syscall"

	"github.com/berth/berth/backends/change"
)

// Sparing is a folder whose Apply fails before it fills the disk.
type Sparing struct {
	change.Files
	// Dir is any folder on that disk.
	Dir string
}

// Apply implements [change.Files]. It leaves less than a command must, since without its files a sandbox is of no use.
func (s Sparing) Apply(ctx context.Context, files change.Source) error {
	free, known := freeSpace(s.Dir)
	if !known {
		return s.Files.Apply(ctx, files)
	}
	meter := &sparingMeter{dir: s.Dir, reserve: min(reserveBytes/4, free.bytes/16)}
	return s.Files.Apply(ctx, func(visit change.Visit) error {
		return files(func(f change.File, content io.Reader) error {
			if content == nil {
				return visit(f, nil)
			}
			return visit(f, io.TeeReader(content, meter))
		})
	})
}

// sparingMeter looks at a disk now and then, as bytes pass on their way there.
type sparingMeter struct {
	dir     string
	reserve int64
	// unseen is what has passed since the last look.
	unseen int64
}

func (m *sparingMeter) Write(p []byte) (int, error) {
	const block, between = 4 << 10, 512 << 10
	if m.unseen += int64(max(len(p), block)); m.unseen < between {
		return len(p), nil
	}
	m.unseen = 0
	if free, known := freeSpace(m.dir); known && free.bytes < m.reserve {
		return 0, fmt.Errorf("its disk is down to %s, and would soon have %w", inMiB(free.bytes), syscall.ENOSPC)
	}
	return len(p), nil
}
