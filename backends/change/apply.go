package change

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// TempPrefix begins the name of a file that is about to replace another.
// Such a file is never part of a folder.
const TempPrefix = ".berth-tmp-"

// Apply implements [Files]. It never writes through a link, and a file that
// it replaces is either the old one or the new one at every moment.
func (f *Folder) Apply(ctx context.Context, files Source) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := os.MkdirAll(f.top, 0o777); err != nil {
		return err
	}
	top, err := os.OpenRoot(f.top)
	if err != nil {
		return err
	}
	w := &writer{borrowed: f.options.Borrowed, open: []openDir{{root: top}}, vacated: map[string]bool{}}
	defer w.closeFrom(0)
	var written []string
	defer func() { f.settle(written) }()
	return files(func(file File, content io.Reader) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := f.applyFile(w, file, content); err != nil {
			return fmt.Errorf("cannot write %q: %w", file.Path, err)
		}
		delete(f.changed, file.Path)
		written = append(written, file.Path)
		return nil
	})
}

// settle trusts all but the last of the files that Apply wrote. Nothing else
// writes while it runs, and doubt would cost a second read of every file.
func (f *Folder) settle(paths []string) {
	for _, path := range paths {
		if e := f.files[path]; e.ID != "" {
			e.Stamp = e.Stamp.settle()
			f.files[path] = e
		}
	}
}

func (f *Folder) applyFile(w *writer, file File, content io.Reader) error {
	if err := file.Check(); err != nil {
		return err
	}
	switch {
	case f.foreign(file.Path):
		return nil
	case slices.ContainsFunc(f.options.Foreign, func(top string) bool { return file.Exists() && Within(top, file.Path) }):
		return errors.New("there is a mount below it")
	case !file.Exists():
		f.forgetFile(file.Path)
		return w.remove(file.Path)
	}
	info, err := w.write(file, content)
	if err != nil {
		return err
	}
	f.forgetDir(file.Path)
	f.remember(file.Path, entry{Mode: file.Mode, ID: file.ID, Stamp: stampOf(info)})
	return nil
}

// writer keeps the folders above the latest path open, since files arrive in order.
type writer struct {
	borrowed bool
	open     []openDir
	// vacated holds, in lower case, the folders that files were to be removed from.
	vacated map[string]bool
	// removing says that the open folders were entered for a removal, under names that a write may change.
	removing bool
}

type openDir struct {
	path  string
	root  *os.Root
	fresh bool // made by this writer, so nothing in it needs replacing
}

func (w *writer) closeFrom(depth int) {
	for _, d := range w.open[depth:] {
		_ = d.root.Close() // opened for reading
	}
	w.open = w.open[:depth]
}

// enter opens the folder at path. With create it makes what is missing, and
// replaces a file or link that stands in the way.
func (w *writer) enter(path string, create bool) (openDir, error) {
	for depth, d := range w.open {
		if depth > 0 && !strings.HasPrefix(path+"/", d.path+"/") {
			w.closeFrom(depth)
			break
		}
	}
	for {
		parent := w.open[len(w.open)-1]
		if parent.path == path {
			return parent, nil
		}
		name, _, _ := strings.Cut(path[len(Join(parent.path, "")):], "/")
		child, err := w.descend(parent, name, create)
		if err != nil {
			return openDir{}, err
		}
		w.open = append(w.open, child)
	}
}

func (w *writer) descend(parent openDir, name string, create bool) (child openDir, err error) {
	child.path = Join(parent.path, name)
	info, err := parent.root.Lstat(name)
	switch {
	case err == nil && info.IsDir():
		if info.Mode()&0o700 != 0o700 && !w.borrowed {
			err = parent.root.Chmod(name, info.Mode()|0o700)
		}
		// Where files move from "Dir" to "dir", an ignored file may have kept the old folder.
		if err == nil && create && w.vacated[strings.ToLower(child.path)] {
			if old := otherSpelling(parent.root, name); old != "" {
				err = parent.root.Rename(old, name)
			}
		}
	case !create:
		err = fs.ErrNotExist
	case err == nil && w.borrowed:
		err = fmt.Errorf("the file %q is in the way", child.path)
	default:
		_ = parent.root.Remove(name) // Mkdir reports what is still there
		child.fresh, err = true, parent.root.Mkdir(name, 0o777)
	}
	if err == nil {
		child.root, err = parent.root.OpenRoot(name)
	}
	return child, err
}

// remove deletes a file, and the folders that this leaves empty. It spares a file whose name is in another case.
func (w *writer) remove(path string) error {
	parent, name := Split(path)
	for dir := strings.ToLower(parent); dir != "" && !w.vacated[dir]; dir, _ = Split(dir) {
		w.vacated[dir] = true
	}
	w.removing = true
	d, err := w.enter(parent, false)
	var info fs.FileInfo
	if err == nil {
		info, err = d.root.Lstat(name)
	}
	if missing(err) || err == nil && (info.IsDir() || otherSpelling(d.root, name) != "") {
		return nil
	}
	if err == nil {
		err = d.root.Remove(name)
	}
	for depth := len(w.open) - 1; err == nil && depth > 0; depth-- {
		_, name := Split(w.open[depth].path)
		if w.open[depth-1].root.Remove(name) != nil {
			break
		}
		w.closeFrom(depth)
	}
	return err
}

func (w *writer) write(file File, content io.Reader) (fs.FileInfo, error) {
	parent, name := Split(file.Path)
	if w.removing {
		w.closeFrom(1)
		w.removing = false
	}
	d, err := w.enter(parent, true)
	if err != nil {
		return nil, err
	}
	if d.fresh {
		err = w.create(d.root, name, file.Mode, content)
	}
	if !d.fresh || errors.Is(err, fs.ErrExist) { // names may differ in case alone
		err = w.replace(d.root, name, file.Mode, content)
	}
	if err != nil {
		return nil, err
	}
	return d.root.Lstat(name)
}

func (w *writer) replace(dir *os.Root, name string, mode Mode, content io.Reader) error {
	// With one name for all, a write that is made again after a crash takes away what that left.
	const temp = TempPrefix + "next"
	_ = dir.Remove(temp)
	err := w.create(dir, temp, mode, content)
	if old, statErr := dir.Lstat(name); err == nil && statErr == nil {
		switch {
		case old.IsDir() && w.borrowed:
			err = dir.Remove(name)
		case old.IsDir():
			err = dir.RemoveAll(name)
		case otherSpelling(dir, name) != "": // which a rename would keep
			err = dir.Remove(name)
		case mode != Symlink && modeOf(old) == mode:
			err = dir.Chmod(temp, old.Mode().Perm())
		}
	}
	if err == nil {
		err = dir.Rename(temp, name)
	}
	if err != nil {
		_ = dir.Remove(temp) // the first error is the one to report
	}
	return err
}

func (w *writer) create(dir *os.Root, name string, mode Mode, content io.Reader) error {
	if mode == Symlink {
		target, err := io.ReadAll(io.LimitReader(content, maxPathLength+1))
		if err != nil {
			return err
		}
		return dir.Symlink(string(target), name)
	}
	perm := fs.FileMode(0o666)
	if mode == Executable {
		perm = 0o777
	}
	// O_NONBLOCK means nothing to a plain file, and spares the four calls with which Go sets and clears it.
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
	if err != nil {
		return err
	}
	if err = errors.Join(Copy(file, content), file.Close()); err != nil {
		_ = dir.Remove(name) // half a file would pass for a command's work
	}
	return err
}
