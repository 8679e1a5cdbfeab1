package backends

import (
	"context"
	"fmt"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
)

// Workspace returns the files that commands work on. What it reports comes
// from the guest, and its reader must check every path.
func (s *Sandbox) Workspace() change.Files { return workspace{s.folder(wire.InWorkspace), s} }

// GitDir returns the files of the private git directory, or nil if there is none.
func (s *Sandbox) GitDir() change.Files {
	if s.layout.GitDir == "" {
		return nil
	}
	return s.folder(wire.InGitDir)
}

// Packs returns the object folder that the host must fill, or nil if there
// is none. Its Changes are all its files outside pack/.
func (s *Sandbox) Packs() change.Files {
	if s.layout.Packs == "" {
		return nil
	}
	// Where sessions share packs, the folder is written from outside the sandbox.
	if shared, ok := s.stream.(interface{ Packs() change.Files }); ok {
		return shared.Packs()
	}
	return s.folder(wire.InPacks)
}

// Provide writes files into the layout's State, from which nothing comes back.
func (s *Sandbox) Provide(ctx context.Context, files change.Source) error {
	return s.folder(wire.InState).Apply(ctx, files)
}

// Home returns a folder below the home of commands, whose files are named by their SHA-256. Its reader must check every path.
func (s *Sandbox) Home(below string) change.Files {
	return wire.Folder(func(ctx context.Context, req wire.Sync, exchange func(*wire.Call) error) error {
		req.Below = below
		return s.folder(wire.InHome)(ctx, req, exchange)
	})
}

// Unpack writes the files of a git tree into the workspace, from the packs.
// If those are at fault, the error wraps [change.ErrDamaged].
func (s *Sandbox) Unpack(ctx context.Context, tree string) error {
	s.reports.drop()
	var damage string
	err := s.ask(ctx, syncLimit, wire.Request{Unpack: tree}, &damage)
	if damage != "" {
		return fmt.Errorf("%w (%.500s)", change.ErrDamaged, damage)
	}
	return err
}

func (s *Sandbox) folder(name wire.FolderName) wire.Folder {
	return func(ctx context.Context, req wire.Sync, exchange func(*wire.Call) error) error {
		req.Folder = name
		if name != wire.InState && name != wire.InHome { // a skill's files may arrive while the report behind a read waits
			s.reports.drop()
		}
		return s.call(ctx, syncLimit, wire.Request{Sync: &req}, exchange)
	}
}

type workspace struct {
	wire.Folder
	sandbox *Sandbox
}

func (w workspace) List(ctx context.Context, tracked []string) ([]change.File, error) {
	return w.ListLike(ctx, tracked, nil)
}

func (w workspace) ListLike(ctx context.Context, tracked []string, like []change.File) ([]change.File, error) {
	files, err := w.Folder.ListLike(ctx, tracked, like)
	if err == nil {
		w.sandbox.disks.markRefused(files)
	}
	return files, err
}

// ration leaves a borrowed folder alone, since a file that is missing from its checkpoint could not be put back.
func (w workspace) ration(visit change.Visit) change.Visit {
	if w.sandbox.layout.Borrowed {
		return visit
	}
	return w.sandbox.disks.ration(visit)
}

func (w workspace) Fetch(ctx context.Context, paths []string, visit change.Visit) error {
	return w.Folder.Fetch(ctx, paths, w.ration(visit))
}

func (w workspace) Changes(ctx context.Context, visit change.Visit) error {
	visit = w.ration(visit)
	report, stale := w.sandbox.reports.take()
	if report == nil {
		return w.Folder.Changes(ctx, visit)
	}
	defer report.Close()
	err := w.sandbox.within(ctx, syncLimit, report, func(call *wire.Call) error {
		if err := call.GetFiles(visit); err != nil {
			return err
		}
		return call.Get(nil, nil, nil)
	})
	if err != nil || !stale {
		return err
	}
	return w.Folder.Changes(ctx, visit)
}
