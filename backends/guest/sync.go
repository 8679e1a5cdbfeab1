package guest

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
)

func (g *guest) sync(ctx context.Context, call *wire.Call, req wire.Sync) error {
	folder, err := g.folder(req)
	if err != nil {
		return err
	}
	if req.Method == wire.Apply {
		return folder.Apply(ctx, call.GetFiles)
	}
	var paths []string
	err = call.GetFiles(func(f change.File, _ io.Reader) error {
		paths = append(paths, f.Path)
		return nil
	})
	if err != nil {
		return err
	}
	return call.PutFiles(func(visit change.Visit) error {
		switch req.Method {
		case wire.Changes:
			return folder.Changes(ctx, visit)
		case wire.Fetch:
			return folder.Fetch(ctx, paths, visit)
		}
		files, err := folder.List(ctx, paths)
		for i := 0; err == nil && i < len(files); i++ {
			err = visit(files[i], nil)
		}
		return err
	})
}

func (g *guest) folder(req wire.Sync) (*change.Folder, error) {
	if !req.Git {
		return g.workspace, nil
	}
	dir := g.options.GitDir
	if dir == "" {
		return nil, errors.New("the sandbox has no git directory of its own")
	}
	// A command may have put a file or a link in the directory's place.
	if info, err := os.Lstat(dir); err == nil && !info.IsDir() && req.Method == wire.Apply {
		if err := os.Remove(dir); err != nil {
			return nil, err
		}
	}
	return change.Open(dir, change.Options{Hash: g.options.Hash}), nil
}
