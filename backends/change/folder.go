package change

import (
	"context"
	"encoding/gob"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Options say how a [Folder] is read and written.
type Options struct {
	Hash Hash
	// Ignore holds the rules that apply below those of the folder's own ignore files.
	Ignore []byte
	// IgnoreCase has all the rules match in any letter case, as git's core.ignoreCase does.
	IgnoreCase bool
	// Cache is a file that saves hashing unchanged files again after Close.
	Cache string
	// Watch has the kernel report changes where it can, in place of scans.
	Watch bool
	// Borrowed says that the folder is the user's own. Apply then fails
	// rather than remove files that it was not told to.
	Borrowed bool
	// Foreign are paths that belong to somebody else, whatever the ignore rules
	// say. They count as unreadable, and nothing at or below them is written.
	Foreign []string
}

// Folder is [Files] on this machine.
type Folder struct {
	top     string
	options Options

	mu      sync.Mutex
	outer   *rules
	tracked map[string]bool // tracked files and, with a final slash, the folders above them
	files   map[string]entry
	dirs    map[string]*dir
	changed map[string]bool
	watcher *watcher // nil where the folder is scanned
	// caseless says that the disk ignores letter case, and probed that this is known.
	caseless, probed bool
	// watched says that a scan has put the watches in place.
	watched bool
	// A file with several names changes under one without any event for the
	// others. linked holds those that are known, and newLink says that there may be more.
	linked  map[string]bool
	newLink bool
}

// entry is what was last seen of a file. Its fields are stored in the cache.
type entry struct {
	Mode    Mode
	ID      string
	Problem string
	Stamp   stamp
}

type dir struct {
	names   map[string]bool
	rules   *rules
	ignored bool // only tracked files count in here
}

// Open returns the folder at top, which need not exist yet.
func Open(top string, options Options) *Folder {
	f := &Folder{
		top:     top,
		options: options,
		files:   map[string]entry{},
		dirs:    map[string]*dir{},
		changed: map[string]bool{},
		linked:  map[string]bool{},
	}
	f.outer = f.outer.with("", string(options.Ignore))
	if options.Watch {
		f.watcher = newWatcher()
	}
	f.loadCache()
	return f
}

// List implements [Files].
func (f *Folder) List(_ context.Context, tracked []string) ([]File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if names, err := readNames(f.top); err == nil {
		f.probeCase(names)
	}
	f.tracked = map[string]bool{}
	for _, path := range tracked {
		if f.caseless {
			path = strings.ToLower(path)
		}
		f.tracked[path] = true
		for dir, _ := Split(path); dir != "" && !f.tracked[dir+"/"]; dir, _ = Split(dir) {
			f.tracked[dir+"/"] = true
		}
	}
	f.watcher.drain()
	if err := f.scanTop(); err != nil {
		return nil, err
	}
	clear(f.changed)
	return f.all(), nil
}

// tracks reports whether a path is among f.tracked, in a spelling that the disk takes for it.
func (f *Folder) tracks(path string) bool {
	return f.tracked[path] || f.caseless && f.tracked[strings.ToLower(path)]
}

// probeCase stops watching a disk that ignores case, given the sorted names at the
// top. Events there name a file as the command did, and not as the folder lists it.
func (f *Folder) probeCase(names []string) {
	if f.probed {
		return
	}
	f.caseless, f.probed = ignoresCase(f.top, names)
	if f.caseless {
		f.watcher.close()
		f.watcher = nil
	}
}

// Peek returns the files that count now. Changes still reports the changed ones.
func (f *Folder) Peek() ([]File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.refresh()
	return f.all(), err
}

// Changes implements [Files].
func (f *Folder) Changes(ctx context.Context, visit Visit) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.refresh(); err != nil {
		return err
	}
	return f.send(ctx, slices.Sorted(maps.Keys(f.changed)), visit)
}

// Fetch implements [Files].
func (f *Folder) Fetch(ctx context.Context, paths []string, visit Visit) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	dirs, respelled := map[string]bool{"": true}, f.respelled(paths)
	for _, path := range paths {
		parent, _ := Split(path)
		if info, err := os.Lstat(f.abs(path)); f.foreign(path) {
			f.fail(path, errForeign)
		} else if err != nil || modeOf(info) == Gone || respelled[path] || !f.isDir(parent, dirs) {
			f.forgetFile(path)
		} else {
			f.scanFile(path, info)
		}
	}
	return f.send(ctx, paths, visit)
}

