package guest

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/prepared"
	"github.com/berth/berth/backends/internal/wire"
)

// strip leaves only what an environment keeps. It reports whether it has removed ignored files for being outside the request's Only.
func (g *guest) strip(req wire.Strip) (narrowed bool, err error) {
	g.reapers.killAll()
	files, err := g.workspace.Peek()
	if err != nil {
		return false, err
	}
	paths := req.Drop
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	err = prepared.Strip(g.options.Workspace, paths, func() (err error) {
		if !req.AllIgnored {
			narrowed, err = prepared.KeepOnly(g.options.Workspace, req.Only)
		}
		return err
	})
	if err == nil && g.options.Container {
		err = g.resetState(req.Key)
	}
	return narrowed, err
}

// resetState is for a container, all of whose files are kept. It leaves the state that a new sandbox is to start with.
func (g *guest) resetState(key string) error {
	state := g.options.State
	entries, err := os.ReadDir(state)
	for _, entry := range entries {
		err = errors.Join(err, change.RemoveAll(filepath.Join(state, entry.Name())))
	}
	_, listErr := g.workspace.List(context.Background(), nil) // or its cache would name the files that are gone
	return errors.Join(
		err, listErr,
		os.Rename(filepath.Join(g.options.Workspace, prepared.NestedInWorkspace), filepath.Join(state, prepared.Nested)),
		os.WriteFile(filepath.Join(state, pendingMark), []byte(key), 0o600),
	)
}

// pendingMark becomes [prepared.Mark] once a container's workspace has the nested files of its environment.
const pendingMark = prepared.Mark + "-pending"

// completeEnvironment copies the nested files into the workspace of a new container.
func completeEnvironment(layout wire.Layout) error {
	pending := filepath.Join(layout.State, pendingMark)
	if _, err := os.Lstat(pending); err != nil {
		return nil //nolint:nilerr // the container has no environment, or has it whole
	}
	if err := prepared.Copy(filepath.Join(layout.State, prepared.Nested), layout.Workspace); err != nil {
		return err
	}
	return os.Rename(pending, filepath.Join(layout.State, prepared.Mark))
}
