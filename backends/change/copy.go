package change

import (
	"io"
	"sync"
)

// Buffers holds values of *[64 << 10]byte. They spare each file and each command a new one. BenchmarkCopy shows what that saves.
var Buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Copy is io.Copy without a new buffer for each file.
func Copy(to io.Writer, from io.Reader) error {
	buffer := Buffers.Get().(*[64 << 10]byte)
	defer Buffers.Put(buffer)
	// The wrappers hide a file's ReadFrom and WriteTo, which would make buffers of their own.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
	return err
}
