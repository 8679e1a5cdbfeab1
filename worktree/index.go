package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/hint"
)

// tempIndex is git with an index that is not the checkout's.
type tempIndex struct {
	git
	file string
	hash change.Hash
}

func (r *Repo) newIndex() (tempIndex, error) {
	dir, err := os.MkdirTemp("", tempIndexes)
	if err != nil {
		return tempIndex{}, hint.Errorf("cannot make a temporary folder: %w", err).
			Hint("set TMPDIR to a folder that you can write to")
	}
	file := filepath.Join(dir, "index")
	return tempIndex{r.git.index(file), file, r.Hash}, nil
}

func (t tempIndex) remove() {
	if t.file != "" {
		_ = os.RemoveAll(filepath.Dir(t.file))
	}
}

// CheckWritable returns why a session could not record its work, and writes nothing to the repository.
func (r *Repo) CheckWritable() error {
	const write = 2
	if err := syscall.Access(r.objects.dir, write); err != nil {
		return hint.Errorf("cannot write to %s: %w", r.objects.dir, err).
			Hint("sessions keep their work there; use a clone of your own")
	}
	index, err := r.newIndex()
	index.remove()
	return err
}

// indexOf returns an index that holds all of a tree, also in a sparse checkout.
func (r *Repo) indexOf(ctx context.Context, tree string) (tempIndex, error) {
	index, err := r.newIndex()
	if err != nil {
		return index, err
	}
	if err := index.readTree(ctx, tree); err != nil {
		index.remove()
		return index, err
	}
	return index, nil
}

// indexFile returns the bytes of such an index.
func (r *Repo) indexFile(ctx context.Context, tree string) (string, error) {
	index, err := r.indexOf(ctx, tree)
	if err != nil {
		return "", err
	}
	defer index.remove()
	data, err := os.ReadFile(index.file)
	return string(data), err
}

// readTree fills the index, and touches no file.
func (g git) readTree(ctx context.Context, tree string) error {
	return g.set("core.sparseCheckout=false", "core.untrackedCache=false").do(ctx, "read-tree", tree)
}

// stage sets or removes entries, and looks at no file.
func (t tempIndex) stage(ctx context.Context, files items) error {
	if len(files) == 0 {
		return nil
	}
	var lines []string
	for _, path := range files.paths() {
		i := files[path]
		if !i.exists() {
			i.id = strings.Repeat("0", 2*t.hash.New("", 0).Size())
		}
		lines = append(lines, fmt.Sprintf("%o %s\t%s", i.mode, i.id, path))
	}
	return t.input(joinNUL(lines)).do(ctx, "update-index", "-z", "--index-info")
}

// copyIndex returns a copy of the checkout's index.
func (r *Repo) copyIndex() (tempIndex, error) {
	index, err := r.newIndex()
	if err != nil {
		return index, err
	}
	if err := copyWithTime(filepath.Join(r.gitDir, "index"), index.file); err != nil && !errors.Is(err, os.ErrNotExist) {
		index.remove()
		return index, err
	}
	return index, nil
}

// copyWithTime keeps the time, from which git knows which entries of an index to doubt.
func copyWithTime(from, to string) error {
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
