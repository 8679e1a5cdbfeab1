package worktree

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/hint"
)

// inMemory is the size up to which a file is not spooled to disk on its way in.
const inMemory = 4 << 20

// few is how many objects one read takes from the git process that all share.
const few = 64

// objects reads and writes a repository's objects without starting a process
// for each. It writes the loose format, which is the same in every kind of
// repository, and leaves reading, with its packs and promisors, to git.
type objects struct {
	dir    string
	hash   change.Hash
	git    git
	reader *reader
	// twinless holds the ids of the trees that are known to have no twins.
	twinless sync.Map

	mu       sync.Mutex
	unsynced []string
	trees    map[string][]treeEntry
}

func newObjects(g git, dir string, hash change.Hash) *objects {
	return &objects{dir: dir, hash: hash, git: g, reader: &reader{git: g}, trees: map[string][]treeEntry{}}
}

func (o *objects) close() { o.reader.close() }

func (o *objects) write(kind string, content []byte) (string, error) {
	return o.writeFrom(kind, bytes.NewReader(content), int64(len(content)))
}

// writeBlob stores content of unknown size, in bounded memory.
func (o *objects) writeBlob(content io.Reader) (string, error) {
	start, err := io.ReadAll(io.LimitReader(content, inMemory))
	if err != nil {
		return "", err
	}
	if len(start) < inMemory {
		return o.write("blob", start)
	}
	spool, err := os.CreateTemp(o.dir, tempObject)
	if err != nil {
		return "", err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return "", err
	}
	size, err := io.Copy(spool, io.MultiReader(bytes.NewReader(start), content))
	if err != nil {
		return "", err
	}
	return o.writeFrom("blob", spool, size)
}

func (o *objects) writeFrom(kind string, content io.ReaderAt, size int64) (string, error) {
	digest := o.hash.New(kind, size)
	if _, err := io.CopyN(digest, io.NewSectionReader(content, 0, size), size); err != nil {
		return "", err
	}
	id := hex.EncodeToString(digest.Sum(nil))
	path := filepath.Join(o.dir, id[:2], id[2:])
	// A new time keeps a running `git gc` from pruning an object that is there.
	if now := time.Now(); os.Chtimes(path, now, now) == nil {
		return id, nil
	}
	header := strings.NewReader(fmt.Sprintf("%s %d\x00", kind, size))
	if err := o.store(path, io.MultiReader(header, io.NewSectionReader(content, 0, size))); err != nil {
		return "", hint.Errorf("cannot write to the repository: %w", err).
			Hint("check its permissions, and the free space on its disk")
	}
	return id, nil
}

func (o *objects) store(path string, object io.Reader) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	info, err := os.Stat(o.dir)
	if err != nil {
		return err
	}
	// A repository that a group shares has that in the mode of its folders.
	if err := os.Mkdir(filepath.Dir(path), 0o777); err == nil {
		_ = os.Chmod(filepath.Dir(path), info.Mode())
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), tempObject)
	if err != nil {
		return err
	}
	err = errors.Join(compress(temp, object), temp.Chmod(info.Mode()&0o444), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	o.unsynced = append(o.unsynced, path)
	return nil
}

// compressor takes over a megabyte, so the sessions of a process share a few.
type compressor struct {
	deflate  *zlib.Writer
	buffered *bufio.Writer
	chunk    []byte
}

var compressors = sync.Pool{New: func() any {
	deflate, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is a valid one
	return &compressor{deflate, bufio.NewWriterSize(nil, 64<<10), make([]byte, 32<<10)}
}}

func compress(to io.Writer, from io.Reader) error {
	c := compressors.Get().(*compressor)
	defer compressors.Put(c)
	c.buffered.Reset(to)
	c.deflate.Reset(c.buffered)
	// The wrapper hides a WriteTo, which would make a buffer of its own.
	if _, err := io.CopyBuffer(c.deflate, struct{ io.Reader }{from}, c.chunk); err != nil {
		return err
	}
	if err := c.deflate.Close(); err != nil {
		return err
	}
	return c.buffered.Flush()
}

// sync puts the objects written so far on the disk.
func (o *objects) sync() error {
	o.mu.Lock()
	paths := o.unsynced
	o.unsynced = nil
	o.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(32) // the file system joins syncs that overlap
	for _, path := range paths {
		group.Go(func() error {
			file, err := os.Open(path)
			if err != nil {
				return nil //nolint:nilerr // git has packed it, and synced the pack
			}
			return errors.Join(file.Sync(), file.Close())
		})
	}
	return group.Wait()
}

// read returns a small object whole.
func (o *objects) read(id string) (data []byte, err error) {
	err = o.readWhole([]string{id}, func(_ int, whole []byte) error {
		data = whole
		return nil
	})
	return data, err
}

// readWhole visits small objects in order, and lets other reads in between.
func (o *objects) readWhole(ids []string, visit func(i int, data []byte) error) (err error) {
	for first := 0; first < len(ids) && err == nil; first += few {
		err = o.reader.each(ids[first:min(first+few, len(ids))], func(i int, content io.Reader, size int64) error {
			if size > 16*inMemory {
				return fmt.Errorf("the object %s is too large for its kind", ids[first+i])
			}
			data := make([]byte, size)
			if _, err := io.ReadFull(content, data); err != nil {
				return err
			}
			return visit(first+i, data)
		})
	}
	return err
}

func (o *objects) readStart(id string, limit int64) (start []byte, err error) {
	err = o.reader.each([]string{id}, func(_ int, content io.Reader, _ int64) (err error) {
		start, err = io.ReadAll(io.LimitReader(content, limit))
		return err
	})
	return start, err
}

// exists reports whether a name, which may be a ref's, stands for an object.
func (o *objects) exists(name string) bool {
	_, err := o.readStart(name, 0)
	return err == nil
}

// readEach visits objects in order. Many get a git process of their own, so
// that other reads need not wait.
func (o *objects) readEach(ids []string, visit func(i int, content io.Reader, size int64) error) error {
	if len(ids) <= few {
		return o.reader.each(ids, visit)
	}
	r := &reader{git: o.git, once: true}
	defer r.close()
	return r.each(ids, visit)
}
