package change

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
)

const maxIgnoreFileSize = 16 << 20

// refresh looks at what the watcher reports, or else at everything.
func (f *Folder) refresh() error {
	paths, complete := f.watcher.drain()
	if !complete || !f.watched {
		return f.scanTop()
	}
	for i, path := range paths {
		if parent, name := Split(path); name == IgnoreFile {
			paths[i] = parent
		}
	}
	paths = slices.AppendSeq(paths, maps.Keys(f.linked))
	slices.Sort(paths) // a folder comes before what it holds
	for _, path := range slices.Compact(paths) {
		parent, _ := Split(path)
		if path == "" {
			return f.scanTop()
		}
		if d := f.dirs[parent]; d != nil {
			f.scan(path, d)
		}
	}
	if f.newLink {
		return f.scanTop()
	}
	return nil
}

func (f *Folder) scanTop() error {
	clear(f.linked)
	err := f.scanDir("", f.outer, false)
	f.watched, f.newLink = err == nil && f.probed, false
	if missing(err) {
		f.forget("")
		return nil
	}
	return err
}

// scan looks at one name in the folder parent, and at all below it.
func (f *Folder) scan(path string, parent *dir) {
	if _, name := Split(path); name == ".git" || strings.HasPrefix(name, TempPrefix) {
		return
	}
	info, err := os.Lstat(f.abs(path))
	if err != nil {
		f.fail(path, err)
		return
	}
	if hardLinked(info) {
		f.newLink = f.newLink || !f.linked[path] || f.files[path].Stamp.Inode != stampOf(info).Inode
	}
	ignored := parent.ignored || parent.rules.ignore(path, info.IsDir(), matcher{f.options.IgnoreCase})
	switch {
	case ignored && !f.tracks(path) && (!info.IsDir() || !f.tracks(path+"/")):
		f.forget(path)
	case f.foreign(path):
		f.fail(path, errForeign)
	case info.IsDir():
		if err := f.scanDir(path, parent.rules, ignored); err != nil {
			f.fail(path, err)
		}
	case modeOf(info) == Gone:
		f.forget(path)
	default:
		f.forgetDir(path)
		f.scanFile(path, info)
		if hardLinked(info) {
			f.linked[path] = true
		}
	}
}

func (f *Folder) scanDir(path string, outer *rules, ignored bool) error {
	// The watch comes first, so that nothing falls between it and the listing.
	f.watcher.add(f.abs(path), path)
	names, err := readNames(f.abs(path))
	if err != nil {
		return err
	}
	if path == "" {
		f.probeCase(names)
	}
	f.forgetFile(path)
	d := f.dirAt(path)
	d.rules, d.ignored = outer, ignored
	if _, found := slices.BinarySearch(names, IgnoreFile); found && !ignored {
		d.rules = outer.with(path, f.readIgnoreFile(path))
	}
	for name := range d.names {
		if _, found := slices.BinarySearch(names, name); !found {
			f.forget(Join(path, name))
		}
	}
	for _, name := range names {
		if child := Join(path, name); !ignored || f.tracks(child) || f.tracks(child+"/") {
			f.scan(child, d)
		} else {
			f.forget(child)
		}
	}
	return nil
}

func readNames(dir string) ([]string, error) {
	d, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	names, err := d.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// readIgnoreFile, like git, finds no rules in a link or an unreadable file.
func (f *Folder) readIgnoreFile(dir string) string {
	content, _, err := f.open(Join(dir, IgnoreFile), Regular)
	if err != nil {
		return ""
	}
	defer content.Close()
	text, _ := io.ReadAll(io.LimitReader(content, maxIgnoreFileSize))
	return string(text)
}

func (f *Folder) scanFile(path string, info fs.FileInfo) {
	old, now := f.files[path], entry{Mode: modeOf(info), Stamp: stampOf(info)}
	if old.Mode == now.Mode && old.Stamp.Settled && old.Stamp.matches(info) {
		return
	}
	content, size, err := f.open(path, now.Mode)
	if err == nil {
		defer content.Close()
		now.ID, err = f.options.Hash.Sum(content, size)
	}
	if err != nil {
		f.fail(path, err)
		return
	}
	f.remember(path, now)
	if old.Mode != now.Mode || old.ID != now.ID {
		f.changed[path] = true
	}
}

// open returns a file's content. It neither follows a link nor waits on a
// pipe, whatever has taken the file's place since it was looked at.
func (f *Folder) open(path string, mode Mode) (io.ReadCloser, int64, error) {
	if mode == Symlink {
		target, err := os.Readlink(f.abs(path))
		return io.NopCloser(strings.NewReader(target)), int64(len(target)), err
	}
	file, err := os.OpenFile(f.abs(path), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = fs.ErrNotExist
	case info.Size() > MaxFileSize:
		err = fmt.Errorf("larger than %d MiB", MaxFileSize>>20)
	default:
		return limitedFile{io.LimitReader(file, info.Size()), file}, info.Size(), nil
	}
	return nil, 0, errors.Join(err, file.Close())
}

type limitedFile struct {
	io.Reader
	io.Closer
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// fail records that path is gone or cannot be read.
func (f *Folder) fail(path string, err error) {
	if missing(err) {
		f.forget(path)
		return
	}
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if f.files[path].Problem != err.Error() {
		f.remember(path, entry{Mode: Unreadable, Problem: err.Error()})
		f.changed[path] = true
	}
}

func (f *Folder) dirAt(path string) *dir {
	d := f.dirs[path]
	if d == nil {
		d = &dir{names: map[string]bool{}}
		f.dirs[path] = d
		if path != "" {
			parent, name := Split(path)
			f.dirAt(parent).names[name] = true
		}
	}
	return d
}

func (f *Folder) remember(path string, e entry) {
	parent, name := Split(path)
	f.dirAt(parent).names[name] = true
	f.files[path] = e
}

func (f *Folder) forget(path string) {
	f.forgetFile(path)
	f.forgetDir(path)
	if parent, name := Split(path); f.dirs[parent] != nil {
		delete(f.dirs[parent].names, name)
	}
}

func (f *Folder) forgetFile(path string) {
	if _, known := f.files[path]; known {
		delete(f.files, path)
		f.changed[path] = true
	}
}

func (f *Folder) forgetDir(path string) {
	if d := f.dirs[path]; d != nil {
		for name := range d.names {
			f.forget(Join(path, name))
		}
		delete(f.dirs, path)
	}
}
