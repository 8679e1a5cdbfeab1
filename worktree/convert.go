package worktree

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/backends/change"
)

// smudged is a temporary folder of files as git would check them out, by tree.
type smudged struct {
	mu  sync.Mutex
	dir string
	// parent is where dir is made: not in /tmp, which may be memory.
	parent string
}

// checkOut returns a folder that holds the given paths of a tree.
func (s *smudged) checkOut(ctx context.Context, r *Repo, tree string, paths []string) (dir string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(paths) == 0 {
		return "", nil
	}
	if s.dir == "" {
		if s.dir, err = os.MkdirTemp(s.parent, "checkout-"); err != nil {
			return "", err
		}
	}
	dir = filepath.Join(s.dir, tree)
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Lstat(filepath.Join(dir, path))
		return err == nil
	})
	if len(paths) == 0 {
		return dir, nil
	}
	index, err := r.indexOf(ctx, tree)
	if err != nil {
		return "", err
	}
	defer index.remove()
	g := r.awayFromCheckout(index).set("lfs.skipDownloadErrors=true") // a pointer is better than no session
	return dir, g.input(joinNUL(paths)).do(ctx, "checkout-index", "--force", "--prefix="+dir+"/", "-z", "--stdin")
}

func (s *smudged) remove() error { return os.RemoveAll(s.dir) }

// fromDisk yields files from a folder on the host.
func fromDisk(dir string, files items) change.Source {
	return func(visit change.Visit) error {
		for _, path := range files.paths() {
			err := readFrom(dir, path, func(content *os.File, _ int64) error { return visit(files[path].file(path), content) })
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func readFrom(dir, path string, use func(content *os.File, size int64) error) error {
	file, err := os.Open(filepath.Join(dir, path))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return use(file, info.Size())
}

// asCheckedOut returns those of a tree's files that a checkout has with other
// bytes. It stores them, unless standIn takes over a filtered one.
func (w *Worktree) asCheckedOut(ctx context.Context, tree string, files items, standIn func(path, content string)) (items, error) {
	attrs, err := w.repo.attributesIn(ctx, tree, files)
	if err != nil {
		return nil, err
	}
	paths := w.repo.converted(files, attrs)
	dir, err := w.smudged.checkOut(ctx, w.repo, tree, paths)
	changes := items{}
	for i := 0; i < len(paths) && err == nil; i++ {
		path := paths[i]
		err = readFrom(dir, path, func(content *os.File, size int64) error {
			id, err := w.repo.Hash.Sum(content, size)
			switch {
			case err != nil || id == files[path].id:
			case standIn != nil && w.repo.filtered(attrs[path]):
				standIn(path, id)
			default:
				id, err = w.objects.writeFrom("blob", content, size)
				changes[path] = item{files[path].mode, id}
			}
			return err
		})
	}
	return changes, err
}

// clean returns a file of exact bytes as `git add` would store it.
func (w *Worktree) clean(ctx context.Context, path string, file item, a attributes) (item, error) {
	if !w.repo.recoded(a) {
		if convert, err := w.normalises(path, file, a); err != nil || !convert {
			return file, err
		}
	}
	store := func(strict bool) (cleaned item, err error) {
		cleaned.mode = file.mode
		err = w.objects.readEach([]string{file.id}, func(_ int, content io.Reader, _ int64) (err error) {
			cleaned.id, err = w.repo.cleanContent(ctx, path, a, content, strict)
			return err
		})
		return cleaned, err
	}
	cleaned, err := store(true)
	if !w.repo.filtered(a) || err == nil && w.repo.git.drivers != noDrivers {
		return cleaned, err
	}
	// Unless the filter is required, git stores the file without it.
	if cleaned, err = store(false); err == nil {
		w.extras.noteUnfiltered(cleaned.id)
	}
	return cleaned, err
}

// normalises reports whether git might change a file's line endings.
func (w *Worktree) normalises(path string, file item, a attributes) (bool, error) {
	always := a["text"] == "set" || a.has("crlf") || a["text"] == "" && a.has("eol")
	guesses := a["text"] == "auto" || w.repo.enabled("core.autocrlf") || strings.EqualFold(w.repo.config()["core.autocrlf"], "input")
	if a["text"] == "unset" || !always && !guesses {
		return false, nil
	}
	if found, err := w.objects.holdsCR(file); err != nil || !found || always {
		return found, err
	}
	// Where git guesses, it leaves a file that was committed with CRLF as it is.
	before, err := w.objects.lookup(w.base.tree, path)
	if err != nil || !before.isFile() {
		return true, err
	}
	found, err := w.objects.holdsCR(before)
	return !found, err
}

func (o *objects) holdsCR(file item) (bool, error) {
	var finder crFinder
	err := o.readEach([]string{file.id}, func(_ int, content io.Reader, _ int64) error {
		_, err := io.Copy(&finder, content)
		return err
	})
	return finder.found, err
}

type crFinder struct{ found bool }

func (f *crFinder) Write(p []byte) (int, error) {
	f.found = f.found || bytes.IndexByte(p, '\r') >= 0
	return len(p), nil
}
