package backends

import (
	"context"
	"io"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
)

// Workspace returns the files that commands work on. What it reports comes
// from the guest, and its reader must check every path.
func (s *Sandbox) Workspace() change.Files { return remoteFiles{sandbox: s} }

// GitDir returns the files of the private git directory, or nil if there is none.
func (s *Sandbox) GitDir() change.Files {
	if s.layout.GitDir == "" {
		return nil
	}
	return remoteFiles{sandbox: s, git: true}
}

// remoteFiles does each method in one round trip, however many files there are.
type remoteFiles struct {
	sandbox *Sandbox
	git     bool
}

func (r remoteFiles) List(ctx context.Context, tracked []string) ([]change.File, error) {
	var files []change.File
	err := r.sync(ctx, wire.List, wire.Names(tracked), func(f change.File, _ io.Reader) error {
		files = append(files, f)
		return nil
	})
	return files, err
}

func (r remoteFiles) Changes(ctx context.Context, visit change.Visit) error {
	return r.sync(ctx, wire.Changes, wire.Names(nil), visit)
}

func (r remoteFiles) Fetch(ctx context.Context, paths []string, visit change.Visit) error {
	return r.sync(ctx, wire.Fetch, wire.Names(paths), visit)
}

func (r remoteFiles) Apply(ctx context.Context, files change.Source) error {
	return r.sync(ctx, wire.Apply, files, nil)
}

func (r remoteFiles) sync(ctx context.Context, method wire.SyncMethod, send change.Source, visit change.Visit) error {
	req := wire.Request{Sync: &wire.Sync{Method: method, Git: r.git}}
	return r.sandbox.call(ctx, syncLimit, req, func(call *wire.Call) error {
		if err := call.PutFiles(send); err != nil {
			return err
		}
		if visit != nil {
			if err := call.Send(); err != nil {
				return err
			}
			if err := call.GetFiles(visit); err != nil {
				return err
			}
		}
		return call.Ask(nil, nil, nil)
	})
}