// respelled returns those of paths that differ only in case from another of them,
// and that the disk does not list so. Both would otherwise stand for the one file.
func (f *Folder) respelled(paths []string) map[string]bool {
	spellings := map[string][]string{}
	for _, path := range paths {
		key := strings.ToLower(path)
		spellings[key] = append(spellings[key], path)
	}
	respelled, listings := map[string]bool{}, map[string][]string{}
	for _, twins := range spellings {
		if len(twins) == 1 {
			continue
		}
		unlisted := slices.DeleteFunc(slices.Clone(twins), func(path string) bool { return f.isListed(path, listings) })
		for _, path := range unlisted {
			respelled[path] = len(unlisted) < len(twins)
		}
	}
	return respelled
}

// isListed reports whether the disk spells each name in path as path does.
func (f *Folder) isListed(path string, listings map[string][]string) bool {
	if path == "" {
		return true
	}
	parent, name := Split(path)
	if _, read := listings[parent]; !read {
		listings[parent], _ = readNames(f.abs(parent)) // what cannot be read lists nothing
	}
	_, listed := slices.BinarySearch(listings[parent], name)
	return listed && f.isListed(parent, listings)
}

var errForeign = errors.New("it is a mount, or a folder of Berth's own")

func (f *Folder) foreign(path string) bool {
	return slices.ContainsFunc(f.options.Foreign, func(top string) bool { return Within(path, top) })
}

// isDir reports whether path is a folder with no link above it.
func (f *Folder) isDir(path string, known map[string]bool) bool {
	if _, ok := known[path]; !ok {
		parent, _ := Split(path)
		info, err := os.Lstat(f.abs(path))
		known[path] = err == nil && info.IsDir() && f.isDir(parent, known)
	}
	return known[path]
}

// Close stops watching and saves the cache.
func (f *Folder) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watcher.close()
	f.watcher = nil
	if f.options.Cache == "" {
		return nil
	}
	_ = os.RemoveAll(f.options.Cache) // commands may have put anything there, which Create then reports
	cache, err := os.Create(f.options.Cache)
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(cache).Encode(f.files), cache.Close())
}

// loadCache does without a cache that is missing or cut short.
func (f *Folder) loadCache() {
	cache, err := os.OpenFile(f.options.Cache, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer cache.Close()
	var files map[string]entry
	if gob.NewDecoder(cache).Decode(&files) == nil {
		for path, e := range files {
			f.remember(path, e)
		}
	}
}

func (f *Folder) abs(path string) string { return f.top + "/" + path }

func (f *Folder) file(path string) File {
	e := f.files[path]
	return File{Path: path, Mode: e.Mode, ID: e.ID, Problem: e.Problem}
}

func (f *Folder) all() []File {
	files := make([]File, 0, len(f.files))
	for _, path := range slices.Sorted(maps.Keys(f.files)) {
		files = append(files, f.file(path))
	}
	return files
}

func (f *Folder) send(ctx context.Context, paths []string, visit Visit) error {
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := f.sendFile(path, visit); err != nil {
			return err
		}
		delete(f.changed, path)
	}
	return nil
}

func (f *Folder) sendFile(path string, visit Visit) error {
	if f.file(path).Exists() {
		content, _, err := f.open(path, f.files[path].Mode)
		if err == nil {
			defer content.Close()
			defer f.doubt(path)
			return visit(f.file(path), content)
		}
		f.fail(path, err)
	}
	return visit(f.file(path), strings.NewReader(""))
}

// doubt makes sure that a file which was written while it was being sent is
// sent again, even if it ends up with the content that it had before.
func (f *Folder) doubt(path string) {
	e := f.files[path]
	if info, err := os.Lstat(f.abs(path)); err != nil || !e.Stamp.matches(info) {
		e.ID, e.Stamp = "", stamp{}
		f.files[path] = e
	}
}
