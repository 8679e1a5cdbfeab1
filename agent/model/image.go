package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Image is a picture in a message, as a PNG or a JPEG that every provider takes. Package picture makes images.
// Its JSON form describes the picture, and never has the data.
type Image struct {
	// Name says where the picture came from, such as the name of its file.
	Name   string `json:"name"`
	Type   string `json:"media_type"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	// ID is the [ImageID] of Data. Both are empty once the picture has left the conversation.
	ID   string `json:"sha256,omitempty"`
	Data []byte `json:"-"`
}

// ImageID returns the digest by which a picture's data is known.
func ImageID(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// String returns the picture's name and size.
func (i Image) String() string { return fmt.Sprintf("%s (%dx%d)", i.Name, i.Width, i.Height) }

// Gone reports whether only the description is left of the picture.
func (i Image) Gone() bool { return i.ID == "" }

// Intact reports whether the picture has the data that its ID stands for.
func (i Image) Intact() bool { return len(i.Data) > 0 && i.ID == ImageID(i.Data) }

// Dropped returns the description without the picture.
func (i Image) Dropped() Image {
	i.ID = ""
	i.Data = nil
	return i
}

// Tokens estimates what the picture costs a model that sees it. Claude and Qwen take a token for each square
// of 28 pixels, and most other models take fewer.
func (i Image) Tokens() int {
	const side = 28
	if i.Gone() {
		return 0
	}
	return ((i.Width + side - 1) / side) * ((i.Height + side - 1) / side)
}
