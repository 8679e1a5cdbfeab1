package pack

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/berth/berth/backends/change"
)

// object tells the failures of reading it from those of whoever does that. At
// its end it checks its name, since a damaged index may lead to a sound neighbour.
type object struct {
	id     string
	in     io.Reader
	digest hash.Hash
	err    error
}

func (s *Store) content(kind, id string) object {
	names := change.SHA1
	if s.idSize == sha256.Size {
		names = change.SHA256
	}
	in, size, err := s.open(id)
	return object{id, in, names.New(kind, size), damaged(err)}
}

func (o object) Read(p []byte) (n int, err error) {
	if o.err != nil {
		return 0, o.err
	}
	n, err = o.in.Read(p)
	o.digest.Write(p[:n])
	switch {
	case !errors.Is(err, io.EOF):
		return n, damaged(err)
	case hex.EncodeToString(o.digest.Sum(nil)) != o.id:
		return n, damaged(fmt.Errorf("a pack has other content for the object %s", o.id))
	}
	return n, io.EOF
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %v", change.ErrDamaged, err) //nolint:errorlint // an early end must not pass for a proper one
}
