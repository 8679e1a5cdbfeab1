package worktree

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
)

// Bounds on the search for placeholders. A placeholder beyond them stays, for the review to flag.
const (
	largestRestored = 8 << 20
	// The included files are read from the sandbox at each step, since it does not report what git ignores.
	largestWatched = 256 << 10
	mostWatched    = 64
	mostSearched   = 2000
)

// Secrets knows the secrets in texts, and their placeholders.
type Secrets interface {
	HasSecret(text string) bool
	// MayHoldPlaceholder is cheap.
	MayHoldPlaceholder(text string) bool
	// Restore returns a file's text with the secrets of its earlier text in place of their placeholders.
	Restore(text, earlier string) string
}

// A restorer puts secrets back into the files that held them, where an agent has written their placeholders.
type restorer struct {
	*timeline
	secrets Secrets
	asked   atomic.Bool
	// watched has the included files that hold secrets, each with its text in the checkout. It is nil until its first use.
	watched map[string]string
}

// RestorePlaceholders has all further work of the session, also in later processes, first get its secrets back:
// in the sandbox, in each checkpoint and in the agent's commits. It may be called at any time.
func (w *Worktree) RestorePlaceholders() { w.timeline.restorer.asked.Store(true) }

func (r *restorer) isOn() bool { return r.secrets != nil && (r.asked.Load() || r.extras.Restores) }

// restoreWork restores the files in which a sandbox's tree differs from the last checkpoint, and its included files.
// It returns the tree that the sandbox has then.
func (r *restorer) restoreWork(ctx context.Context, workspace change.Files, tree string) (string, error) {
	if !r.isOn() {
		return tree, nil
	}
	if !r.extras.Restores { // after a crash, the next process takes in the last step
		r.extras.Restores = true
		if err := r.extras.Save(); err != nil {
			return "", err
		}
	}
	if err := r.restoreIncluded(ctx, workspace); err != nil || tree == r.last.Tree {
		return tree, err
	}
	changes, err := r.objects.Diff(r.last.Tree, tree)
	if err != nil {
		return "", err
	}
	restored, err := r.restoreFiles(ctx, changes, r.last.Tree)
	if err != nil || len(restored) == 0 {
		return tree, err
	}
	if err := r.writer.Apply(ctx, workspace, restored, nil); err != nil {
		return "", err
	}
	for path, file := range restored {
		restored[path] = r.extras.EntryOf(file.File(path))
	}
	return r.objects.EditTree(tree, restored)
}

// restoreFiles returns those of the changes to a tree that had placeholders, with their secrets. A file has held
// the secrets that it has in that tree, in the last checkpoint or in the first.
func (r *restorer) restoreFiles(ctx context.Context, changes git.Files, tree string) (git.Files, error) {
	if !r.isOn() {
		return nil, nil
	}
	earlier := map[string][]git.Entry{}
	paths := changes.Filter(func(_ string, now git.Entry) bool { return now.IsFile() }).Paths()
	for _, source := range slices.Compact([]string{tree, r.last.Tree, r.first.Tree}) {
		files, err := r.objects.LookupAll(source, paths)
		if err != nil {
			return nil, err
		}
		for path, file := range files {
			if file.IsFile() && !slices.Contains(earlier[path], file) {
				earlier[path] = append(earlier[path], file)
			}
		}
	}
	suspects, err := r.findSuspects(changes, slices.Sorted(maps.Keys(earlier)))
	if err != nil {
		return nil, err
	}
	restored := git.Files{}
	for _, path := range suspects {
		file, err := r.restoreFile(ctx, path, changes[path], earlier[path])
		if err != nil {
			return nil, err
		}
		if file != changes[path] {
			restored[path] = file
		}
	}
	return restored, nil
}

// findSuspects returns those of the paths whose files may hold a placeholder.
func (r *restorer) findSuspects(files git.Files, paths []string) (suspects []string, err error) {
	ids := make([]string, len(paths))
	for i, path := range paths {
		ids[i] = files[path].ID
	}
	err = r.objects.ReadStarts(ids, largestRestored, func(i int, text string) {
		if len(text) < largestRestored && r.secrets.MayHoldPlaceholder(text) {
			suspects = append(suspects, paths[i])
		}
	})
	return suspects, err
}

func (r *restorer) restoreFile(ctx context.Context, path string, file git.Entry, earlier []git.Entry) (git.Entry, error) {
	text, err := r.objects.ReadStart(file.ID, largestRestored)
	if err != nil {
		return file, err
	}
	for _, version := range earlier {
		held, err := r.textInSandbox(ctx, path, version)
		if err != nil {
			return file, err
		}
		text = r.secrets.Restore(text, held)
	}
	file.ID, err = r.objects.WriteBlob(strings.NewReader(text))
	return file, err
}

// textInSandbox returns what a sandbox has for a stored file. For a stand-in, that is what the filter makes of it.
func (r *restorer) textInSandbox(ctx context.Context, path string, file git.Entry) (string, error) {
	if r.extras.StandIns[path].Blob != file.ID {
		return r.objects.ReadStart(file.ID, largestRestored)
	}
	dir, err := r.scratch.CheckOut(ctx, r.repo, r.writer.Base, []string{path})
	return readSmallFile(filepath.Join(dir, path), largestRestored), err
}

// restoreIncluded gives the sandbox's included files the secrets that they have in the checkout.
func (r *restorer) restoreIncluded(ctx context.Context, workspace change.Files) error {
	if r.watched == nil {
		r.watched = r.includedWithSecrets()
	}
	if len(r.watched) == 0 {
		return nil
	}
	restored := git.Files{}
	texts := map[string]string{}
	err := workspace.Fetch(ctx, slices.Sorted(maps.Keys(r.watched)), func(f change.File, content io.Reader) error {
		held, isWatched := r.watched[f.Path]
		if !isWatched || !git.EntryOf(f).IsFile() {
			return nil
		}
		data, err := io.ReadAll(io.LimitReader(content, 2*largestWatched))
		if err != nil || len(data) == 2*largestWatched || !r.secrets.MayHoldPlaceholder(string(data)) {
			return err
		}
		if text := r.secrets.Restore(string(data), held); text != string(data) {
			restored[f.Path] = git.EntryOf(f)
			texts[f.Path] = text
		}
		return nil
	})
	if err != nil || len(restored) == 0 {
		return err
	}
	// The texts do not pass through the object store, which must not have an included file.
	return workspace.Apply(ctx, func(visit change.Visit) error {
		for _, path := range restored.Paths() {
			file := restored[path].File(path)
			file.ID, _ = r.repo.Hash.Sum(strings.NewReader(texts[path]), int64(len(texts[path]))) // reading memory cannot fail
			if err := visit(file, strings.NewReader(texts[path])); err != nil {
				return err
			}
		}
		return nil
	})
}

// includedWithSecrets begins at the top of the checkout, since a pattern may take in all of node_modules.
func (r *restorer) includedWithSecrets() map[string]string {
	paths := slices.SortedFunc(maps.Keys(r.extras.Included), func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
	})
	found := map[string]string{}
	for _, path := range paths[:min(len(paths), mostSearched)] {
		if len(found) == mostWatched {
			break
		}
		if text := readSmallFile(filepath.Join(r.repo.Top, path), largestWatched); r.secrets.HasSecret(text) {
			found[path] = text
		}
	}
	return found
}

// readSmallFile returns nothing for a file that is missing, too large or no plain file.
func readSmallFile(name string, largest int64) string {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	data, _ := os.ReadFile(name) // a file that cannot be read has given the sandbox no secret
	return string(data)
}
