package pack

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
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
	entries, err := io.ReadAll(s.content(tree))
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
		if err := f.Check(); err != nil { // which also ends a tree that holds itself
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
	content := s.content(f.ID)
	if content.err != nil {
		return content.err
	}
	return visit(f, content)
}

// object tells the failures of reading it from those of whoever does that.
type object struct {
	in  io.Reader
	err error
}

func (s *Store) content(id string) object {
	in, err := s.open(id)
	return object{in, damaged(err)}
}

func (o object) Read(p []byte) (n int, err error) {
	if o.err != nil {
		return 0, o.err
	}
	if n, err = o.in.Read(p); errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, damaged(err)
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %v", change.ErrDamaged, err) //nolint:errorlint // an early end must not pass for a proper one
}
