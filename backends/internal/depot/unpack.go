package depot

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"time"
)

// impatient is a reader that fails after [stallLimit] without a byte. Its buffer is not to be used after that.
type impatient struct{ io.Reader }

func (r impatient) Read(p []byte) (int, error) {
	type result struct {
		n   int
		err error
	}
	done := make(chan result, 1)
	go func() {
		n, err := r.Reader.Read(p)
		done <- result{n, err}
	}()
	select {
	case got := <-done:
		return got.n, got.err
	case <-time.After(stallLimit):
		return 0, fmt.Errorf("nothing has arrived for %v", stallLimit)
	}
}

func unpack(root *os.Root, packed io.Reader) error {
	plain, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	plain.Multistream(false) // the stream stays open
	archive := tar.NewReader(plain)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, plain) // which compares the checksum
			return err
		}
		if err != nil {
			return err
		}
		if err := unpackEntry(root, header, archive); err != nil {
			return err
		}
	}
}

// unpackEntry gives every user the right to read, whatever the umask on either side, since the sandbox's user may be another.
func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	switch {
	case name == Marker:
		return nil
	case header.Typeflag == tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case header.Typeflag == tar.TypeDir:
		if err := root.Mkdir(name, 0o755); err != nil {
			return err
		}
		return root.Chmod(name, 0o755)
	}
	mode := os.FileMode(0o644)
	if header.Mode&0o100 != 0 {
		mode = 0o755
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}
