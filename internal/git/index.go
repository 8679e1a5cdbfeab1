package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/hint"
)

// Index is git with an index that is not the checkout's.
type Index struct {
	Runner
	File string
	hash change.Hash
}

// newIndex returns a temporary index that fill has prepared. The caller removes it.
func (r *Repo) newIndex(fill func(Index) error) (Index, error) {
	dir, err := os.MkdirTemp("", tempIndexes)
	if err != nil {
		return Index{}, hint.Errorf("cannot make a temporary folder: %w", err).
			Hint("set TMPDIR to a folder that you can write to")
	}
	file := filepath.Join(dir, "index")
	index := Index{r.Git.WithEnv("GIT_INDEX_FILE=" + file), file, r.Hash}
	if err := fill(index); err != nil {
		index.Remove()
		return Index{}, err
	}
	return index, nil
}

// Remove deletes the index.
func (t Index) Remove() {
	if t.File != "" {
		_ = os.RemoveAll(filepath.Dir(t.File))
	}
}

// indexOf returns an index that holds all of a tree, also in a sparse checkout.
func (r *Repo) indexOf(ctx context.Context, tree string) (Index, error) {
	return r.newIndex(func(index Index) error { return index.ReadTree(ctx, tree) })
}

// IndexFile returns the bytes of an index that holds all of a tree. It has git leave the skipped paths out of the working tree.
func (r *Repo) IndexFile(ctx context.Context, tree string, skipped []string) (string, error) {
	index, err := r.indexOf(ctx, tree)
	if err != nil {
		return "", err
	}
	defer index.Remove()
	if err := index.Skip(ctx, skipped); err != nil {
		return "", err
	}
	data, err := os.ReadFile(index.File)
	return string(data), err
}

// ReadTree fills the index, and touches no file.
func (g Runner) ReadTree(ctx context.Context, tree string) error {
	return g.notSparse().WithConfig("core.untrackedCache=false").Run(ctx, "read-tree", tree)
}

// Stage sets or removes entries, and looks at no file.
func (t Index) Stage(ctx context.Context, files Files) error {
	if len(files) == 0 {
		return nil
	}
	var lines []string
	for _, path := range files.Paths() {
		i := files[path]
		if !i.Exists() {
			i.ID = strings.Repeat("0", 2*t.hash.New("", 0).Size())
		}
		lines = append(lines, fmt.Sprintf("%o %s\t%s", i.Mode, i.ID, path))
	}
	return t.WithInput(JoinNUL(lines)).Run(ctx, "update-index", "-z", "--index-info")
}

// CopyIndex returns a copy of the checkout's index.
func (r *Repo) CopyIndex() (Index, error) {
	return r.newIndex(func(index Index) error {
		if err := CopyWithTime(filepath.Join(r.GitDir, "index"), index.File); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	})
}

// CopyWithTime copies a file with its time, from which git knows which entries of an index to doubt.
func CopyWithTime(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o666); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// IndexEntries returns the mode, id and stage of each path in the index, as text.
func (g Runner) IndexEntries(ctx context.Context) (map[string]string, error) {
	lines, err := g.List(ctx, "ls-files", "--stage", "-z")
	entries := make(map[string]string, len(lines))
	for _, line := range lines {
		entry, path, _ := strings.Cut(line, "\t")
		entries[path] = entry
	}
	return entries, err
}

// Unfiltered returns the index with every filter turned off.
func (t Index) Unfiltered() Index {
	t.Drivers = NoDrivers
	return t
}
