package local

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/shelf"
	"github.com/berth/berth/backends/internal/wire"
)

// stream leads to a guest. The sandbox's packs are written from outside it.
type stream struct {
	io.ReadWriteCloser
	packDir string
	shelf   *shelf.Shelf
}

// Packs is what [backends.Sandbox.Packs] looks for.
func (s stream) Packs() change.Files { return wire.Packs(s.packDir) }

// PackDir is what [backends.Sandbox.PackDir] looks for.
func (s stream) PackDir() string { return s.packDir }

// Shelf is what [backends.Sandbox.Shelf] looks for.
func (s stream) Shelf() backends.Shelf { return localShelf{s.shelf} }

type localShelf struct{ *shelf.Shelf }

func (s localShelf) Notes(ctx context.Context, visit change.Visit) error {
	if err := s.Lock(ctx); err != nil {
		return err
	}
	return wire.Packs(s.Dir()).Changes(ctx, visit)
}

// sweepShelves looks at those of all repositories, since one may have been renamed.
func sweepShelves(dir string) (err error) {
	entries, _ := os.ReadDir(dir) // there may be none
	for _, entry := range entries {
		err = errors.Join(err, shelf.Sweep(filepath.Join(dir, entry.Name())))
	}
	return err
}
