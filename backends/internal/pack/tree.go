package pack

import (
	"bytes"
	"encoding/hex"
	"io"
	"strconv"
	"strings"

	"github.com/berth/berth/backends/change"
)

// The kinds in a tree entry's mode.
const (
	modeKind    = 0o170000
	modeTree    = 0o040000
	modeFile    = 0o100000
	modeSymlink = 0o120000
)

// Files yields the files of a tree, without its submodules.
func (s *Store) Files(tree string) change.Source {
	return func(visit change.Visit) error { return s.walk("", tree, visit) }
}

func (s *Store) walk(dir, tree string, visit change.Visit) error {
	entries, err := io.ReadAll(s.content("tree", tree))
	for len(entries) > 0 && err == nil {
		header, rest, _ := bytes.Cut(entries, []byte{0})
		octal, name, _ := strings.Cut(string(header), " ")
		mode, badMode := strconv.ParseUint(octal, 8, 32)
		if badMode != nil || len(rest) < s.idSize {
			return damaged(errDamaged)
		}
		entries = rest[s.idSize:]
		err = s.visit(change.File{Path: change.Join(dir, name), ID: hex.EncodeToString(rest[:s.idSize])}, mode, visit)
	}
	return err
}

func (s *Store) visit(f change.File, mode uint64, visit change.Visit) error {
	switch kind := mode & modeKind; {
	case kind == modeTree:
		if err := f.Check(); err != nil { // which also bounds the depth
			return err
		}
		return s.walk(f.Path, f.ID, visit)
	case kind == modeSymlink:
		f.Mode = change.Symlink
	case kind != modeFile:
		return nil
	case mode&0o100 != 0:
		f.Mode = change.Executable
	default:
		f.Mode = change.Regular
	}
	content := s.content("blob", f.ID)
	if content.err != nil {
		return content.err
	}
	return visit(f, content)
}
