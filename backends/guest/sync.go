package guest

import (
	"context"
	"errors"
	"os"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/backends/internal/pack"
	"github.com/berth/berth/backends/internal/wire"
)

func (g *guest) sync(ctx context.Context, call *wire.Call, req wire.Sync) (any, error) {
	folder, err := g.folder(req)
	if err != nil {
		return nil, err
	}
	return call.ServeFolder(ctx, req, ceiling.Sparing{Files: folder, Dir: g.options.Workspace})
}

func (g *guest) folder(req wire.Sync) (*change.Folder, error) {
	switch req.Folder {
	case wire.InWorkspace:
		return g.workspace, nil
	case wire.InPacks:
		return wire.Packs(g.options.Packs), nil
	case wire.InState:
		return change.Open(g.options.State, change.Options{Hash: g.options.Hash}), nil
	case wire.InHome:
		return change.Open(g.locate("~/"+req.Below), change.Options{Hash: change.SHA256}), nil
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

// unpack writes a tree from the packs into the workspace. Its result says what is wrong with those, if anything.
func (g *guest) unpack(ctx context.Context, tree string) (damage string, err error) {
	packs, err := pack.Open(g.options.Packs, len(tree)/2)
	if err != nil {
		return err.Error(), nil
	}
	defer packs.Close()
	workspace := ceiling.Sparing{Files: g.workspace, Dir: g.options.Workspace}
	if err = workspace.Apply(ctx, packs.Files(tree)); errors.Is(err, change.ErrDamaged) {
		return err.Error(), nil
	}
	return "", err
}

// report sends a request's result, and behind it the changes to the workspace.
func (g *guest) report(ctx context.Context, call *wire.Call, result any) error {
	if err := call.Put(result); err != nil {
		return err
	}
	if err := call.Send(); err != nil {
		return err
	}
	return call.PutFiles(func(visit change.Visit) error { return g.workspace.Changes(ctx, visit) })
}
