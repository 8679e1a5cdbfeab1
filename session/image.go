package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/picture"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/usage"
)

// An Image is a picture for a model to look at. [ReadImage] and [DecodeImage] make images.
type Image = model.Image

// MaxImages is the most pictures that go with one message.
const MaxImages = picture.MaxPerMessage

// ReadImage returns the PNG, JPEG, GIF or WebP in a file of this machine, upright and scaled down if it is large.
// For any other file it returns a [UsageError].
func ReadImage(ctx context.Context, path string) (Image, error) {
	image, err := picture.ReadFile(ctx, path)
	return image, imageError(ctx, path, err)
}

// DecodeImage is [ReadImage] for the bytes of a file. The model and the events get the name.
func DecodeImage(ctx context.Context, name string, data []byte) (Image, error) {
	image, _, err := picture.Decode(ctx, name, data)
	return image, imageError(ctx, name, err)
}

func imageError(ctx context.Context, name string, err error) error {
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return &UsageError{hint.Errorf("cannot read the picture %s: %w", name, err).Hint("name a PNG, JPEG, GIF or WebP file")}
	}
	return &UsageError{fmt.Errorf("cannot read the picture %s: %w", name, err)}
}

// checkImages refuses pictures that cannot go with one message.
func checkImages(images []Image) error {
	if len(images) > MaxImages {
		return usage.Errorf("a message has %d pictures, and takes at most %d", len(images), MaxImages).Hint("send the rest with a later message")
	}
	for _, image := range images {
		if !image.Intact() {
			return usage.Errorf("the picture %q is empty or has been changed", image.Name).Hint("make it with session.ReadImage or session.DecodeImage")
		}
	}
	return nil
}

func errNoModelForImages() error {
	return usage.Errorf("pictures go only with a task or a chat's message").Hint("use `berth run`, or leave them out")
}
