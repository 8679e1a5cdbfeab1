package restore

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
)

// FillExtras writes what no checkpoint holds: the submodules among files, and the included files.
func (w *Writer) FillExtras(ctx context.Context, workspace change.Files, files git.Files) error {
	if err := w.fillSubmodules(ctx, workspace, w.Repo, "", files); err != nil || len(w.Extras.Included) == 0 {
		return err
	}
	checkout := change.Open(w.Repo.Top, change.Options{Hash: w.Repo.Hash})
	return workspace.Apply(ctx, func(visit change.Visit) error {
		return checkout.Fetch(ctx, slices.Sorted(maps.Keys(w.Extras.Included)), visit)
	})
}

// fillSubmodules writes the submodules among the files of parent, which lies at prefix.
func (w *Writer) fillSubmodules(ctx context.Context, workspace change.Files, parent *git.Repo, prefix string, files git.Files) error {
	for path, i := range files.Filter(git.IsSubmodule) {
		sub := parent.Submodule(ctx, path, i.ID)
		if sub == nil {
			w.Notices.Say(fmt.Sprintf("the submodule %s is empty in the sandbox, since your checkout lacks its commit; "+
				"`git submodule update --init --recursive` fetches it", change.Join(prefix, path)))
			continue
		}
		err := w.fillSubmodule(ctx, workspace, sub, change.Join(prefix, path), i.ID)
		sub.Close()
		if err != nil {
			return fmt.Errorf("submodule %s: %w", path, err)
		}
	}
	return nil
}

func (w *Writer) fillSubmodule(ctx context.Context, workspace change.Files, sub *git.Repo, prefix, commit string) error {
	tree, err := sub.Objects.TreeOf(commit)
	if err != nil {
		return err
	}
	files, err := sub.FetchFiles(ctx, tree)
	if err != nil {
		return err
	}
	attrs, err := sub.AttributesIn(ctx, tree, files)
	if err != nil {
		return err
	}
	paths, plain := sub.ConvertedPaths(files, attrs), maps.Clone(files)
	dir, err := w.Scratch.CheckOut(ctx, sub, tree, paths)
	if err != nil {
		return err
	}
	for _, path := range paths {
		delete(plain, path)
	}
	err = workspace.Apply(ctx, func(visit change.Visit) error {
		inside := func(f change.File, content io.Reader) error {
			f.Path = change.Join(prefix, f.Path)
			return visit(f, content)
		}
		if err := sub.Objects.Source(plain)(inside); err != nil {
			return err
		}
		return change.Open(dir, change.Options{Hash: w.Repo.Hash}).Fetch(ctx, paths, inside)
	})
	if err != nil {
		return err
	}
	return w.fillSubmodules(ctx, workspace, sub, prefix, files)
}
