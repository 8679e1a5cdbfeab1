package change

import (
	"io"
	"sync"
)

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// copyContent is io.Copy without a new buffer for each file.
func copyContent(to io.Writer, from io.Reader) error {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	// The wrapper hides a file's ReadFrom, which would make a buffer of its own.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, from, buffer[:])
	return err
}
