// Package restore writes a checkpoint's files to a folder: a sandbox's workspace, the worktree or the user's own.
package restore

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/convert"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/notice"
	"github.com/berth/berth/worktree/internal/twins"
)

// A Writer writes the files of one session.
type Writer struct {
	Repo    *git.Repo
	Extras  *extras.Extras
	Scratch *git.Scratch
	Twins   *twins.Finder
	Notices *notice.Notices
	// Base is the tree of the commit that the session began on.
	Base string
}

// Write applies changes to a folder that holds the tree last, or is on its way there.
func (w *Writer) Write(ctx context.Context, folder change.Files, last string, changes git.Files, progress inside.Progress) error {
	if err := w.Apply(ctx, folder, changes, progress); err != nil || len(changes) == 0 {
		return err
	}
	return w.uncoverTwins(ctx, folder, last, changes)
}

// Apply writes and removes exactly the given files, with real content in place of stand-ins.
func (w *Writer) Apply(ctx context.Context, folder change.Files, changes git.Files, progress inside.Progress) error {
	if len(changes) == 0 {
		return nil
	}
	stored, filtered := maps.Clone(changes), git.Files{}
	for path, standIn := range w.Extras.StandIns {
		if changes[path].ID == standIn.Blob && changes[path].IsFile() {
			filtered[path] = git.Entry{Mode: changes[path].Mode, ID: standIn.Content}
			delete(stored, path)
		}
	}
	dir, err := w.Scratch.CheckOut(ctx, w.Repo, w.Base, filtered.Paths())
	if err != nil {
		return err
	}
	done := 0
	return folder.Apply(ctx, func(visit change.Visit) error {
		counted := func(f change.File, content io.Reader) error {
			done++
			if progress != nil {
				progress(done, len(changes), false)
			}
			return visit(f, content)
		}
		if err := w.Repo.Objects.Source(stored)(counted); err != nil {
			return err
		}
		return convert.FromDisk(dir, filtered)(counted)
	})
}

// IsRules reports whether a path is that of a file of ignore rules.
func IsRules(path string) bool {
	_, name := change.Split(path)
	return name == change.IgnoreFile
}

// TouchesRules reports whether changes alter a file of ignore rules.
func TouchesRules(changes git.Files) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(changes)), IsRules)
}
