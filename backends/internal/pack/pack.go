// Package pack reads files out of git's packs, as gitformat-pack(5) describes
// them. With it a guest fills a workspace from the history that it has been
// sent, so that no file travels twice, and none again for a later session.
package pack

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"sort"
	"strings"
)

const (
	indexHeader = "\xfftOc\x00\x00\x00\x02"
	// namesStart is where an index has its names: behind a count for each first byte.
	namesStart = len(indexHeader) + 256*4

	kindOffsetDelta = 6
	maxDeltaDepth   = 4096
	// maxCached bounds the bytes of the objects that are kept for other deltas to build on.
	maxCached = 32 << 20
)

var errDamaged = errors.New("a pack is malformed")

// Store is the packs of one object folder. It serves one goroutine at a time.
type Store struct {
	idSize int
	packs  []*pack

	in       *bufio.Reader
	inflater io.ReadCloser
	cache    map[place][]byte
	cached   int
}

type pack struct {
	index []byte
	count int
	path  string
	file  *os.File // opened when it is first needed
}

// place is where an object begins.
type place struct {
	pack   *pack
	offset int64
}

// Open reads the indexes in an object folder whose names have idSize bytes.
func Open(dir string, idSize int) (*Store, error) {
	s := &Store{idSize: idSize, in: bufio.NewReaderSize(nil, 16<<10), cache: map[place][]byte{}}
	entries, err := os.ReadDir(filepath.Join(dir, "pack"))
	for _, entry := range entries {
		name, isIndex := strings.CutSuffix(filepath.Join(dir, "pack", entry.Name()), ".idx")
		if !isIndex {
			continue
		}
		// Another pack may have what a damaged one has.
		index, _ := os.ReadFile(name + ".idx")
		if len(index) < namesStart || !bytes.HasPrefix(index, []byte(indexHeader)) {
			continue
		}
		if count := int64(binary.BigEndian.Uint32(index[namesStart-4:])); int64(namesStart)+count*int64(idSize+8) <= int64(len(index)) {
			s.packs = append(s.packs, &pack{index: index, count: int(count), path: name + ".pack"})
		}
	}
	return s, err
}

// Close closes the packs.
func (s *Store) Close() {
	for _, p := range s.packs {
		_ = p.file.Close() // nil, or opened for reading
	}
}

func (s *Store) find(id string) (at place, err error) {
	name, _ := hex.DecodeString(id) // a wrong one is not found
	for _, p := range s.packs {
		offset, found := p.lookup(name, s.idSize)
		if found && p.file == nil {
			p.file, _ = os.Open(p.path) // another pack may have the object too
		}
		if found && p.file != nil {
			return place{p, offset}, nil
		}
	}
	return at, fmt.Errorf("no pack has the object %s", id)
}

// lookup reads an index: sorted names, a checksum and an offset for each, and the offsets that need 8 bytes.
func (p *pack) lookup(name []byte, idSize int) (offset int64, found bool) {
	i, found := sort.Find(p.count, func(i int) int { return bytes.Compare(name, p.index[namesStart+i*idSize:][:idSize]) })
	if !found {
		return 0, false
	}
	offsets := p.index[namesStart+p.count*(idSize+4):]
	short := binary.BigEndian.Uint32(offsets[i*4:])
	if short <= math.MaxInt32 {
		return int64(short), true
	}
	long := (int64(p.count) + 2*int64(short&math.MaxInt32)) * 4
	if long+8 > int64(len(offsets)) {
		return 0, false
	}
	offset = int64(binary.BigEndian.Uint64(offsets[long:]))
	return offset, offset >= 0
}

// open returns an object's content, which is valid until the next one is opened.
func (s *Store) open(id string) (content io.Reader, size int64, err error) {
	at, err := s.find(id)
	if err != nil {
		return nil, 0, err
	}
	content, size, base, err := s.entry(at)
	if err != nil || base == 0 {
		return content, size, err
	}
	whole, err := s.read(at, 0)
	return bytes.NewReader(whole), int64(len(whole)), err
}

// read returns an object whole.
func (s *Store) read(at place, depth int) ([]byte, error) {
	if depth > maxDeltaDepth {
		return nil, errDamaged
	}
	if data, ok := s.cache[at]; ok {
		return data, nil
	}
	content, _, base, err := s.entry(at)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(content)
	if err == nil && base != 0 {
		var from []byte
		if from, err = s.read(place{at.pack, base}, depth+1); err == nil {
			data, err = applyDelta(from, data)
		}
	}
	if err != nil {
		return nil, err
	}
	if s.cached += len(data); s.cached > maxCached {
		clear(s.cache)
		s.cached = len(data)
	}
	s.cache[at] = data
	return data, nil
}

// entry returns what a pack has at a place: an object, or a delta on the one at the offset base.
func (s *Store) entry(at place) (content io.Reader, size, base int64, err error) {
	s.in.Reset(io.NewSectionReader(at.pack.file, at.offset, math.MaxInt64-at.offset))
	b, err := s.in.ReadByte()
	kind, size := b>>4&7, int64(b&0x0f)
	for shift := 4; err == nil && b&0x80 != 0; shift += 7 {
		b, err = s.in.ReadByte()
		size |= int64(b&0x7f) << shift
	}
	if kind == kindOffsetDelta {
		base = at.offset - s.distance()
	}
	// The host asks git for no deltas that name their base.
	if err != nil || kind > kindOffsetDelta || kind == kindOffsetDelta && (base <= 0 || base >= at.offset) {
		return nil, 0, 0, errDamaged
	}
	if s.inflater == nil {
		s.inflater, err = zlib.NewReader(s.in)
	} else {
		err = s.inflater.(zlib.Resetter).Reset(s.in, nil)
	}
	return s.inflater, size, base, err
}

// distance reads how far back a delta's base is.
func (s *Store) distance() int64 {
	for n := int64(0); ; n = (n + 1) << 7 {
		b, _ := s.in.ReadByte() // the content that follows fails too
		if n |= int64(b & 0x7f); b&0x80 == 0 {
			return n
		}
	}
}
