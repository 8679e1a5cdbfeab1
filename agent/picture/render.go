package picture

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"math"
	"slices"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
)

// What a model is sent. A screen of 1920x1080 keeps its size.
const (
	maxEdge   = 2000
	maxPixels = 2_100_000
	maxBytes  = 1 << 20
)

// render returns a picture upright, opaque and small enough, and its upright size before the scaling.
func render(ctx context.Context, source image.Image, o orientation) (*image.RGBA, image.Point, error) {
	bounds := source.Bounds()
	size := bounds.Size()
	// Each row of the matrix gives one coordinate of the result, from the source's x, y and 1.
	x, y := [3]float64{1, 0, -float64(bounds.Min.X)}, [3]float64{0, 1, -float64(bounds.Min.Y)}
	if o.swap {
		x, y = y, x
		size = image.Pt(size.Y, size.X)
	}
	fitted := fit(size)
	x = stretch(x, size.X, fitted.X, o.mirrorX)
	y = stretch(y, size.Y, fitted.Y, o.mirrorY)
	result := image.NewRGBA(image.Rectangle{Max: fitted})
	// Unlike Scale, Transform needs no buffer that grows with the source.
	const band = 64 // rows between two looks at the context
	for top := 0; top < fitted.Y; top += band {
		if ctx.Err() != nil {
			return nil, size, context.Cause(ctx)
		}
		rows := result.SubImage(image.Rect(0, top, fitted.X, top+band)).(*image.RGBA)
		draw.BiLinear.Transform(rows, f64.Aff3{x[0], x[1], x[2], y[0], y[1], y[2]}, source, bounds, draw.Src, nil)
	}
	flatten(result)
	return result, size, nil
}

// fit returns the largest size of the same shape that is within the bounds.
func fit(size image.Point) image.Point {
	width, height := float64(size.X), float64(size.Y)
	factor := min(1, maxEdge/max(width, height), math.Sqrt(maxPixels/(width*height)))
	return image.Pt(max(1, int(math.Round(width*factor))), max(1, int(math.Round(height*factor))))
}

// stretch changes a row of the matrix so that its axis goes from one length to another.
func stretch(row [3]float64, from, to int, mirror bool) [3]float64 {
	factor, offset := float64(to)/float64(from), 0.0
	if mirror {
		factor, offset = -factor, float64(to)
	}
	return [3]float64{row[0] * factor, row[1] * factor, row[2]*factor + offset}
}

// flatten puts a picture on white, or on black if what it shows is light. Some servers ignore transparency,
// and would show black lines on black.
func flatten(picture *image.RGBA) {
	if picture.Opaque() {
		return
	}
	var light, cover int64
	for pixel := range slices.Chunk(picture.Pix, 4) {
		light += int64(pixel[0]) + int64(pixel[1]) + int64(pixel[2])
		cover += 3 * int64(pixel[3])
	}
	onWhite := light <= cover*4/5
	for pixel := range slices.Chunk(picture.Pix, 4) {
		if behind := 0xff - pixel[3]; onWhite { // the colours are premultiplied
			pixel[0] += behind
			pixel[1] += behind
			pixel[2] += behind
		}
		pixel[3] = 0xff
	}
}

// encode returns a picture within maxBytes. It prefers PNG, which keeps text sharp, unless the source was lossy.
func encode(picture *image.RGBA, lossy bool) (mediaType string, data []byte, err error) {
	var out bytes.Buffer
	if !lossy {
		if err := png.Encode(&out, picture); err != nil || out.Len() <= maxBytes {
			return "image/png", bytes.Clone(out.Bytes()), err
		}
	}
	for quality := 90; quality > 0; quality -= 20 {
		out.Reset()
		if err := jpeg.Encode(&out, picture, &jpeg.Options{Quality: quality}); err != nil || out.Len() <= maxBytes {
			return "image/jpeg", bytes.Clone(out.Bytes()), err
		}
	}
	return "", nil, errors.New("it cannot be made small enough")
}
