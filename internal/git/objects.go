package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/berth/berth/backends/change"
)

// inMemory is the size up to which a file is not spooled to disk on its way in.
const inMemory = 4 << 20

// few is how many objects one read takes from the git process that all share.
const few = 64

// Objects reads and writes objects without starting a process for each. It reads the
// repository's through `git cat-file`, which knows packs and partial clones.
// Its methods may be called at the same time.
type Objects struct {
	hash   change.Hash
	format format
	git    Runner
	reader *reader
	// shared is the repository's object folder. own is Berth's own store, or nil.
	shared, own *looseStore
	// partial reports whether the repository is a partial clone.
	partial func() bool

	mu    sync.Mutex
	trees map[string][]TreeEntry
}

func newObjects(g Runner, reader *reader, dir string, hash change.Hash) *Objects {
	o := &Objects{hash: hash, git: g, reader: reader, shared: &looseStore{dir: dir}, trees: map[string][]TreeEntry{}}
	o.format = sha1Format{o}
	if hash != change.SHA1 {
		o.format = sha256Format{o}
	}
	return o
}

// Dir returns the repository's object folder.
func (o *Objects) Dir() string { return o.shared.dir }

// target returns the store that new files and trees go to.
func (o *Objects) target() *looseStore { return cmp.Or(o.own, o.shared) }

// IsID reports whether a word is the whole id of an object.
func IsID(word string) bool {
	return (len(word) == 40 || len(word) == 64) && strings.Trim(word, "0123456789abcdef") == ""
}

// WriteBlob stores content of unknown size in bounded memory, and returns its id.
func (o *Objects) WriteBlob(content io.Reader) (string, error) {
	start, err := io.ReadAll(io.LimitReader(content, inMemory))
	if err != nil {
		return "", err
	}
	if len(start) < inMemory {
		return o.WriteBlobAt(bytes.NewReader(start), int64(len(start)))
	}
	spool, err := os.CreateTemp(o.target().dir, tempObject)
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
	return o.WriteBlobAt(spool, size)
}

// WriteBlobAt stores content of a known size, and returns its id.
func (o *Objects) WriteBlobAt(content io.ReaderAt, size int64) (string, error) {
	id, err := o.hash.Sum(io.NewSectionReader(content, 0, size), size)
	if err != nil {
		return "", err
	}
	return id, o.target().write(id, plumbing.BlobObject, io.NewSectionReader(content, 0, size), size)
}

// Sync puts the objects written so far on the disk.
func (o *Objects) Sync() error { return errors.Join(o.own.sync(), o.shared.sync()) }

// readWhole visits small objects in order, and lets other reads in between.
func (o *Objects) readWhole(ids []string, visit func(i int, data []byte) error) (err error) {
	for first := 0; first < len(ids) && err == nil; first += few {
		err = o.ReadEach(ids[first:min(first+few, len(ids))], func(i int, content io.Reader, size int64) error {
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

// ReadStart returns up to limit bytes of an object's content.
func (o *Objects) ReadStart(id string, limit int64) (start string, err error) {
	err = o.ReadStarts([]string{id}, limit, func(_ int, text string) { start = text })
	return start, err
}

// ReadStarts visits up to limit bytes of each object's content, in order.
func (o *Objects) ReadStarts(ids []string, limit int64, visit func(i int, start string)) error {
	return o.ReadEach(ids, func(i int, content io.Reader, size int64) error {
		var text strings.Builder
		text.Grow(int(min(size, limit)))
		_, err := io.Copy(&text, io.LimitReader(content, limit))
		visit(i, text.String())
		return err
	})
}

// Has reports whether a name, which may be a ref's, stands for an object.
func (o *Objects) Has(name string) bool {
	_, err := o.ReadStart(name, 0)
	return err == nil
}

// ReadEach visits objects in order.
func (o *Objects) ReadEach(ids []string, visit func(i int, content io.Reader, size int64) error) error {
	var shared []string
	var places []int // of the shared objects among ids
	for i, id := range ids {
		if !o.own.has(id) {
			shared = append(shared, id)
			places = append(places, i)
		}
	}
	next := 0
	visitOwnBefore := func(end int) error {
		for ; next < end; next++ {
			if err := o.own.read(ids[next], func(content io.Reader, size int64) error { return visit(next, content, size) }); err != nil {
				return err
			}
		}
		return nil
	}
	err := o.readShared(shared, func(i int, _ string, content io.Reader, size int64) error {
		if err := visitOwnBefore(places[i]); err != nil {
			return err
		}
		next++
		return visit(places[i], content, size)
	})
	if err != nil {
		return err
	}
	return visitOwnBefore(len(ids))
}

// readShared visits objects of the repository in order. Many get a git process of their own, so that other reads need not wait.
func (o *Objects) readShared(ids []string, visit func(i int, id string, content io.Reader, size int64) error) error {
	if len(ids) <= few {
		return o.reader.each(ids, visit)
	}
	r := &reader{git: o.git, once: true}
	defer r.close()
	return r.each(ids, visit)
}

// Sizes returns the size in bytes of each blob, by id, without reading the blobs.
func (r *Repo) Sizes(ctx context.Context, blobs []string) (map[string]int64, error) {
	sizes := map[string]int64{}
	if len(blobs) == 0 {
		return sizes, nil
	}
	lines, err := r.Git.WithInput(strings.Join(blobs, "\n")+"\n").Output(ctx, "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	for line := range strings.SplitSeq(lines, "\n") {
		id, size, _ := strings.Cut(line, " ")
		sizes[id], _ = strconv.ParseInt(size, 10, 64) // reading a missing one reports it
	}
	return sizes, err
}

// Source yields the removals among changes, and then the files with their content.
func (o *Objects) Source(changes Files) change.Source {
	return func(visit change.Visit) error {
		var files []change.File
		var ids []string
		for _, path := range changes.Paths() {
			if f := changes[path].File(path); f.Exists() {
				files = append(files, f)
				ids = append(ids, f.ID)
			} else if err := visit(f, strings.NewReader("")); err != nil {
				return err
			}
		}
		return o.ReadEach(ids, func(i int, content io.Reader, _ int64) error { return visit(files[i], content) })
	}
}
