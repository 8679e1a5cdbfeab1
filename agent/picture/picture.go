// Package picture turns the bytes of a PNG, JPEG, GIF or WebP into an image that every provider takes. It trusts
// nothing in those bytes: each picture is decoded within bounds on time and memory, turned upright, scaled down if
// it is large, and encoded anew without its metadata.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/userfile"
)

const (
	// MaxFile is the most bytes that a picture may have before it is scaled down.
	MaxFile = 32 << 20
	// MaxPerMessage is the most pictures that go with one message or one result.
	MaxPerMessage = 10

	// maxDecoded is the most pixels that are decoded. A phone's largest usual photo has 50 million.
	maxDecoded = 52_000_000
	// maxSide bounds the rows that a decoder keeps beside the pixels. No JPEG or GIF has a longer side.
	maxSide = 65_535
	// maxTime bounds the decoding, since a progressive JPEG can ask for any number of passes over its pixels.
	maxTime = 20 * time.Second
	maxName = 200
)

// decoding is held while a picture is in memory at its full size.
var decoding = make(chan struct{}, 1)

// ReadFile returns the picture in a file of this machine, under the last part of its path.
func ReadFile(ctx context.Context, path string) (model.Image, error) {
	file, err := os.OpenFile(path, userfile.ReadOnly, 0)
	if err != nil {
		return model.Image{}, errors.Unwrap(err) // without the path, like every error here
	}
	defer file.Close()
	data, err := userfile.Content(file, MaxFile)
	if err != nil {
		return model.Image{}, err
	}
	scaled, _, err := Decode(ctx, filepath.Base(path), data)
	return scaled, err
}

// Decode returns the picture in data, and a line that stands for it in a tool's result. Of an animation it returns
// the first frame. An error calls the picture "it", and leaves the name to the caller.
func Decode(ctx context.Context, name string, data []byte) (scaled model.Image, caption string, err error) {
	if err := Check(data, int64(len(data))); err != nil {
		return scaled, "", err
	}
	select {
	case decoding <- struct{}{}:
		defer func() { <-decoding }()
	case <-ctx.Done():
		return scaled, "", ctx.Err()
	}
	f := formatOf(data)
	source, err := f.decodeWithinBounds(ctx, data)
	if err != nil {
		return scaled, "", err
	}
	upright, original, err := render(ctx, source, orientationOf(f, data))
	if err != nil {
		return scaled, "", err
	}
	mediaType, encoded, err := encode(upright, f.name == "JPEG")
	if err != nil {
		return scaled, "", err
	}
	size := upright.Bounds().Size()
	scaled = model.Image{Name: tidy(name), Type: mediaType, Width: size.X, Height: size.Y, ID: model.ImageID(encoded), Data: encoded}
	if size != original {
		return scaled, fmt.Sprintf("[picture: %s, scaled down from %dx%d]", scaled, original.X, original.Y), nil
	}
	return scaled, fmt.Sprintf("[picture: %s]", scaled), nil
}

// tidy returns a name as one short line of valid text.
func tidy(name string) string {
	return fmt.Sprintf("%.*s", maxName, strings.Join(strings.Fields(strings.ToValidUTF8(name, "\ufffd")), " "))
}

func (f format) decodeWithinBounds(ctx context.Context, data []byte) (source image.Image, err error) {
	damaged := func(cause any) error {
		return fmt.Errorf("it is a %s that is damaged, cut short or of a rare kind (%v)", f.name, cause)
	}
	defer func() {
		if cause := recover(); cause != nil { // a decoder's bug must not end the session
			err = damaged(cause)
		}
	}()
	if f.name == "PNG" {
		data = withoutExtras(data)
	}
	config, err := f.config(bytes.NewReader(data))
	if err != nil {
		return nil, damaged(err)
	}
	most := int64(maxDecoded)
	if config.ColorModel == color.RGBA64Model || config.ColorModel == color.NRGBA64Model {
		most /= 2 // each pixel takes twice the memory
	}
	if int64(config.Width)*int64(config.Height) > most {
		return nil, fmt.Errorf("it has %dx%d pixels, and Berth reads at most %d million; scale it down first", config.Width, config.Height, most/1e6)
	}
	if max(config.Width, config.Height) > maxSide {
		return nil, fmt.Errorf("it has %dx%d pixels, and Berth reads at most %d on a side; cut it into parts first", config.Width, config.Height, maxSide)
	}
	ctx, cancel := awake.WithTimeoutCause(ctx, maxTime, fmt.Errorf("it takes more than %s to decode", maxTime))
	defer cancel()
	source, err = f.decode(interruptible{ctx, bytes.NewReader(data)})
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, damaged(err)
	case source.Bounds().Empty():
		return nil, damaged("it has no pixels")
	}
	return source, nil
}

// An interruptible is a reader that ends with its context. It gives few bytes at a time, so that a decoder soon comes back to it.
type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.from.Read(p[:min(len(p), 256)])
}
