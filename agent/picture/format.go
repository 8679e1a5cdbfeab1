package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"slices"

	"golang.org/x/image/webp"
)

// A format is a kind of picture. A format that Berth only recognises has no functions.
type format struct {
	name string
	// signature is how its files begin, with ? for any byte.
	signature string
	config    func(io.Reader) (image.Config, error)
	decode    func(io.Reader) (image.Image, error)
}

var formats = []format{
	{"PNG", "\x89PNG\r\n", png.DecodeConfig, png.Decode},
	{"JPEG", "\xff\xd8\xff", jpeg.DecodeConfig, jpeg.Decode},
	{"GIF", "GIF8?a", gif.DecodeConfig, gif.Decode},
	{"WebP", "RIFF????WEBP", webp.DecodeConfig, webp.Decode},
	{name: "HEIC", signature: "????ftyphe"},
	{name: "HEIC", signature: "????ftypmif1"},
	{name: "AVIF", signature: "????ftypavi"},
	{name: "BMP", signature: "BM????\x00\x00\x00\x00"},
	{name: "TIFF", signature: "II*\x00"},
	{name: "TIFF", signature: "MM\x00*"},
}

// formatOf returns the format of a file that begins with head, or the zero value.
func formatOf(head []byte) format {
	for _, f := range formats {
		if f.begins(head) {
			return f
		}
	}
	return format{}
}

func (f format) begins(head []byte) bool {
	for i, want := range []byte(f.signature) {
		if i == len(head) || want != '?' && head[i] != want {
			return false
		}
	}
	return true
}

// Is reports whether a file that begins with head is a picture in a binary format, whether or not Berth reads that format.
func Is(head []byte) bool { return formatOf(head).name != "" }

// Check returns why a file of that size, which begins with head, is not worth reading whole.
func Check(head []byte, size int64) error {
	const readable = "Berth reads only PNG, JPEG, GIF and WebP"
	switch f := formatOf(head); {
	case size == 0:
		return errors.New("it is empty")
	case f.name == "" && bytes.Contains(head[:min(len(head), 1<<10)], []byte("<svg")):
		return errors.New("its format is SVG, and " + readable + "; convert it first")
	case f.name == "":
		return errors.New("it is no picture; " + readable)
	case f.decode == nil:
		return fmt.Errorf("its format is %s, and %s; convert it first", f.name, readable)
	case f.name == "WebP" && isAnimatedWebP(head):
		return errors.New("it is an animated WebP; convert one of its frames to PNG first")
	case size > MaxFile:
		return fmt.Errorf("it has %d bytes, and Berth reads at most %d MiB; scale it down first", size, MaxFile>>20)
	}
	return nil
}

func isAnimatedWebP(head []byte) bool {
	const flags, animation = 20, 1 << 1
	return len(head) > flags && string(head[12:16]) == "VP8X" && head[flags]&animation != 0
}

// withoutExtras returns a PNG without the chunks that say nothing about its pixels. Browsers overlook a wrong
// checksum in such a chunk, so files with that fault are in use, and Go's decoder would refuse them.
func withoutExtras(file []byte) []byte {
	const signatureSize, chunkFrame, optionalBit = 8, 12, 0x20
	kept := slices.Clone(file[:min(len(file), signatureSize)])
	rest := file[len(kept):]
	for len(rest) >= chunkFrame {
		size := min(chunkFrame+int64(binary.BigEndian.Uint32(rest)), int64(len(rest)))
		if kind := string(rest[4:8]); kind[0]&optionalBit == 0 || kind == "tRNS" {
			kept = append(kept, rest[:size]...)
		}
		rest = rest[size:]
	}
	return kept
}
