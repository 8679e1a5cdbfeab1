// Package pictures makes pictures for tests.
package pictures

import (
	"bytes"
	"image"
	"image/png"

	"github.com/berth/berth/agent/model"
)

// PNG returns the file of a picture in one shade of grey.
func PNG(width, height int, shade byte) []byte {
	grey := image.NewGray(image.Rect(0, 0, width, height))
	copy(grey.Pix, bytes.Repeat([]byte{shade}, len(grey.Pix)))
	var file bytes.Buffer
	if err := png.Encode(&file, grey); err != nil {
		panic("pictures: " + err.Error())
	}
	return file.Bytes()
}

// Image returns such a picture as a message holds it.
func Image(name string, width, height int, shade byte) model.Image {
	data := PNG(width, height, shade)
	return model.Image{Name: name, Type: "image/png", Width: width, Height: height, ID: model.ImageID(data), Data: data}
}
