package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/hint"
)

const includeFile = ".worktreeinclude"

// extras is what a sandbox holds beyond its checkpoint's blobs. It is stored with gob.
type extras struct {
	// Included are the ignored files that .worktreeinclude names. No checkpoint or commit has them.
	Included map[string]bool
	// StandIns are the base's filtered files. While one is unchanged, checkpoints
	// hold its blob, so that LFS content and decrypted text stay out of the repository.
	StandIns map[string]standIn
	// Adopted are the files that children have added. They count as tracked, even where they are ignored.
	Adopted map[string]bool
	// Unfiltered are the blobs that were stored although their filter failed, or was turned off.
	Unfiltered map[string]bool
	// BeforeSetup has what each file was before a setup changed it.
	BeforeSetup map[setupFile]storedItem
	// WasLent says that a sandbox has worked in the worktree itself, and MadeByCommands has the strays that it has left there.
	WasLent        bool
	MadeByCommands map[string]bool
}

type standIn struct{ Blob, Content string }

func loadExtras(stateDir string) (e extras, err error) {
	data, err := os.ReadFile(filepath.Join(stateDir, "extras"))
	if errors.Is(err, fs.ErrNotExist) {
		return e, nil
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&e)
	}
	return e, err
}

func (e extras) save(stateDir string) error {
	if len(e.Included)+len(e.StandIns)+len(e.Adopted)+len(e.Unfiltered)+len(e.BeforeSetup) == 0 && !e.WasLent {
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(e); err != nil {
		return err
	}
	return replaceFile(filepath.Join(stateDir, "extras"), data.Bytes())
}

func (e *extras) noteUnfiltered(blob string) {
	if e.Unfiltered == nil {
		e.Unfiltered = map[string]bool{}
	}
	e.Unfiltered[blob] = true
}

// itemOf returns a file as a checkpoint holds it.
func (e extras) itemOf(f change.File) item {
	i := itemOf(f)
	if s, ok := e.StandIns[f.Path]; ok && s.Content == i.id && i.isFile() {
		i.id = s.Blob
	}
	return i
}

// prepareBase finds the extras, and returns how a checkout differs from the base's files.
func (w *Worktree) prepareBase(ctx context.Context, files items) (items, error) {
	w.extras.Included = map[string]bool{}
	w.extras.StandIns = map[string]standIn{}
	included, err := w.includedNow(ctx)
	if err != nil {
		return nil, err
	}
	for _, path := range included {
		if !files[path].exists() {
			w.extras.Included[path] = true
		}
	}
	changes, err := w.asCheckedOut(ctx, w.base.tree, files, func(path, content string) {
		w.extras.StandIns[path] = standIn{files[path].id, content}
	})
	if err != nil {
		return nil, err
	}
	return changes, w.extras.save(w.options.StateDir)
}

// whole returns a tree's files, with their blobs at hand.
func (r *Repo) whole(ctx context.Context, tree string) (items, error) {
	for key := range r.config() {
		if strings.HasSuffix(key, ".promisor") || key == "extensions.partialclone" {
			// A diff has a partial clone fetch all that it lacks at once.
			empty, err := r.objects.edit("", nil)
			if err == nil {
				err = r.git.do(ctx, "diff-tree", "-r", "--shortstat", empty, tree)
			}
			if err != nil {
				return nil, fmt.Errorf("cannot fetch the files that this partial clone lacks: %w", err)
			}
			break
		}
	}
	return r.objects.all(tree)
}

// included returns the checkout's files that are both ignored and named in .worktreeinclude.
func (r *Repo) included(ctx context.Context) ([]string, error) {
	info, err := os.Stat(filepath.Join(r.Top, includeFile))
	if r.Top == "" || err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // no file, nothing to include
	} else if info.Size() > 1<<20 {
		return nil, hint.Errorf("%s is larger than 1 MiB", includeFile).Hint("name folders or patterns there, and not each file")
	}
	named, err := r.git.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+includeFile)
	if err != nil || len(named) == 0 {
		return nil, err
	}
	for i, path := range named {
		named[i] = "./" + path // or a leading colon would be magic
	}
	ignored, err := r.git.input(joinNUL(named)).list(ctx, "check-ignore", "-z", "--stdin")
	for i, path := range ignored {
		ignored[i] = strings.TrimPrefix(path, "./")
	}
	if saidNo(err) {
		err = nil
	}
	// Git lists a nested repository as a folder, and none of its files.
	return slices.DeleteFunc(ignored, func(path string) bool { return strings.HasSuffix(path, "/") || !allowed(change.File{Path: path}) }), err
}

func (w *Worktree) fillExtras(ctx context.Context, workspace change.Files, files items) error {
	if err := w.fillSubmodules(ctx, workspace, w.repo, "", files); err != nil || len(w.extras.Included) == 0 {
		return err
	}
	checkout := change.Open(w.repo.Top, change.Options{Hash: w.repo.Hash})
	return workspace.Apply(ctx, func(visit change.Visit) error {
		return checkout.Fetch(ctx, slices.Sorted(maps.Keys(w.extras.Included)), visit)
	})
}

// fillSubmodules writes the submodules among the files of parent, which lies at prefix.
func (w *Worktree) fillSubmodules(ctx context.Context, workspace change.Files, parent *Repo, prefix string, files items) error {
	for path, i := range files.where(isSubmodule) {
		sub := parent.submodule(ctx, path, i.id)
		if sub == nil {
			w.notify(fmt.Sprintf("the submodule %s is empty in the sandbox, since your checkout lacks its commit; "+
				"`git submodule update --init --recursive` fetches it", change.Join(prefix, path)))
			continue
		}
		err := w.fillSubmodule(ctx, workspace, sub, change.Join(prefix, path), i.id)
		sub.Close()
		if err != nil {
			return fmt.Errorf("submodule %s: %w", path, err)
		}
	}
	return nil
}

func (w *Worktree) fillSubmodule(ctx context.Context, workspace change.Files, sub *Repo, prefix, commit string) error {
	tree, err := sub.objects.treeOf(commit)
	if err != nil {
		return err
	}
	files, err := sub.whole(ctx, tree)
	if err != nil {
		return err
	}
	attrs, err := sub.attributesIn(ctx, tree, files)
	if err != nil {
		return err
	}
	paths, plain := sub.converted(files, attrs), maps.Clone(files)
	dir, err := w.smudged.checkOut(ctx, sub, tree, paths)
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
		if err := sub.objects.source(plain)(inside); err != nil {
			return err
		}
		return change.Open(dir, change.Options{Hash: w.repo.Hash}).Fetch(ctx, paths, inside)
	})
	if err != nil {
		return err
	}
	return w.fillSubmodules(ctx, workspace, sub, prefix, files)
}

// submodule returns the user's clone of the submodule at path, if it has the commit.
func (r *Repo) submodule(ctx context.Context, path, commit string) *Repo {
	// A linked worktree often has not checked out what the main one has.
	for _, dir := range []string{absolute(r.git.dir, path), filepath.Join(r.Common, "..", path), filepath.Join(r.Common, "modules", path)} {
		if sub, err := Find(ctx, dir); err == nil && sub.Common != r.Common && sub.commit(ctx, commit) != "" {
			return sub
		}
	}
	return nil
}
