package worktree

import (
	"context"
	"io"
	"maps"
	"strings"
	"sync"

	"github.com/berth/berth/backends/change"
)

// Progress hears how many of a total of files, or of bytes, have been written.
type Progress func(done, total int, bytes bool)

// Fill gives a sandbox the last checkpoint's files, and a git directory at the
// session's head. A fresh one also gets the submodules and the included files.
// The worktree is then filled in the background.
func (w *Worktree) Fill(ctx context.Context, sandbox Sandbox, fresh bool, progress Progress) error {
	history := sync.OnceValues(func() (history, error) {
		h, err := w.historyFor(ctx, sandbox)
		if err != nil {
			return h, err
		}
		return h, w.sendHistory(ctx, sandbox, h, fresh && !w.lent, progress)
	})
	// On this machine the workspace is not filled from the packs, so both are written at once.
	if sandbox.Packs != nil && sandbox.PackDir == "" {
		if _, err := history(); err != nil {
			return err
		}
	}
	found, err := w.objects.twinsIn(w.last.tree)
	if err != nil {
		return err
	}
	facts := seedFacts{twins: found, filtered: w.filteredPairs(ctx)}
	seeded := make(chan error, 1)
	go func() { seeded <- w.seed(ctx, sandbox, history, facts) }()
	err = w.fillWorkspace(ctx, sandbox.Workspace, fresh, progress)
	if seedErr := <-seeded; err == nil {
		err = seedErr
	}
	if err != nil {
		return err
	}
	overlook(ctx, sandbox, sandbox.Foreign)
	if err := w.overlookTwins(ctx, sandbox, found); err != nil {
		return err
	}
	w.received = report{}
	if err := w.detachLeftOut(ctx, sandbox, fresh); err != nil {
		return err
	}
	w.filled, w.seeded = true, w.head.commit
	if !w.options.Hidden {
		w.mirror.fillLater(w.last.tree)
	}
	return nil
}

// Seeded reports whether the sandbox's git directory is still at the session's head.
func (w *Worktree) Seeded() bool { return w.seeded == w.head.commit }

func (w *Worktree) fillWorkspace(ctx context.Context, workspace change.Files, fresh bool, progress Progress) error {
	if w.options.InPlace && w.lent {
		return nil
	}
	want, err := w.objects.all(w.last.tree)
	if err != nil {
		return err
	}
	// A change to the ignore rules can bring to light files that must go too.
	for again, rounds := !w.lent, 0; again && rounds < 8; rounds++ {
		have, err := w.list(ctx, workspace, want.paths(), want)
		if err != nil {
			return err
		}
		changes := compare(have, want)
		if err := w.write(ctx, workspace, changes, progress); err != nil {
			return err
		}
		again = !fresh && touchesRules(changes)
	}
	if !fresh {
		return nil
	}
	return w.fillExtras(ctx, workspace, want)
}

func isRules(path string) bool {
	_, name := change.Split(path)
	return name == change.IgnoreFile
}

func touchesRules(changes items) bool {
	for path := range changes {
		if isRules(path) {
			return true
		}
	}
	return false
}

// write applies changes to a folder that holds the last checkpoint, or is on its way there.
func (w *Worktree) write(ctx context.Context, folder change.Files, changes items, progress Progress) error {
	if err := w.apply(ctx, folder, changes, progress); err != nil || len(changes) == 0 {
		return err
	}
	return w.uncoverTwins(ctx, folder, changes)
}

// apply writes and removes exactly the given files, with real content in place of stand-ins.
func (w *Worktree) apply(ctx context.Context, folder change.Files, changes items, progress Progress) error {
	if len(changes) == 0 {
		return nil
	}
	stored, filtered := maps.Clone(changes), items{}
	for path, standIn := range w.extras.StandIns {
		if changes[path].id == standIn.Blob && changes[path].isFile() {
			filtered[path] = item{changes[path].mode, standIn.Content}
			delete(stored, path)
		}
	}
	dir, err := w.smudged.checkOut(ctx, w.repo, w.base.tree, filtered.paths())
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
		if err := w.objects.source(stored)(counted); err != nil {
			return err
		}
		return fromDisk(dir, filtered)(counted)
	})
}

// source yields the removals among changes, and then the files with their content.
func (o *objects) source(changes items) change.Source {
	return func(visit change.Visit) error {
		var files []change.File
		var ids []string
		for _, path := range changes.paths() {
			if f := changes[path].file(path); f.Exists() {
				files, ids = append(files, f), append(ids, f.ID)
			} else if err := visit(f, strings.NewReader("")); err != nil {
				return err
			}
		}
		return o.readEach(ids, func(i int, content io.Reader, _ int64) error { return visit(files[i], content) })
	}
}
