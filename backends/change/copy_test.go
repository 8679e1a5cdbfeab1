package change

import (
	"bytes"
	"io"
	"testing"
)

// BenchmarkCopy copies a small file with and without the pool of buffers.
func BenchmarkCopy(b *testing.B) {
	content := make([]byte, 4<<10)
	for name, copyFile := range map[string]func(io.Writer, io.Reader) error{
		"pooled": Copy,
		"plain": func(to io.Writer, from io.Reader) error {
			_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := copyFile(io.Discard, bytes.NewReader(content)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
