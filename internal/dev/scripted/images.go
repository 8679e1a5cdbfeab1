package scripted

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif" // the formats that the services take
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	_ "golang.org/x/image/webp" // which they take too
)

// Image is a picture in a request.
type Image struct {
	// Type is the media type that the request has named.
	Type string
	Data []byte
	// Width and Height are zero if Data is no whole picture of that type.
	Width, Height int
}

// Images returns the pictures of all messages.
func (r Request) Images() (images []Image) {
	for _, m := range r.Messages {
		images = append(images, m.Images...)
	}
	return images
}

// imagesIn returns the pictures among the parts of a content, whose type has the format's name for a picture.
func imagesIn(content gjson.Result, kind string) (images []Image) {
	if !content.IsArray() {
		return nil
	}
	for _, part := range content.ForEach {
		if part.Get("type").Str == kind {
			images = append(images, readImage(part))
		}
	}
	return images
}

func readImage(part gjson.Result) Image {
	var mediaType, encoded string
	switch part.Get("type").Str {
	case "image_url":
		mediaType, encoded = splitDataURL(part.Get("image_url.url").Str)
	case "input_image":
		mediaType, encoded = splitDataURL(part.Get("image_url").Str)
	default:
		if source := part.Get("source"); source.Get("type").Str == "base64" {
			mediaType, encoded = source.Get("media_type").Str, source.Get("data").Str
		}
	}
	found := Image{Type: mediaType}
	found.Data, _ = base64.StdEncoding.DecodeString(encoded) // a part of the data is no picture
	if picture, format, err := image.Decode(bytes.NewReader(found.Data)); err == nil && "image/"+format == mediaType {
		found.Width, found.Height = picture.Bounds().Dx(), picture.Bounds().Dy()
	}
	return found
}

func splitDataURL(url string) (mediaType, encoded string) {
	rest, isData := strings.CutPrefix(url, "data:")
	if !isData {
		return "", ""
	}
	mediaType, encoded, _ = strings.Cut(rest, ";base64,")
	return mediaType, encoded
}

// checkImages holds a request to Anthropic's limits, which are below OpenAI's, and to the server's own.
func (s *Server) checkImages(req *Request) *refusal {
	const mostImages, manyImages, mostBytes, mostInAll = 100, 20, 5 << 20, 32 << 20
	images := req.Images()
	longestEdge := 8000
	if len(images) > manyImages {
		longestEdge = 2000
	}
	switch {
	case len(images) == 0:
		return nil
	case s.NoImages:
		return invalid("Invalid content type. image_url is only supported by certain models.")
	case s.MaxImages > 0 && len(images) > s.MaxImages:
		return invalid("At most %d image(s) may be provided in one prompt.", s.MaxImages)
	case len(images) > mostImages:
		return invalid("Too many images in request: %d > %d", len(images), mostImages)
	case len(req.Body) > mostInAll:
		return &refusal{status: http.StatusRequestEntityTooLarge, message: "Request exceeds the maximum size"}
	}
	for _, i := range images {
		switch {
		case i.Width == 0:
			return invalid("Could not process image")
		case base64.StdEncoding.EncodedLen(len(i.Data)) > mostBytes:
			return invalid("image exceeds 5 MB maximum")
		case max(i.Width, i.Height) > longestEdge:
			return invalid("image dimensions exceed the allowed size of %d pixels", longestEdge)
		}
	}
	return nil
}

// Tokens returns the server's count of a request: four bytes of its body to the token, and for a picture 750 pixels.
func (r Request) Tokens() int {
	size, pixels := len(r.Body), 0
	for _, i := range r.Images() {
		size -= base64.StdEncoding.EncodedLen(len(i.Data))
		pixels += i.Width * i.Height
	}
	return tokens(size) + pixels/750
}
